#include "engine/restoration/jpeg/decoding.h"

#include <cmath>
#include <numeric>

#include "engine/restoration/blocks/frame_prior.h"
#include "engine/restoration/jpeg/chroma.h"
#include "engine/restoration/jpeg/colour.h"
#include "engine/restoration/jpeg/jpeg_fidelity.h"
#include "engine/restoration/jpeg/learnt_decoding.h"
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
// Below this sigma, as from quality 90, little but grain is lost, which no network can predict.
constexpr double kFineSigma = 3.7;
// Of the patch groups' result, beside the network's.
constexpr double kGroupsShare = 0.3;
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

Descent CleanLearnt(const QuantizedBlocks& blocks, double strength, Effort effort, Image& plane) {
  Image groups = effort == Effort::kBest ? plane.Clone() : Image();
  const Descent energy =
      ImproveComponent(blocks, strength, {.count = LearntViews(LearntShrinkage(effort))}, plane);
  if (groups.empty()) return energy;
  Clean(blocks, strength * ImpliedSigma(blocks, false), false, Prior::kNonlocal, effort, groups);
  BlendInto(groups, {kGroupsShare, 1 - kGroupsShare}, plane);
  return energy;
}

// Adds components to `planes` until it has `count`. `improve(blocks, chroma, plane)` may change
// each before it is enlarged.
template <class Improve>
void Decode(const JpegContent& content, size_t count, Improve improve, std::vector<Image>& planes) {
  while (planes.size() < count) {
    const auto& [blocks, subsampling] = content.components[planes.size()];
    Image plane(blocks.pixels(), 1);
    MoveTowardsLevels(blocks, {.reach = 0}, plane);
    improve(blocks, content.luma_and_chroma && !planes.empty() && planes.size() < 3, plane);
    if (subsampling.across * subsampling.down > 1) {
      const Image none;
      plane = EnlargeChroma(plane, subsampling, planes.empty() ? none : planes[0], content.extent);
    }
    planes.push_back(std::move(plane));
  }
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
  std::vector<Image> planes;
  Decode(
      content, content.components.size(), [](const auto&... /*component*/) {}, planes);
  return planes;
}

DecodedJpeg DecodeByShrinkage(const JpegContent& content, double strength, Prior prior,
                              Effort effort, RunControl& control) {
  DecodedJpeg result;
  result.sigma = strength * ImpliedSigma(content.components[0].blocks, false);
  result.lambda = kLambdaPerSigma * *result.sigma;
  Descent energy;
  const bool fine = ImpliedSigma(content.components[0].blocks, false) < kFineSigma;
  const Prior in_blocks =
      prior == Prior::kLearnt && effort == Effort::kBest ? Prior::kNonlocal : prior;
  const auto improve = [&](const QuantizedBlocks& blocks, bool chroma, Image& plane) {
    const double sigma = strength * ImpliedSigma(blocks, chroma);
    const bool done = sigma <= 1e-3 || control.Attempt([&] {
      energy.Add(prior == Prior::kLearnt && !fine
                     ? CleanLearnt(blocks, strength, effort, plane)
                     : Clean(blocks, sigma, chroma, in_blocks, effort, plane));
    });
    if (done) return;
    result.summary.stop_reason = *control.Interruption();
    MoveTowardsLevels(blocks, {.reach = 0}, plane);
  };
  Decode(content, 1, improve, result.planes);
  // With fine steps, the network's only gain is in enlarging.
  const bool learnt_chroma =
      prior == Prior::kLearnt && strength > 0 && HasUsualChroma(content) &&
      (!fine ||
       content.components[1].subsampling.across * content.components[1].subsampling.down > 1);
  if (learnt_chroma && !control.Attempt([&] {
        energy.Add(ImproveChroma(content, strength, {.count = LearntViews(LearntShrinkage(effort))},
                                 result.planes));
      }))
    result.planes.resize(1);
  Decode(content, content.components.size(), improve, result.planes);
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
