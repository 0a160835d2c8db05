#include "engine/labeling/label_classes.h"

#include <cmath>
#include <numeric>

#include "engine/labeling/crf.h"
#include "engine/labeling/fusion.h"
#include "engine/labeling/spatial_em.h"

namespace gibbs::labeling {
namespace {

constexpr int kScatteredSamples = 1 << 14;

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

// Under heavy noise only local means tell the classes apart, but they also invent classes along
// boundaries and lose thin ones. So EM runs a few steps from either start, and the better goes on.
std::unique_ptr<SpatialEm> StartEm(const Samples& samples, const BandScale& scale,
                                   const ClassModel& model, const SpatialEmOptions& options,
                                   const RunControl& control) {
  constexpr int kTrialSteps = 4;
  const int classes = static_cast<int>(model.classes.size());
  const auto start = [&](const Image& features) {
    auto em = std::make_unique<SpatialEm>(samples, scale, model,
                                          FirstShares(features, samples.weight, classes), options);
    for (int step = 0; step < kTrialSteps && !control.Interruption(); ++step) em->Step(1);
    return em;
  };
  if (options.weight == 0) return start(samples.values);
  Image means = LocalMeans(samples);
  if (model.likelihood == Likelihood::kSar) TakeLogarithms(scale, means);
  std::unique_ptr<SpatialEm> smooth = start(means);
  // Speckle always needs the means, and its free energies at different looks do not compare.
  if (model.likelihood == Likelihood::kSar || control.Interruption()) return smooth;
  std::unique_ptr<SpatialEm> sharp = start(samples.values);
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

}  // namespace

int64_t SpatialSampleLimit(int bands, int classes, Effort effort) {
  // Each sample costs about classes * bands^2 an iteration.
  const int64_t affordable = (int64_t{1} << 26) / (int64_t{classes} * bands * bands);
  return std::clamp<int64_t>(affordable, 1 << 14, int64_t{1} << ByEffort(effort, 17, 20, 22));
}

ClassModel DiscoverClasses(const Samples& image, const LabelOptions& options,
                           std::optional<double> weight, RunControl& control) {
  const int classes = options.classes.value();
  Samples storage;
  const Samples& samples = SpatialSamples(image, classes, options.solver.effort, storage);
  const BandScale scale = MeasureBands(Scatter(samples.values, samples.weight));
  const bool sar = options.likelihood == Likelihood::kSar;
  const ClassModel blank{sar ? Likelihood::kSar : Likelihood::kGaussian,
                         std::vector<ClassParameters>(classes), options.looks.value_or(0)};
  const std::unique_ptr<SpatialEm> em =
      StartEm(samples, scale, blank,
              {.learn_looks = sar && !options.looks,
               .learn_proportions = options.learn_proportions || weight == 0,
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
  model.likelihood = options.likelihood;
  if (model.likelihood == Likelihood::kFusion) {
    auto potentials = DerivePotentials(samples.values, em->shares(), scale);
    for (int k = 0; k < classes; ++k) model.classes[k].potentials = std::move(potentials[k]);
  }
  std::ranges::stable_sort(model.classes, {}, Brightness);
  for (int k = 0; k < classes; ++k) {
    model.classes[k].label = k + 1;
    if (model.likelihood == Likelihood::kFusion) model.classes[k].components.clear();
  }
  return model;
}

absl::StatusOr<ClassModel> TrainClasses(const Samples& image, const Labeling& training,
                                        const LabelOptions& options) {
  const std::vector<int> labels = TrainingLabels(training);
  GIBBS_REQUIRE(!labels.empty(), "train: every pixel is 0, which means no label");
  GIBBS_REQUIRE(labels.size() <= kMaxClasses, "train: it has ", labels.size(),
                " different labels; the limit is ", kMaxClasses);
  ClassModel model{.likelihood = options.likelihood,
                   .scale = MeasureBands(Scatter(image.values, image.weight))};
  std::vector<std::vector<PixelPosition>> pixels;
  double total = 0;
  for (const int label : labels) {
    const auto is_example = [&](int row, int x) {
      return training.Row(row)[x] == label && image.weight.Row(row)[x] > 0;
    };
    const int most =
        std::min(kScatteredSamples, 8 * kScatteredSamples / static_cast<int>(labels.size()));
    pixels.push_back(PickPixels(training.extent(), most, is_example));
    GIBBS_REQUIRE(!pixels.back().empty(), "train: every pixel with label ", label,
                  " is masked or has no data");
    ClassParameters& parameters = model.classes.emplace_back();
    parameters.label = label;
    if (!options.learn_proportions) continue;
    parameters.proportion = SumOverRows(training.extent(), 1, 0.0, [&](int row, double& count) {
      for (int x = 0; x < training.width(); ++x) count += is_example(row, x) ? 1 : 0;
    });
    total += *parameters.proportion;
  }
  for (ClassParameters& parameters : model.classes) {
    if (parameters.proportion) *parameters.proportion /= total;
  }

  if (model.likelihood == Likelihood::kCrf) {
    TrainCrf(image, pixels, model);
    return model;
  }
  model.likelihood == Likelihood::kFusion ? TrainPotentials(image, pixels, model)
                                          : TrainDensities(image, pixels, options, model);
  model.scale = {};
  return model;
}

double LearnWeight(const Samples& image, const ClassModel& model, const LabelOptions& options,
                   RunControl& control) {
  Samples storage;
  const Samples& samples =
      SpatialSamples(image, static_cast<int>(model.classes.size()), Effort::kFast, storage);
  const BandScale unused;
  SpatialEm em(samples, unused, model, {}, {.learn_classes = false, .spacing = options.spacing});
  StopRule rule = EmRule(options.solver.effort);
  rule.measure_interval = 3;
  Drive(em, rule, "weight", control);
  return em.weight();
}

}  // namespace gibbs::labeling
