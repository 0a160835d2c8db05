#include "engine/restoration/jpeg/decoding.h"

#include <cmath>
#include <numeric>

#include "engine/restoration/blocks/frame_prior.h"
#include "engine/restoration/jpeg/chroma.h"
#include "engine/restoration/jpeg/colour.h"
#include "engine/restoration/jpeg/jpeg_fidelity.h"
#include "engine/restoration/jpeg/quantized_blocks.h"
#include "engine/restoration/restore.h"
#include "engine/variational/operators/window.h"

namespace gibbs::restoration {
namespace {

// All were fitted for least error on photographs at qualities of 10 to 90.

// Sigma is a power of the mean of the nine lowest frequencies' steps, after Foi, Katkovnik and
// Egiazarian (2007); but with fine steps, no more than rounding to them would give.
constexpr double kLumaGain = 2;
constexpr double kChromaGain = 1.45;
constexpr double kStepPower = 0.58;
constexpr double kRoundingShare = 0.3;
// From this sigma on, a second pass with this share of it removes what is left of the blocks.
constexpr double kCoarseSigma = 15;
constexpr double kSecondPassShare = 0.3;
constexpr double kTvWeight = 0.2;  // Over sigma.

// Fine steps say more than the prior does, and true coefficients cluster on the inner side of their
// levels.
LevelPull FirstPull(double sigma, bool chroma) {
  return {.pull = static_cast<float>(4.5 * sigma * sigma),
          .gain = 1.5F,
          .mean_gain = 1.5F,
          .softness = chroma ? 2.0F : 3.3F,
          .centroid = std::min(0.04F, static_cast<float>(sigma))};
}
constexpr LevelPull kSecondPull{.reach = 0.37F};

// Removes noise of deviation `sigma` from a decoded component, and lets the levels have their say.
Descent Clean(const QuantizedBlocks& blocks, double sigma, bool chroma, Prior prior, Effort effort,
              Image& plane) {
  const bool coarse = sigma > kCoarseSigma && effort != Effort::kFast;
  Shrinkage shrinkage = DctShrinkage(effort);
  if (effort == Effort::kDefault && !coarse)
    shrinkage = chroma ? Shrinkage::kQuick : Shrinkage::kBroad;
  if (prior == Prior::kNonlocal) shrinkage = Shrinkage::kNonlocal;
  const Descent energy = ShrinkNoise({.sigma = sigma, .shrinkage = shrinkage}, plane);
  MoveTowardsLevels(blocks, FirstPull(sigma, chroma), plane);
  if (coarse && !chroma) {
    ShrinkNoise({.sigma = kSecondPassShare * sigma}, plane);
    MoveTowardsLevels(blocks, kSecondPull, plane);
  }
  return energy;
}

// `improve(blocks, chroma, plane)` may change each component before it is enlarged.
template <class Improve>
std::vector<Image> Decode(const JpegContent& content, Improve improve) {
  std::vector<Image> planes;
  for (const auto& [blocks, subsampling] : content.components) {
    Image plane(blocks.pixels(), 1);
    MoveTowardsLevels(blocks, {.reach = 0}, plane);
    improve(blocks, content.luma_and_chroma && !planes.empty() && planes.size() < 3, plane);
    if (subsampling.across * subsampling.down > 1) {
      const Image none;
      plane = EnlargeChroma(plane, subsampling, planes.empty() ? none : planes[0], content.extent);
    }
    planes.push_back(std::move(plane));
  }
  return planes;
}

}  // namespace

double ImpliedSigma(const QuantizedBlocks& blocks, bool chroma) {
  double low = 0;
  for (int at = 0; at < 9; ++at) low += blocks.steps[at / 3 * kBlockSide + at % 3] / 9;
  const double overall = std::reduce(blocks.steps.begin(), blocks.steps.end()) / kBlockSize;
  return std::min((chroma ? kChromaGain : kLumaGain) * std::pow(low, kStepPower),
                  kRoundingShare * overall);
}

std::vector<Image> DecodePlainly(const JpegContent& content) {
  return Decode(content, [](const auto&... /*component*/) {});
}

DecodedJpeg DecodeByShrinkage(const JpegContent& content, double strength, Prior prior,
                              Effort effort, RunControl& control) {
  DecodedJpeg result;
  result.sigma = strength * ImpliedSigma(content.components[0].blocks, false);
  result.lambda = kLambdaPerSigma * *result.sigma;
  Descent energy;
  result.planes = Decode(content, [&](const QuantizedBlocks& blocks, bool chroma, Image& plane) {
    const double sigma = strength * ImpliedSigma(blocks, chroma);
    const std::optional<StopReason> interruption = control.Interruption();
    if (interruption) result.summary.stop_reason = *interruption;
    if (sigma > 1e-3 && !interruption)
      energy.Add(Clean(blocks, sigma, chroma, prior, effort, plane));
  });
  result.summary.measurement = energy.end;
  const auto preview = [&] {
    return Thumbnail(result.planes[0], [](float value) { return kMidGrey + value; });
  };
  energy.Report(control, preview, preview);
  return result;
}

absl::StatusOr<DecodedJpeg> DecodeRegularized(const JpegContent& content, double strength,
                                              const RestorationOptions& options, Method method,
                                              RunControl& control) {
  const double sigma = ImpliedSigma(content.components[0].blocks, false);
  const auto fidelity = std::make_shared<JpegFidelity>(content, sigma);
  const Space space{fidelity->extent(), static_cast<int>(content.components.size())};
  Observation observation{.data = {variational::Identity(space), fidelity},
                          .start = space.Zeros(),
                          .view = content.extent,
                          .tv_weight = kTvWeight * strength / sigma,
                          .edge = sigma};
  for (int channel = 0; const Image& plane : DecodePlainly(content))
    BlendChannel(variational::Cut(plane, {}, space.extent), 0, {}, observation.start, channel++);
  // Enlarging leaves the subsampled components a little outside their intervals.
  fidelity->Prox(0, variational::ProxPart::kPoint, observation.start);
  DecodedJpeg result;
  GIBBS_ASSIGN_OR_RETURN(static_cast<RestorationResult&>(result),
                         SweepAndRestore(observation, strength * sigma, options, method, control));
  for (int channel = 0; channel < space.channels; ++channel)
    BlendChannel(result.image, channel, {}, result.planes.emplace_back(content.extent, 1), 0);
  result.image = {};
  return result;
}

}  // namespace gibbs::restoration
