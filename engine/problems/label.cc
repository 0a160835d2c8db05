#include "engine/problems/label.h"

#include <cmath>
#include <numeric>
#include <valarray>

#include "engine/core/checks.h"
#include "engine/labeling/label_classes.h"
#include "engine/labeling/label_energy.h"

namespace gibbs {
namespace {

// Zeroes the bands of the pixels that are left out, so that nothing later meets their values.
absl::StatusOr<labeling::Samples> SelectPixels(Image bands, const Labeling& mask,
                                               const LabelOptions& options, bool amplitudes) {
  Image weight(bands.extent(), 1);
  const auto no_data = static_cast<float>(options.no_data.value_or(0));
  const std::valarray<int64_t> counts = SumOverRows(
      bands.extent(), bands.channels(), std::valarray<int64_t>(2),
      [&](int row, std::valarray<int64_t>& sums) {
        const int width = bands.width();
        float* used = weight.Row(row);
        for (int x = 0; x < width; ++x) used[x] = mask.empty() || mask.Row(row)[x] != 0 ? 1 : 0;
        for (int band = 0; band < bands.channels() && options.no_data; ++band) {
          const float* values = bands.Row(row, band);
          for (int x = 0; x < width; ++x)
            used[x] =
                (std::isnan(no_data) ? std::isnan(values[x]) : values[x] == no_data) ? 0 : used[x];
        }
        sums[0] += std::count(used, used + width, 1.0F);
        for (int band = 0; band < bands.channels(); ++band) {
          float* values = bands.Row(row, band);
          for (int x = 0; x < width; ++x) values[x] = used[x] > 0 ? values[x] : 0;
          if (amplitudes)
            sums[1] += std::count_if(values, values + width, [](float value) { return value < 0; });
        }
      });
  GIBBS_REQUIRE(counts[0] > 0, mask.empty() ? "no_data" : "mask", ": it leaves no pixel to label");
  if (const absl::Status status = labeling::CheckLearnable("bands: ", bands); !status.ok()) {
    return Invalid(status.message(), "; to leave such pixels out, set no_data or a mask");
  }
  GIBBS_REQUIRE(counts[1] == 0, "bands: ", counts[1],
                " values are negative, but SAR amplitudes cannot be; convert decibels first");
  return labeling::Samples{std::move(bands), std::move(weight)};
}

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

// Turns the classes' own labels into indices.
absl::StatusOr<Labeling> InitialIndices(Labeling initial, const ClassModel& model) {
  std::vector<int> index_of(labeling::kLabelValues, -1);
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

// The first that applies: the given weight, the L-curve's corner if a sweep is asked for, the
// model's weight, and else one learnt from the image and checked against the training pixels.
absl::Status ChooseWeight(const labeling::Samples& image, const Labeling& training,
                          const LabelOptions& options, const labeling::LabelEnergy& energy,
                          LabelResult& result, RunControl& control) {
  std::optional<double>& weight = result.model.weight;
  if (options.weight) weight = options.weight;
  if (result.prior == LabelPrior::kNone) weight = 0;
  int points = options.l_curve_points;
  if (!weight && options.model && options.model->likelihood == Likelihood::kFusion) {
    // Given potentials are in units of their own, and only the L-curve is free of scale.
    weight = energy.TypicalGap() / 2;
    points = points > 0 ? points : 9;
  }
  if (!weight) {
    const JobShare share(control, 0.25);
    weight = labeling::LearnWeight(image, result.model, options, control);
  }
  if (points > 0) {
    GIBBS_ASSIGN_OR_RETURN(result.l_curve,
                           energy.Sweep(*weight > 0 ? *weight : 1, points, control));
    if (!options.weight && std::ssize(result.l_curve) == points)
      weight = CornerWeight(result.l_curve);
  } else if (!training.empty() && !options.weight && *weight > 0) {
    GIBBS_ASSIGN_OR_RETURN(weight, energy.Validate(*weight, training, control));
  }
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
                                     if (!is_used && !solved.confidence.empty())
                                       solved.confidence.Row(row)[x] = 0;
                                   }
                                 });
  result.sizes.assign(std::begin(sizes), std::end(sizes));
  result.labels = std::move(solved.labeling);
  result.confidence = std::move(solved.confidence);
  result.solvers = std::move(solved.solvers);
  result.summary = solved.summary;
}

}  // namespace

