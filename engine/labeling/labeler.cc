#include "engine/labeling/labeler.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <valarray>

#include "engine/core/checks.h"
#include "engine/labeling/ensemble.h"
#include "engine/labeling/gain_field.h"
#include "engine/labeling/label_classes.h"
#include "engine/labeling/label_energy.h"
#include "engine/labeling/probabilities.h"

namespace gibbs::labeling {
namespace {

absl::Status ApplyOptions(const LabelOptions& options, ClassModel& model) {
  const size_t classes = model.classes.size();
  GIBBS_REQUIRE(options.proportions.empty() || options.proportions.size() == classes,
                "proportions: there are ", options.proportions.size(), " for ", classes,
                " classes");
  GIBBS_REQUIRE(!options.adjacency || options.adjacency->labels() == std::ssize(model.classes),
                "adjacency: it has ", options.adjacency->labels(), " rows for ", classes,
                " classes");
  const double total = std::reduce(options.proportions.begin(), options.proportions.end());
  for (size_t k = 0; k < options.proportions.size(); ++k)
    model.classes[k].proportion = options.proportions[k] / total;
  if (options.looks) model.looks = *options.looks;
  return absl::OkStatus();
}

// Turns class indices into the classes' own labels, and counts them.
void Publish(const Image& used, MrfResult solved, LabelResult& result) {
  const std::vector<ClassParameters>& classes = result.model.classes;
  const auto sizes = SumOverRows(used.extent(), 2, std::valarray<int64_t>(classes.size()),
                                 [&](int row, std::valarray<int64_t>& counts) {
                                   for (int x = 0; x < used.width(); ++x) {
                                     Label& label = solved.labeling.Row(row)[x];
                                     const bool is_used = used.Row(row)[x] > 0;
                                     counts[label] += is_used ? 1 : 0;
                                     label = is_used ? classes[label].label : 0;
                                     for (Image* shares : {&solved.confidence, &solved.marginals}) {
                                       for (int k = 0; k < shares->channels() && !is_used; ++k)
                                         shares->Row(row, k)[x] = 0;
                                     }
                                   }
                                 });
  result.sizes.assign(std::begin(sizes), std::end(sizes));
  result.labels = std::move(solved.labeling);
  result.confidence = std::move(solved.confidence);
  result.marginals = std::move(solved.marginals);
  result.solvers = std::move(solved.solvers);
  result.summary = solved.summary;
}

// One run of the job, from the selected pixels to the solved energy.
class Labeler {
 public:
  Labeler(Samples& image, const Samples& typical, const LabelOptions& options, LabelResult& result,
          RunControl& control)
      : image_(image),
        options_(options),
        result_(result),
        model_(result.model),
        control_(control),
        energy_(image, typical, result.model, options, result.prior) {}

  absl::Status UseModel() {
    RemoveGain(static_cast<int>(options_.model->classes.size()));
    GIBBS_RETURN_IF_ERROR(Adopt(*options_.model));
    costs_ = ClassCosts(model_, image_);
    return ChooseWeight(0.2);
  }

  absl::Status Discover() {
    RemoveGain(*options_.classes);
    {
      const JobShare share(control_, options_.l_curve_points > 0 ? 0.2 : 0.6);
      // EM learns its own weight: classes are best learnt at the true one, whatever is asked of the
      // result.
      const auto weight = result_.prior == LabelPrior::kNone ? std::optional(0.0) : std::nullopt;
      GIBBS_RETURN_IF_ERROR(Adopt(DiscoverClasses(image_, options_, weight, control_)));
    }
    costs_ = ClassCosts(model_, image_);
    return ChooseWeight(0);
  }

  absl::Status Train(const Labeling& training) {
    const int classes =
        std::clamp(static_cast<int>(TrainingLabels(training).size()), 1, kMaxClasses);
    RemoveGain(classes);
    GIBBS_ASSIGN_OR_RETURN(TrainedClasses trained, TrainClasses(image_, training, options_));
    GIBBS_RETURN_IF_ERROR(Adopt(std::move(trained.model)));
    if (model_.likelihood == Likelihood::kEnsemble) return CrossValidate(trained, training);
    costs_ = ClassCosts(model_, image_);
    GIBBS_RETURN_IF_ERROR(ChooseWeight(0.15));
    // These models have few parameters, so the pixels that they were trained on test them fairly.
    return Validate(trained, training, 1, [](int /*variant*/) {});
  }

