#include "engine/problems/deconvolve.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "engine/core/checks.h"
#include "engine/core/statistics.h"
#include "engine/restoration/inputs.h"
#include "engine/restoration/method.h"
#include "engine/restoration/noise/noise_level.h"
#include "engine/restoration/restore.h"
#include "engine/tomography/microscopy/richardson_lucy.h"
#include "engine/tomography/microscopy/volume_blur.h"
#include "engine/variational/operators/window.h"

namespace gibbs {
namespace {

// Richardson-Lucy stops when a round of steps lowers the cost by less than this share. Most of
// what is left is then noise, and further steps would fit more of that than of the scene.
constexpr double kLeastGain = 0.01;
constexpr int kStepsPerRound = 4;

bool HasPrior(const DeconvolveOptions& options) {
  const RestorationOptions& asked = options.restoration;
  return !options.poisson || asked.prior || asked.solver || asked.lambda ||
         asked.l_curve_points > 0 || asked.reweightings;
}

// Counts have no negative blur, but a measured one has negative noise.
absl::StatusOr<Image> UsablePsf(const Image& psf, Extent image, bool poisson) {
  GIBBS_RETURN_IF_ERROR(CheckNotEmpty("kernel", psf));
  GIBBS_REQUIRE(psf.channels() == 1, "kernel: it has ", psf.channels(), " channels, not 1");
  GIBBS_ASSIGN_OR_RETURN(const float largest, CheckIntensities("kernel", psf));
  const Extent full = psf.extent();
  const Extent size{std::min(full.width, 2 * image.width - 1),
                    std::min(full.height, 2 * image.height - 1),
                    std::min(full.depth, 2 * image.depth - 1)};
  Image usable =
      variational::Cut(psf,
                       {full.width / 2 - size.width / 2, full.height / 2 - size.height / 2,
                        full.depth / 2 - size.depth / 2},
                       size);
  Scale(usable, 1 / std::max<double>(largest, 1e-30));
  if (poisson) Transform(usable, [](float value) { return std::max(0.0F, value); });
  GIBBS_REQUIRE(Mean(usable) * static_cast<double>(size.pixels()) > 1e-3,
                "kernel: its sum, within the image's size of its centre, is not above 0");
  return usable;
}

// The image, and beyond its borders its mean.
Image StartingScene(const Image& values, Extent scene) {
  Image start(scene, 1);
  const auto mean = static_cast<float>(Mean(values));
  Transform(start, [mean](float /*value*/) { return mean; });
  const int height = values.extent().height;
  for (int row = 0; row < values.rows(); ++row)
    std::copy_n(values.Row(row), values.width(),
                start.Row(row / height * scene.height + row % height));
  return start;
}

// `values` are counts, or have noise of deviation 1.
absl::StatusOr<RestorationResult> SolveWithPrior(variational::Operator blur, Image values,
                                                 const Image& known, double unit, double detail,
                                                 const DeconvolveOptions& options, Method method,
                                                 RunControl& control) {
  const double noise = options.poisson ? std::sqrt(std::max(0.1, Mean(values))) : 1;
  restoration::Observation observation = restoration::InverseDefaults(
      unit, std::max(1.0, detail / (unit * noise)), options.restoration.effort, 1 / noise);
  if (options.poisson) observation.energy_unit = unit;
  observation.start = StartingScene(values, blur->domain().extent);
  observation.view = values.extent();
  observation.nonnegative = options.poisson;
  observation.data = {std::move(blur),
                      std::make_shared<variational::Fidelity>(variational::Observed{
                          .likelihood = options.poisson ? variational::Likelihood::kPoisson
                                                        : variational::Likelihood::kGaussian,
                          .values = std::move(values),
                          .weights = known.empty() ? Image() : known.Clone()})};
  return restoration::SweepAndRestore(observation,
                                      options.poisson ? std::nullopt : std::optional(unit),
                                      options.restoration, method, control);
}

RestorationResult SolveWithoutPrior(const tomography::PoissonCounts& data,
                                    const RestorationOptions& options, RunControl& control) {
  Image scene;
  const StopRule rule{
      .max_iterations = options.max_iterations.value_or(ByEffort(options.effort, 30, 100, 200)),
      .measure_interval = kStepsPerRound,
      .stall_tolerance = options.tolerance.value_or(kLeastGain),
      .patience = 2};
  RestorationResult result;
  result.summary = Drive(*RichardsonLucy(data, scene), rule, "richardson-lucy", control);
  result.image = variational::Cut(scene, {}, data.counts.extent());
  Scale(result.image, data.gain);
  return result;
}

}  // namespace

absl::StatusOr<Method> DeconvolveMethod(const DeconvolveOptions& options) {
  GIBBS_REQUIRE(options.poisson || !(options.gain || options.baseline),
                options.gain ? "gain" : "baseline", ": it applies to Poisson noise");
  GIBBS_REQUIRE(!options.poisson || !options.restoration.sigma,
                "sigma: it does not apply to Poisson noise; give gain");
  GIBBS_RETURN_IF_ERROR(CheckIntensity("gain", options.gain));
  GIBBS_REQUIRE(options.gain != 0, "gain: 0 is not above 0");
  GIBBS_REQUIRE(std::abs(options.baseline.value_or(0)) <= kMaxIntensity,
                "baseline: ", *options.baseline, " is not from -1e30 to 1e30");
  return restoration::ChooseMethod(options.restoration,
                                   {.standard = Prior::kTv, .gaussian = !options.poisson});
}

absl::StatusOr<DeconvolveResult> Deconvolve(const Image& blurred, const Image& psf,
                                            const DeconvolveOptions& options, RunControl& control,
                                            const Image& known) {
  GIBBS_ASSIGN_OR_RETURN(const Method method, DeconvolveMethod(options));
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, restoration::CheckedMagnitude("image", blurred));
  GIBBS_REQUIRE(blurred.channels() == 1, "image: it has ", blurred.channels(), " channels, not 1");
  GIBBS_RETURN_IF_ERROR(restoration::CheckWeights("known", known, blurred));
  GIBBS_ASSIGN_OR_RETURN(const Image kernel, UsablePsf(psf, blurred.extent(), options.poisson));
  const variational::Operator blur = tomography::VolumeBlur(kernel, blurred.extent());