absl::StatusOr<LabelResult> LabelPixels(LabelInput input, const LabelOptions& options,
                                        RunControl& control) {
  GIBBS_RETURN_IF_ERROR(options.Validate(input.bands.channels(), !input.training.empty()));
  GIBBS_RETURN_IF_ERROR(CheckNotEmpty("bands", input.bands));
  GIBBS_RETURN_IF_ERROR(CheckMask("mask", input.mask, input.bands.extent()));
  GIBBS_RETURN_IF_ERROR(CheckMask("train", input.training, input.bands.extent()));
  GIBBS_RETURN_IF_ERROR(CheckMask("initial", input.initial, input.bands.extent()));
  GIBBS_REQUIRE(input.bands.extent().depth == 1 || IsVolume(options.topology),
                "neighbors: a volume has 6, 18 or 26");
  const Likelihood likelihood = options.model ? options.model->likelihood : options.likelihood;
  GIBBS_ASSIGN_OR_RETURN(
      labeling::Samples image,
      SelectPixels(std::move(input.bands), input.mask, options, likelihood == Likelihood::kSar));
  if (!options.model) labeling::ClampOutliers(image);

  LabelResult result{.prior = options.prior.value_or(likelihood == Likelihood::kCrf
                                                         ? LabelPrior::kLearnt
                                                         : LabelPrior::kPotts)};
  if (options.model) {
    result.model = *options.model;
  } else if (options.classes) {
    const JobShare share(control, 0.6);
    // EM learns its own weight: classes are best learnt at the true one, whatever is asked of the
    // result.
    result.model = labeling::DiscoverClasses(
        image, options, result.prior == LabelPrior::kNone ? std::optional(0.0) : std::nullopt,
        control);
  } else {
    GIBBS_ASSIGN_OR_RETURN(result.model, labeling::TrainClasses(image, input.training, options));
  }
  GIBBS_RETURN_IF_ERROR(ApplyOptions(options, result.model));
  GIBBS_ASSIGN_OR_RETURN(Labeling initial, InitialIndices(std::move(input.initial), result.model));

  const labeling::LabelEnergy energy(image, result.model, options, result.prior);
  {
    const JobShare share(control, options.l_curve_points > 0 || !input.training.empty() ? 0.7
                                  : options.classes                                     ? 0
                                                                                        : 0.2);
    GIBBS_RETURN_IF_ERROR(ChooseWeight(image, input.training, options, energy, result, control));
  }
  GIBBS_ASSIGN_OR_RETURN(const Model model, energy.Build(result.model.weight.value_or(0)));
  GIBBS_ASSIGN_OR_RETURN(MrfResult solved,
                         SolveMrf(model, options.solver, std::move(initial), control));
  Publish(image.weight, std::move(solved), result);
  result.bands = std::move(image.values);
  return result;
}

double LabelPixelsBytes(Extent extent, int bands, int classes, const LabelOptions& options,
                        bool has_matrix) {
  const ModelSize size{extent, classes, options.topology, 0,
                       !has_matrix && options.weight.value_or(1) > 0 && !options.model};
  const bool crf =
      (options.model ? options.model->likelihood : options.likelihood) == Likelihood::kCrf;
  const double solving =
      Model::Bytes(size) + std::max({SolveMrfBytes(size, options.solver), SolveMrfBytes(size, {}),
                                     crf ? Image::Bytes(extent, bands) : 0});
  // Tiles and their gaps, local means, and the costs and shares of two starts.
  const double sampled = std::min(1.0, 1.5 *
                                           static_cast<double>(labeling::SpatialSampleLimit(
                                               bands, classes, options.solver.effort)) /
                                           static_cast<double>(extent.pixels()));
  const double learning = sampled * Image::Bytes(extent, 2 * bands + 4 * classes + 1);
  // Scattered samples, the CRF's examples, and the partial sums and copies of every covariance.
  const double tables =
      4.0 * (1 << 17) * (bands + classes) + 8.0 * 3 * 4096 * (3 * bands + classes) +
      8.0 * (40 + 4 * labeling::kMaxComponents) * classes * (bands + 1) * (bands + 1);
  return Image::Bytes(extent, 1) + std::max(solving, learning) + tables;
}

}  // namespace gibbs