  absl::Status UseScores(Image scores) {
    ClassModel model{.likelihood = Likelihood::kEnsemble, .calibration = Calibration()};
    for (int k = 0; k < std::max(2, scores.channels()); ++k)
      model.classes.push_back({.label = k + 1});
    GIBBS_RETURN_IF_ERROR(Adopt(std::move(model)));
    // The log of a probability of 0 is a fair logit.
    constexpr float kLeastLogit = -1e15F;
    ForEachRow(scores.extent(), scores.channels(), [&](int row) {
      for (int k = 0; k < scores.channels(); ++k) {
        float* values = scores.Row(row, k);
        for (int x = 0; x < scores.width(); ++x)
          values[x] = image_.weight.Row(row)[x] > 0 ? std::max(values[x], kLeastLogit) : 0;
      }
    });
    GIBBS_RETURN_IF_ERROR(CheckLearnable("probabilities: ", scores));
    result_.logits = options_.logits ? *options_.logits : LookLikeLogits(scores, image_.weight);
    costs_ = ScoreCosts(std::move(scores), result_.logits, image_.weight, options_.proportions);
    return ChooseWeight(0.2);
  }

  absl::StatusOr<MrfResult> Solve(Labeling initial) {
    GIBBS_ASSIGN_OR_RETURN(initial, InitialIndices(std::move(initial), model_));
    MrfOptions solver = options_.solver;
    const bool calibrated = model_.calibration && (solver.confidence || solver.marginals);
    if (calibrated) solver.confidence = solver.marginals = false;
    MrfResult solved;
    {
      GIBBS_ASSIGN_OR_RETURN(
          const Model model,
          energy_.Build(calibrated ? costs_.Clone() : std::move(costs_), *model_.weight));
      GIBBS_ASSIGN_OR_RETURN(solved, SolveMrf(model, solver, std::move(initial), control_));
    }
    if (calibrated) AddCalibratedProbabilities(solved);
    return solved;
  }

 private:
  using Trial = LabelEnergy::Trial;

  void RemoveGain(int classes) {
    const std::optional<int> degree = GainDegree(options_);
    if (options_.classes || degree != 0) ClampOutliers(image_);
    GainField field = EstimateGain(image_, classes, degree);
    gain_degree_ = field.degree;
    result_.gain = std::move(field.gain);
    DivideByGain(result_.gain, image_.values);
  }

  absl::Status Adopt(ClassModel model) {
    model_ = std::move(model);
    model_.gain_degree = gain_degree_;
    if (options_.weight) model_.weight = options_.weight;
    if (result_.prior == LabelPrior::kNone) model_.weight = 0;
    return ApplyOptions(options_, model_);
  }

  // The first that applies: the given weight, the L-curve's corner if a sweep is asked for, the
  // model's weight, and else one learnt from the image, which takes this share of the job.
  absl::Status ChooseWeight(double learning_share) {
    std::optional<double>& weight = model_.weight;
    int points = options_.l_curve_points;
    if (!weight && options_.model && model_.likelihood == Likelihood::kFusion) {
      // Given potentials are in units of their own, and only the L-curve is free of scale.
      const double gap = mrf::SummarizeUnary(Costs(costs_.Clone())).Typical();
      weight = (gap > 0 ? gap : 1) / 2;
      points = points > 0 ? points : 9;
    }
    if (!weight) {
      const JobShare share(control_, learning_share);
      weight = LearnWeight();
    }
    if (points == 0) return absl::OkStatus();
    const JobShare share(control_, 0.8);
    GIBBS_ASSIGN_OR_RETURN(result_.l_curve,
                           energy_.Sweep(costs_, *weight > 0 ? *weight : 1, points, control_));
    if (!options_.weight && std::ssize(result_.l_curve) == points)
      weight = CornerWeight(result_.l_curve);
    return absl::OkStatus();
  }

