#include "engine/restoration/direct_denoise.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include <opencv2/imgproc.hpp>

#include "engine/core/opencv_view.h"
#include "engine/restoration/blocks/components.h"
#include "engine/restoration/blocks/frame_prior.h"
#include "engine/restoration/learnt/learnt_prior.h"
#include "engine/restoration/noise/bias.h"
#include "engine/restoration/noise/noise_level.h"
#include "engine/restoration/noise/noise_profile.h"
#include "engine/restoration/noise/processed_noise.h"
#include "engine/restoration/noise/spectrum_fit.h"
#include "engine/restoration/restore.h"
#include "engine/restoration/subsampling.h"
#include "engine/variational/solvers/rof.h"

namespace gibbs::restoration {
namespace {

// A spectrum, or a variance that spans at least this ratio, is known only roughly for each block,
// and calls for a larger lambda. Fitted on the even half of a set of fluorescence images.
constexpr float kWideVarianceRatio = 3.5F;
constexpr double kRoughModelLambdaGain = 1.25;
// An estimate of the noise includes some of the scene's grain. Fitted on the even half of Set12.
constexpr double kLearntNoiseShare = 0.98;

bool IsRough(const NoiseProfile& profile) {
  if (profile.processed) return false;
  if (!IsWhite(profile.spectra[0][0])) return true;
  if (profile.gain.knots.empty()) return false;
  const auto [least, greatest] =
      std::ranges::minmax(profile.gain.knots, {}, &VarianceCurve::Knot::variance);
  return greatest.variance >= kWideVarianceRatio * least.variance;
}

double LambdaGain(const NoiseProfile& profile) {
  return profile.processed ? kProcessedLambdaGain : IsRough(profile) ? kRoughModelLambdaGain : 1;
}

// The networks beat the block priors only if they are told the noise to a few percent. That fails
// with a rough model, and with noise so faint that the scene's own grain adds to its estimate.
bool SuitsNetworks(const NoiseProfile& profile, const Image& noisy) {
  constexpr double kLeastNoisePerDetail = 0.2;  // Fitted on the even half of Set12.
  return profile.processed ||
         (!IsRough(profile) && profile.sigma > kLeastNoisePerDetail * EstimateNoise(noisy).detail);
}

void Smooth(Image& plane) {
  cv::Mat values = AsMat(plane);
  cv::GaussianBlur(values, values, {3, 3}, 0, 0, cv::BORDER_REFLECT);
}

// The curve's value for the brightness around each pixel.
Image GainMap(const VarianceCurve& curve, const Image& brightness) {
  constexpr int kReduction = 4;
  constexpr float kGreatestGain = 1e4F;
  Image small = Subsample(brightness, kReduction);
  Smooth(small);
  Transform(small, [&](float level) { return std::min(curve.At(level), kGreatestGain); });
  Image gains(brightness.extent(), 1);
  AddEnlarged(small, {kReduction, kReduction}, gains);
  return gains;
}

// ShrinkPlane() at each scale that has a spectrum.
Descent ShrinkScales(const Image& noisy, std::span<const Spectrum> spectra, Image gains,
                     double lambda, Shrinkage shrinkage, Image& change) {
  const BlockNoise noise{spectra[0], std::move(gains)};
  Descent energy = ShrinkPlane(noisy, noise, lambda, shrinkage, change);
  if (spectra.size() == 1) return energy;
  Image coarse;
  energy.Add(ShrinkScales(Subsample(noisy, 2), spectra.subspan(1),
                          noise.gains.empty() ? Image() : Subsample(noise.gains, 2), lambda,
                          Shrinkage::kQuick, coarse),
             4);
  BlendInto(Subsample(change, 2), kSubtract, coarse);
  Smooth(coarse);
  AddEnlarged(coarse, {2, 2}, change);
  return energy;
}

// Each component is solved in units of its own noise, to which this scales its spectra.
std::vector<ComponentNoise> InOwnUnits(double sigma, double least,
                                       std::vector<std::vector<Spectrum>>& components) {
  std::vector<ComponentNoise> noise;
  for (std::vector<Spectrum>& scales : components) {
    const float variance = std::max(1e-30F, TotalOf(scales[0]));
    for (Spectrum& spectrum : scales) {
      for (float& own : spectrum) own /= variance;
    }
    if (IsWhite(scales[0])) scales[0] = kWhite;
    noise.push_back({std::max(least, sigma * std::sqrt(variance)), scales[0]});
  }
  return noise;
}

Shrinkage ChooseShrinkage(const NoiseProfile& profile, int frequency, Prior prior, Effort effort) {
  if (prior == Prior::kNonlocal) return Shrinkage::kNonlocal;
  if (prior == Prior::kLearnt) return LearntShrinkage(effort);
  // The repeats of smoothed noise are too much alike to be worth their time.
  if (profile.processed && effort == Effort::kDefault)
    return frequency == 0 ? Shrinkage::kBroad : Shrinkage::kQuick;
  return DctShrinkage(effort);
}

}  // namespace

RestorationResult DenoiseInBlocks(const Image& noisy, float magnitude,
                                  const DenoiseOptions& denoising, Prior& prior,
                                  RunControl& control) {
  const RestorationOptions& options = denoising.restoration;
  NoiseProfile profile = NoiseProfile::Of(noisy);
  // Rician noise is steady but in the background, which may as well be smoothed more.
  if (denoising.noise.kind == Noise::kRician)
    profile = {.sigma = profile.sigma, .spectra = std::move(profile.spectra)};
  if (options.sigma) profile.SetSigma(*options.sigma);
  if (prior == Prior::kLearnt && !options.prior && !SuitsNetworks(profile, noisy))
    prior = options.effort == Effort::kBest ? Prior::kNonlocal : Prior::kDct;
  const double sigma = denoising.strength * profile.sigma;
  const double usual = kLambdaPerSigma * LambdaGain(profile);
  RestorationResult result{.image = noisy.Clone(),
                           .sigma = profile.sigma,
                           .lambda = options.lambda.value_or(usual * sigma)};
  const int slab = SlabSlices(options.spacing);
  const double share = 1.0 / SlabLayouts(noisy.extent(), slab);
  const double negligible = std::max(1e-6 * magnitude, 1e-30);
  const std::vector<ComponentNoise> noise = InOwnUnits(sigma, negligible, profile.spectra);
  const auto gains_of = [&](const Component& component) {
    return profile.gain.knots.empty() ? Image() : GainMap(profile.gain, component.Mean(noisy));
  };
  const Image flat_gains = prior == Prior::kLearnt ? gains_of({}) : Image();
  LearntChanges learnt(noisy, noise, flat_gains,
                       kLearntNoiseShare * result.lambda / (usual * sigma),
                       {.count = LearntViews(LearntShrinkage(options.effort))});
  Descent energy;
  for (int frequency = 0; frequency < noisy.channels() && result.lambda != 0 && sigma > negligible;
       ++frequency) {
    const double unit = noise[frequency].unit;
    if (unit <= negligible && prior != Prior::kLearnt) continue;
    Shrinkage shrinkage = ChooseShrinkage(profile, frequency, prior, options.effort);
    for (const Component& component : ComponentsOf(noisy.extent(), slab, frequency)) {
      const Image plane = component.Extract(noisy, 1 / unit);
      Image change;
      const auto shrink = [&] {
        change = IsLearnt(shrinkage) ? learnt.Next(plane) : Image();
        energy.Add(ShrinkScales(plane, profile.spectra[frequency], gains_of(component),
                                result.lambda / sigma, shrinkage, change),
                   share * unit * unit);
      };
      // An interrupted job still cleans every component, the quick way, so that colours stay true.
      if (!control.Attempt(shrink)) {
        result.summary.stop_reason = *control.Interruption();
        shrinkage = Shrinkage::kQuick;
        shrink();
      }
      component.Add(change, share * unit, result.image);
    }
  }
  if (profile.clipped && result.lambda != 0 && sigma > negligible)
    RemoveClippingBias(*profile.clipped, std::min(sigma, profile.sigma), result.image);
  energy.Report(
      control, [&] { return Thumbnail(noisy, std::identity()); },
      [&] { return Thumbnail(result.image, std::identity()); });
  result.summary.measurement = energy.end;
  return result;
}

RestorationResult DenoiseByTv(const Image& noisy, float magnitude, const DenoiseOptions& denoising,
                              Prior prior, RunControl& control) {
  const RestorationOptions& options = denoising.restoration;
  const bool by_axis = prior == Prior::kAnisotropicTv || options.anisotropic;
  RestorationResult result{.sigma = options.sigma, .lambda = options.lambda.value_or(0)};
  if (!options.lambda) {
    NoiseLevel level = EstimateNoise(noisy);
    result.sigma = options.sigma ? *options.sigma : NoiseProfile::Of(noisy).WhiteEquivalent();
    level.sigma = denoising.strength * *result.sigma;
    result.lambda = level.TvWeight() * JointGain(noisy.channels(), by_axis);
  }
  // So small a weight moves no pixel by as much as single precision resolves.
  if (result.lambda <= std::max(1e-12 * magnitude, 1 / kMaxIntensity)) {
    RestorationResult same = Unchanged(noisy, options, control);
    same.sigma = result.sigma;
    return same;
  }
  variational::PrimalDualTv solver(
      noisy, by_axis ? variational::TvNorm::kAnisotropic : variational::TvNorm::kIsotropic,
      result.lambda);
  const StopRule rule{
      .max_iterations = options.max_iterations.value_or(10000),
      .gap_tolerance = options.tolerance.value_or(ByEffort(options.effort, 1e-2, 1e-3, 1e-5)),
      .measure_interval = options.effort == Effort::kFast ? 8 : 16,
      .extrapolate_gap = true};
  result.summary = Drive(solver, rule, "primal-dual", control);
  result.image = std::move(solver).TakeSolution();
  return result;
}

}  // namespace gibbs::restoration