  DeconvolveResult result{.has_prior = HasPrior(options)};
  const restoration::NoiseLevel level =
      result.has_prior ? restoration::EstimateNoise(blurred, known) : restoration::NoiseLevel();
  Image values = blurred.Clone();
  if (!options.poisson) {
    const double sigma = level.Usable(options.restoration.sigma, magnitude);
    Scale(values, 1 / sigma);
    GIBBS_ASSIGN_OR_RETURN(static_cast<RestorationResult&>(result),
                           SolveWithPrior(blur, std::move(values), known, sigma, level.detail,
                                          options, method, control));
    return result;
  }

  const restoration::CountScale scale =
      restoration::EstimateCountScale(blurred, known, magnitude, options.gain, options.baseline);
  const double gain = std::max({scale.gain, 1e-7 * magnitude, 1e-30});
  // An estimate above the darkest values would cut them off.
  const double baseline = options.baseline.value_or(
      std::min<double>(scale.baseline, UsualRange(blurred, known, 0.01).least));
  result.gain = gain;
  result.baseline = baseline;
  Transform(values, [&](float value) {
    return static_cast<float>(std::clamp((value - baseline) / gain, 0.0, 1e15));
  });
  // Read noise can put the baseline below 0. The counts between the two are no light.
  const double floor = result.has_prior ? baseline : std::max(0.0, baseline);
  if (result.has_prior) {
    GIBBS_ASSIGN_OR_RETURN(static_cast<RestorationResult&>(result),
                           SolveWithPrior(blur, std::move(values), known, gain, level.detail,
                                          options, method, control));
  } else {
    static_cast<RestorationResult&>(result) = SolveWithoutPrior(
        {.blur = *blur,
         .counts = values,
         .known = known,
         .background = static_cast<float>(std::min((floor - baseline) / gain, 1e15)),
         .gain = gain},
        options.restoration, control);
  }
  Transform(result.image,
            [floor](float value) { return std::max(0.0F, value + static_cast<float>(floor)); });
  return result;
}

double DeconvolveBytes(Extent extent, Extent psf, const DeconvolveOptions& options, Method method) {
  const Space scene{tomography::SceneExtent(extent, psf)};
  const Space observed{extent};
  const double data =
      tomography::VolumeBlurBytes(extent, psf) + Image::Bytes(psf, 1) + 3 * observed.Bytes();
  return HasPrior(options)
             ? restoration::RestoreBytes({scene, observed, data}, options.restoration, method)
             : data + 5 * scene.Bytes();
}

}  // namespace gibbs