  double LearnWeight() {
    if (model_.likelihood != Likelihood::kEnsemble)
      return labeling::LearnWeight(image_, model_, options_, control_);
    // A classifier that errs alike over some width gives only one pixel's evidence across it.
    // A share of it leaves thin parts standing.
    constexpr double kWidthShare = 0.25;
    const double width = std::max(1.0, kWidthShare * DoubtWidth(costs_, image_.weight));
    return width * labeling::LearnWeight({costs_.Clone(), image_.weight.Clone()}, model_, options_,
                                         control_);
  }

  // Tries doubling weights on each variant of the costs, which `choose(variant)` sets. Of the
  // trials that label the training pixels as well as any, it keeps the first variant and its least
  // weight, and calibrates on that.
  absl::Status Validate(const TrainedClasses& trained, const Labeling& training, int variants,
                        absl::FunctionRef<void(int)> choose) {
    constexpr int kMostDoublings = 5;
    constexpr double kHopeless = 1.3;  // So many times a variant's fewest errors end its trials.
    const JobShare share(control_, 0.65);
    const double least = *model_.weight;
    const bool fixed = options_.weight || options_.l_curve_points > 0 || least == 0;
    std::vector<Trial> trials;
    const auto attempt = [&](int variant, double weight) -> absl::StatusOr<double> {
      GIBBS_ASSIGN_OR_RETURN(Trial trial, energy_.Try(costs_, weight, training,
                                                      1.0 / (4 * (variants - variant)), control_));
      const double errors = trial.errors;
      trial.variant = variant;
      trials.push_back(std::move(trial));
      const Trial fewest{.errors = std::ranges::min_element(trials, {}, &Trial::errors)->errors};
      std::erase_if(trials, [&](const Trial& other) {
        return !other.Matches(fewest, trained.folds.region_size);
      });
      std::ranges::sort(trials, {},
                        [](const Trial& own) { return std::pair(own.variant, own.weight); });
      // A trial that an earlier one outdoes can never be chosen.
      for (size_t i = 1; i < trials.size(); ++i) {
        if (trials[i].errors >= trials[i - 1].errors)
          trials.erase(trials.begin() + static_cast<ptrdiff_t>(i--));
      }
      return errors;
    };
    const auto settled = [&] {
      return !trials.empty() && (trials[0].Matches({}, 1) || control_.Interruption());
    };
    for (int variant = 0; variant < variants && !settled(); ++variant) {
      choose(variant);
      double fewest = kForbidden;
      for (int doublings = 0; doublings <= (fixed ? 0 : kMostDoublings) && !settled();
           ++doublings) {
        GIBBS_ASSIGN_OR_RETURN(const double errors, attempt(variant, std::ldexp(least, doublings)));
        if (errors > kHopeless * fewest) break;
        fewest = std::min(fewest, errors);
      }
    }
    const int variant = trials.back().variant;
    choose(variant);
    if (const double weight = trials.back().weight; weight > least && !settled()) {
      for (const double factor : {1 / std::numbers::sqrt2, std::numbers::sqrt2})
        GIBBS_RETURN_IF_ERROR(attempt(variant, weight * factor).status());
    }
    choose(trials[0].variant);
    model_.weight = trials[0].weight;
    model_.calibration =
        Calibrate(costs_, image_.weight, energy_.Enlarged(trials[0]), trained.examples);
    return absl::OkStatus();
  }

