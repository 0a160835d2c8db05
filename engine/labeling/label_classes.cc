#include "engine/labeling/label_classes.h"

#include <cmath>
#include <numeric>

#include "engine/labeling/crf.h"
#include "engine/labeling/ensemble.h"
#include "engine/labeling/fusion.h"
#include "engine/labeling/spatial_em.h"

namespace gibbs::labeling {
namespace {

constexpr int kScatteredSamples = 1 << 14;
constexpr int kEnsembleExamples = 8192;
constexpr int kLeastExamplesPerClass = 128;

// Chosen on radar change pairs, brain scans and simulated regions.
constexpr double kDegreesOfFreedom = 4;
constexpr double kSmoothCorrelation = 0.7;
constexpr double kWhiteNoiseBoost = 0.6;

Samples Scatter(const Image& values, const Image& weight) {
  return GatherSamples(values, PickPixels(values.extent(), kScatteredSamples,
                                          [&](int row, int x) { return weight.Row(row)[x] > 0; }));
}

// The image itself, or tiles of it kept in `storage`.
const Samples& SpatialSamples(const Samples& image, int classes, Effort effort, Samples& storage) {
  const int64_t limit = SpatialSampleLimit(image.values.channels(), classes, effort);
  return image.values.extent().pixels() <= limit ? image : storage = GatherTiles(image, limit);
}

StopRule EmRule(Effort effort) {
  return {.max_iterations = ByEffort(effort, 10, 40, 200),
          .measure_interval = 2,
          .stall_tolerance = ByEffort(effort, 6e-3, 6e-4, 2e-5),
          .patience = 1};
}

// k-means of `features`, as shares of the samples.
Image FirstShares(const Image& features, const Image& weight, int classes) {
  const Samples scattered = Scatter(features, weight);
  const BandScale scale = MeasureBands(scattered);
  return NearestMeans(features, weight, Cluster(scattered, classes, scale), scale);
}

// Speckle multiplies, so its classes have equal spreads only in logarithms.
void TakeLogarithms(const BandScale& scale, Image& amplitudes) {
  ForEachRow(amplitudes.extent(), 8 * amplitudes.channels(), [&](int row) {
    for (int band = 0; band < amplitudes.channels(); ++band) {
      const auto floor = static_cast<float>(scale.deviation[band] / 100);
      float* values = amplitudes.Row(row, band);
      for (int x = 0; x < amplitudes.width(); ++x) values[x] = std::log(values[x] + floor);
    }
  });
}

// Where classes vary smoothly within themselves, any threshold gives coherent regions: the prior
// cannot place the boundaries between them, and their proportions must, as in a plain mixture.
// Where the noise is white, the prior pools many pixels, each of which would count the proportions
// again and so wipe out a small class. It then needs to be firmer, or the classes split the noise.
void AdaptToNoise(double correlation, SpatialEmOptions& options) {
  const double smoothness = std::clamp(correlation / kSmoothCorrelation, 0.0, 1.0);
  options.proportion_power = std::max(options.proportion_power, smoothness);
  options.least_weight = 1 + kWhiteNoiseBoost * (1 - smoothness) * (1 - smoothness);
}

// Under heavy noise only local means tell the classes apart, but they also invent classes along
// boundaries and lose thin ones. So EM runs a few steps from either start, and the better goes on.
std::unique_ptr<SpatialEm> StartEm(const Samples& samples, const BandScale& scale,
                                   const ClassModel& model, SpatialEmOptions options,
                                   const RunControl& control) {
  constexpr int kTrialSteps = 4;
  const int classes = static_cast<int>(model.classes.size());
  const auto start = [&](Image shares) {
    auto em = std::make_unique<SpatialEm>(samples, scale, model, std::move(shares), options);
    for (int step = 0; step < kTrialSteps && !control.Interruption(); ++step) em->Step(1);
    return em;
  };
  if (options.weight == 0) return start(FirstShares(samples.values, samples.weight, classes));
  Image means = LocalMeans(samples);
  if (model.likelihood == Likelihood::kSar) TakeLogarithms(scale, means);
  Image shares = FirstShares(means, samples.weight, classes);
  means = {};
  if (model.likelihood == Likelihood::kStudent)
    AdaptToNoise(ResidualCorrelation(samples, scale, shares), options);
  std::unique_ptr<SpatialEm> smooth = start(std::move(shares));
  // Speckle always needs the means, and its free energies at different looks do not compare.
  if (model.likelihood == Likelihood::kSar || control.Interruption()) return smooth;
  std::unique_ptr<SpatialEm> sharp = start(FirstShares(samples.values, samples.weight, classes));
  return sharp->Measure().energy() <= smooth->Measure().energy() ? std::move(sharp)
                                                                 : std::move(smooth);
}

double Brightness(const ClassParameters& parameters) {
  const std::vector<double>& means =
      parameters.components.empty() ? parameters.intensities : parameters.components[0].mean;
  return std::reduce(means.begin(), means.end());
}

// Enough Gaussians for a skewed class, as far as its samples can tell them.
int ChooseComponents(size_t samples, size_t bands) {
  constexpr size_t kSamplesPerParameter = 10;
  return static_cast<int>(
      std::clamp<size_t>(samples / (kSamplesPerParameter * (bands + 1) * (bands + 2) / 2), 1, 5));
}

void TrainPotentials(const Samples& image, const std::vector<std::vector<PixelPosition>>& pixels,
                     ClassModel& model) {
  std::vector<PixelPosition> all;
  for (const auto& own : pixels) all.insert(all.end(), own.begin(), own.end());
  const Samples samples = GatherSamples(image.values, all);
  const int width = samples.values.width();
  Image shares(samples.values.extent(), static_cast<int>(pixels.size()));
  for (int k = 0, at = 0; k < shares.channels(); ++k) {
    for (const int end = at + static_cast<int>(pixels[k].size()); at < end; ++at)
      shares.Row(at / width, k)[at % width] = 1;
  }
  auto potentials = DerivePotentials(samples.values, shares, model.scale);
  for (size_t k = 0; k < pixels.size(); ++k) model.classes[k].potentials = std::move(potentials[k]);
}

void TrainDensities(const Samples& image, const std::vector<std::vector<PixelPosition>>& pixels,
                    const LabelOptions& options, ClassModel& model) {
  Mixture moments(pixels.size());
  ParallelFor(static_cast<int>(pixels.size()), [&](int k) {
    const Samples samples = GatherSamples(image.values, pixels[k]);
    if (model.likelihood == Likelihood::kSar) {
      moments[k] = FitGaussians(samples.values, samples.weight, model.scale)[0];
      SetIntensities(moments[k], model.scale, model.classes[k]);
      return;
    }
    const int count =
        options.components.value_or(ChooseComponents(pixels[k].size(), image.values.channels()));
    Mixture& mixture = model.classes[k].components =
        RefineMixture(samples, Cluster(samples, count, model.scale), count > 1 ? 20 : 0,
                      model.scale, kClassVarianceFloor);
    for (Gaussian& gaussian : mixture) gaussian.weight /= static_cast<double>(pixels[k].size());
  });
  if (model.likelihood == Likelihood::kSar)
    model.looks = options.looks.value_or(EstimateLooks(moments));
}

void RoundLargeCovariances(ClassModel& model) {
  constexpr double kLeastVariance = 1e-30;  // Single precision holds no less.
  for (ClassParameters& parameters : model.classes) {
    for (Gaussian& gaussian : parameters.components) {
      const size_t bands = gaussian.mean.size();
      bool fits = bands > kMostBandsInDoubles;
      for (size_t band = 0; band < bands; ++band)
        fits = fits && gaussian.covariance[band * (bands + 1)] > kLeastVariance;
      for (double& entry : gaussian.covariance) entry = fits ? static_cast<float>(entry) : entry;
    }
  }
}

}  // namespace

int64_t SpatialSampleLimit(int bands, int classes, Effort effort) {
  // Each sample costs about classes * bands^2 an iteration.
  const int64_t affordable = (int64_t{1} << 26) / (int64_t{classes} * bands * bands);
  return std::clamp<int64_t>(affordable, 1 << 14, int64_t{1} << ByEffort(effort, 17, 18, 22));
}

ClassModel DiscoverClasses(const Samples& image, const LabelOptions& options,
                           std::optional<double> weight, RunControl& control) {
  const int classes = options.classes.value();
  Samples storage;
  const Samples& samples = SpatialSamples(image, classes, options.solver.effort, storage);
  const BandScale scale = MeasureBands(Scatter(samples.values, samples.weight));
  const Likelihood likelihood = options.ChosenLikelihood();
  const bool sar = likelihood == Likelihood::kSar;
  const ClassModel blank{
      .likelihood = likelihood == Likelihood::kFusion ? Likelihood::kGaussian : likelihood,
      .classes = std::vector<ClassParameters>(classes),
      .looks = options.looks.value_or(0),
      .degrees_of_freedom = likelihood == Likelihood::kStudent ? kDegreesOfFreedom : 0};
  const std::unique_ptr<SpatialEm> em =
      StartEm(samples, scale, blank,
              {.learn_looks = sar && !options.looks,
               .proportion_power = options.learn_proportions || weight == 0 ? 1.0 : 0.0,
               .covariance = options.covariance,
               .weight = weight,
               .spacing = options.spacing},
              control);
  StopRule rule = EmRule(options.solver.effort);
  if (weight == 0)
    rule.stall_tolerance /= 30;  // Overlapping classes creep without a spatial prior.
  Drive(*em, rule, "em", control);

  ClassModel model = em->model();
  model.weight = em->weight();
  model.likelihood = likelihood;
  if (model.likelihood == Likelihood::kFusion) {
    auto potentials = DerivePotentials(samples.values, em->shares(), scale);
    for (int k = 0; k < classes; ++k) model.classes[k].potentials = std::move(potentials[k]);
  }
  std::ranges::stable_sort(model.classes, {}, Brightness);
  RoundLargeCovariances(model);
  double total = 0;
  for (const ClassParameters& parameters : model.classes)
    total += parameters.proportion.value_or(0);
  for (int k = 0; k < classes; ++k) {
    model.classes[k].label = k + 1;
    if (auto& proportion = model.classes[k].proportion) *proportion /= total;
    if (model.likelihood == Likelihood::kFusion) model.classes[k].components.clear();
  }
  return model;
}

absl::StatusOr<TrainedClasses> TrainClasses(const Samples& image, const Labeling& training,
                                            const LabelOptions& options) {
  const std::vector<int> labels = TrainingLabels(training);
  GIBBS_REQUIRE(!labels.empty(), "train: every pixel is 0, which means no label");
  GIBBS_REQUIRE(labels.size() <= kMaxClasses, "train: it has ", labels.size(),
                " different labels; the limit is ", kMaxClasses);
  const Likelihood likelihood = options.ChosenLikelihood();
  TrainedClasses trained{
      {.likelihood = likelihood,
       .scale = MeasureBands(Scatter(image.values, image.weight)),
       .degrees_of_freedom = likelihood == Likelihood::kStudent ? kDegreesOfFreedom : 0}};
  ClassModel& model = trained.model;
  const int classes = static_cast<int>(labels.size());
  const int most = likelihood == Likelihood::kEnsemble
                       ? std::max(kLeastExamplesPerClass, kEnsembleExamples / classes)
                       : std::min(kScatteredSamples, 8 * kScatteredSamples / classes);
  for (const int label : labels) {
    const auto is_example = [&](int row, int x) {
      return training.Row(row)[x] == label && image.weight.Row(row)[x] > 0;
    };
    trained.examples.push_back(PickPixels(training.extent(), most, is_example));
    GIBBS_REQUIRE(!trained.examples.back().empty(), "train: every pixel with label ", label,
                  " is masked or has no data");
    model.classes.push_back({.label = label});
    trained.shares.push_back(SumOverRows(training.extent(), 1, 0.0, [&](int row, double& sum) {
      int count = 0;
      for (int x = 0; x < training.width(); ++x) count += is_example(row, x) ? 1 : 0;
      sum += count;
    }));
  }
  const double total = std::reduce(trained.shares.begin(), trained.shares.end());
  for (int k = 0; k < classes; ++k) {
    trained.shares[k] /= total;
    if (options.learn_proportions) model.classes[k].proportion = trained.shares[k];
  }

  if (likelihood == Likelihood::kEnsemble) {
    trained.folds = DealFolds(training);
    TrainEnsemble(image, trained.examples, trained.folds.of_pixels, model);
  } else if (likelihood == Likelihood::kCrf) {
    TrainCrf(image, trained.examples, model);
  } else {
    likelihood == Likelihood::kFusion ? TrainPotentials(image, trained.examples, model)
                                      : TrainDensities(image, trained.examples, options, model);
    RoundLargeCovariances(model);
    model.scale = {};
  }
  return trained;
}

double LearnWeight(const Samples& image, const ClassModel& model, const LabelOptions& options,
                   RunControl& control) {
  Samples storage;
  const Samples& samples =
      SpatialSamples(image, static_cast<int>(model.classes.size()), Effort::kFast, storage);
  const BandScale unused;
  SpatialEm em(samples, unused, model, {},
               {.learn_classes = false,
                .values_are_costs = model.likelihood == Likelihood::kEnsemble,
                .spacing = options.spacing});
  StopRule rule = EmRule(options.solver.effort);
  rule.measure_interval = 3;
  Drive(em, rule, "weight", control);
  return em.weight();
}

}  // namespace gibbs::labeling