  // Validates on the votes of those that have not seen each training pixel. The proportions are the
  // mask's, their square roots, or equal, unless the options give them.
  absl::Status CrossValidate(const TrainedClasses& trained, const Labeling& training) {
    constexpr double kLeastWeight = 2;  // It removes lone pixels, and keeps clear lines.
    constexpr std::array kPowers = {1.0, 0.5, 0.0};
    Image votes = EnsembleVotes(model_, image_, trained.folds.of_pixels);
    const bool open = options_.proportions.empty() && !options_.learn_proportions;
    std::optional<int> chosen;
    const auto choose = [&](int variant) {
      if (std::exchange(chosen, variant) == variant) return;
      double total = 0;
      for (const double share : trained.shares) total += std::pow(share, kPowers[variant]);
      for (size_t k = 0; k < model_.classes.size() && open; ++k)
        model_.classes[k].proportion = std::pow(trained.shares[k], kPowers[variant]) / total;
      costs_ = {};
      costs_ = VoteCosts(model_, image_.weight, votes.Clone());
    };
    choose(0);
    model_.weight = model_.weight.value_or(kLeastWeight);
    GIBBS_RETURN_IF_ERROR(ChooseWeight(0));
    GIBBS_RETURN_IF_ERROR(Validate(trained, training, open ? kPowers.size() : 1, choose));
    ReleaseFolds(model_, image_, trained.folds.of_pixels, votes);
    costs_ = VoteCosts(model_, image_.weight, std::move(votes));
    return absl::OkStatus();
  }

  void AddCalibratedProbabilities(MrfResult& solved) const {
    const double temperature = options_.solver.temperature;
    const auto cooled = [=](double factor) { return std::clamp(factor / temperature, -1e6, 1e6); };
    Image marginals = CalibratedMarginals(
        costs_, image_.weight, solved.labeling,
        {cooled(model_.calibration->evidence), cooled(model_.calibration->agreement)});
    if (options_.solver.confidence) solved.confidence = Image(marginals.extent(), 1);
    ForEachRow(solved.confidence.extent(), 1, [&](int row) {
      for (int x = 0; x < marginals.width(); ++x)
        solved.confidence.Row(row)[x] = marginals.Row(row, solved.labeling.Row(row)[x])[x];
    });
    if (options_.solver.marginals) solved.marginals = std::move(marginals);
  }

  Samples& image_;
  const LabelOptions& options_;
  LabelResult& result_;
  ClassModel& model_;
  RunControl& control_;
  LabelEnergy energy_;
  Image costs_;  // Of each class.
  int gain_degree_ = 0;
};

}  // namespace

absl::StatusOr<Samples> SelectPixels(Image bands, const Labeling& mask,
                                     const LabelOptions& options) {
  const bool amplitudes = options.ChosenLikelihood() == Likelihood::kSar;
  Image weight(bands.extent(), 1);
  const auto no_data = static_cast<float>(options.no_data.value_or(0));
  const int64_t negative =
      SumOverRows(bands.extent(), bands.channels(), int64_t{0}, [&](int row, int64_t& sum) {
        const int width = bands.width();
        float* used = weight.Row(row);
        for (int x = 0; x < width; ++x) used[x] = mask.empty() || mask.Row(row)[x] != 0 ? 1 : 0;
        for (int band = 0; band < bands.channels() && options.no_data; ++band) {
          const float* values = bands.Row(row, band);
          for (int x = 0; x < width; ++x)
            used[x] =
                (std::isnan(no_data) ? std::isnan(values[x]) : values[x] == no_data) ? 0 : used[x];
        }
        for (int band = 0; band < bands.channels(); ++band) {
          float* values = bands.Row(row, band);
          for (int x = 0; x < width; ++x) values[x] = used[x] > 0 ? values[x] : 0;
          if (amplitudes)
            sum += std::count_if(values, values + width, [](float value) { return value < 0; });
        }
      });
  if (const absl::Status status = CheckLearnable("bands: ", bands); !status.ok()) {
    return Invalid(status.message(), "; to leave such pixels out, set no_data or a mask");
  }
  GIBBS_REQUIRE(
      negative == 0, "bands: ", negative,
      " values are negative, but SAR amplitudes cannot be; for decibels, give the speckle_form");
  return Samples{std::move(bands), std::move(weight)};
}

absl::Status CheckAnySelected(bool any, bool masked) {
  GIBBS_REQUIRE(any, masked ? "mask" : "no_data", ": it leaves no pixel to label");
  return absl::OkStatus();
}

std::optional<int> GainDegree(const LabelOptions& options) {
  if (options.model) return options.gain_degree.value_or(options.model->gain_degree);
  const bool may_find_gain = options.classes && options.ChosenLikelihood() == Likelihood::kStudent;
  return may_find_gain ? options.gain_degree : options.gain_degree.value_or(0);
}

absl::StatusOr<Labeling> InitialIndices(Labeling initial, const ClassModel& model) {
  std::vector<int> index_of(kLabelValues, -1);
  index_of[0] = 0;
  for (int k = 0; k < std::ssize(model.classes); ++k) index_of[model.classes[k].label] = k;
  for (int row = 0; row < initial.rows(); ++row) {
    ThrowIfCancelled();
    for (int x = 0; x < initial.width(); ++x) {
      Label& label = initial.Row(row)[x];
      GIBBS_REQUIRE(index_of[label] >= 0, "initial: ", PixelName(initial.extent(), row, x), " is ",
                    label, ", which is no class");
      label = index_of[label];
    }
  }
  return initial;
}

absl::StatusOr<LabelResult> LabelSamples(Samples& image, LabelInput& input, const Samples& typical,
                                         const LabelOptions& options, bool learn_only,
                                         RunControl& control) {
  LabelPrior usual = input.scores.empty() ? LabelPrior::kPotts : LabelPrior::kContrast;
  if (options.ChosenLikelihood() == Likelihood::kCrf) usual = LabelPrior::kLearnt;
  LabelResult result{.prior = options.prior.value_or(usual)};
  Labeler labeler(image, typical, options, result, control);
  if (options.model) {
    GIBBS_RETURN_IF_ERROR(labeler.UseModel());
  } else if (options.classes) {
    GIBBS_RETURN_IF_ERROR(labeler.Discover());
  } else if (!input.training.empty()) {
    GIBBS_RETURN_IF_ERROR(labeler.Train(input.training));
  } else {
    GIBBS_RETURN_IF_ERROR(labeler.UseScores(std::move(input.scores)));
  }
  if (learn_only) return result;
  GIBBS_ASSIGN_OR_RETURN(MrfResult solved, labeler.Solve(std::move(input.initial)));
  Publish(image.weight, std::move(solved), result);
  return result;
}

double LabelSamplesBytes(Extent extent, int bands, int classes, const LabelOptions& options,
                         bool has_matrix) {
  const ModelSize size{.extent = extent,
                       .labels = classes,
                       .topology = options.topology,
                       .narrow = !has_matrix && options.weight.value_or(1) > 0 && !options.model,
                       .general = has_matrix && classes == 2};
  const Likelihood likelihood = options.ChosenLikelihood();
  const bool trained = !options.classes && !options.model;
  const bool calibrated = trained || (options.model && options.model->calibration);
  // Beside the model that is being solved: the costs, the votes, the folds and the best trials.
  const double kept = Image::Bytes(extent, trained ? 2 * classes + 6 : classes);
  const double solving =
      kept + std::max({Model::Bytes(size) +
                           std::max(SolveMrfBytes(size, options.solver), SolveMrfBytes(size, {})),
                       Image::Bytes(extent, likelihood == Likelihood::kCrf ? bands : 0),
                       Image::Bytes(extent, calibrated ? 3 * classes + 2 : 0)});
  // A row of features on each thread, and trees whose leaves hold every class.
  const double voting =
      likelihood != Likelihood::kEnsemble
          ? 0
          : Image::Bytes({extent.width, std::min(extent.rows(), 64)}, 2 * (bands + classes) + 3) +
                64.0 * kMaxLeaves * (4.0 * classes + 64);
  // Tiles and their gaps, local means, and the costs and shares of two starts.
  const double sampled = std::min(
      1.0, 1.5 * static_cast<double>(SpatialSampleLimit(bands, classes, options.solver.effort)) /
               static_cast<double>(extent.pixels()));
  const double learning = sampled * Image::Bytes(extent, 2 * bands + 5 * classes + 1);
  // Scattered samples, the CRF's examples, and the partial sums and copies of every covariance.
  const double tables = 4.0 * (1 << 17) * (bands + classes) +
                        8.0 * 3 * 4096 * (3 * bands + classes) +
                        8.0 * (40 + 4 * kMaxComponents) * classes * (bands + 1) * (bands + 1);
  return Image::Bytes(extent, 2) + std::max(solving, learning + (options.classes ? 0 : kept)) +
         voting + tables;
}

}  // namespace gibbs::labeling
