#include "engine/restoration/blocks/frame_prior.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/core/arithmetic.h"
#include "engine/restoration/blocks/components.h"
#include "engine/restoration/blocks/dct_frame.h"
#include "engine/restoration/blocks/nonlocal.h"
#include "engine/restoration/blocks/patch_groups.h"
#include "engine/restoration/learnt/learnt_prior.h"

namespace gibbs::restoration {
namespace {

// In deviations of the noise; fitted for least error on photographs under white noise.
constexpr float kRoughThreshold = 2.25F;
constexpr float kQuickThreshold = 2.8F;
constexpr float kBroadThreshold = 2.3F;
constexpr float kRefinedThreshold = 2.5F;
// How far repeats are sought, in pixels.
constexpr int kStandardRadius = 6;
constexpr int kWideRadius = 10;
// Patch groups with the network as their pilot: their weight's factor, and their share of the
// result. Fitted on the even half of Set12.
constexpr float kGuidedGroupsGain = 1.25F;
constexpr double kGroupsShare = 0.45;

Image MakePilot(const Image& noisy, const BlockNoise& noise, Shrinkage shrinkage) {
  if (shrinkage == Shrinkage::kQuick)
    return ThresholdInFrame(noisy, 8, kQuickThreshold, {.step = 2}, noise);
  if (shrinkage == Shrinkage::kBroad)
    return ThresholdInFrame(noisy, 16, kBroadThreshold, {.step = 4}, noise);
  const bool wide = shrinkage == Shrinkage::kWide;
  return RefineByRepeats(
      noisy, ThresholdInFrame(noisy, 16, kRefinedThreshold, {.step = wide ? 1 : 3}, noise),
      noise.gains, wide ? kWideRadius : kStandardRadius);
}

// Calls `use(component, plane, spectrum)` with each component in units of sigma.
template <class Use>
void ForEachComponent(const BlockPrior& prior, const Image& image, Use use) {
  for (int frequency = 0; frequency < image.channels(); ++frequency) {
    for (const Component& component :
         ComponentsOf(image.extent(), SlabSlices(prior.spacing), frequency))
      use(component, component.Extract(image, 1 / prior.sigma),
          prior.spectra.empty() ? kWhite : prior.spectra[frequency]);
  }
}

}  // namespace

Descent ShrinkPlane(const Image& noisy, const BlockNoise& noise, double lambda, Shrinkage shrinkage,
                    Image& change, int turn) {
  if (shrinkage == Shrinkage::kRough) {
    change = ThresholdInFrame(noisy, 8, kRoughThreshold, {.step = 4, .shift = turn}, noise);
    BlendInto(noisy, kSubtract, change);
    return {};
  }
  const auto weight = static_cast<float>(std::pow(std::clamp(lambda, 1e-10, 1e10), 2));
  if (shrinkage == Shrinkage::kLearntAndNonlocal) {
    Image groups = noisy.Clone();
    BlendInto(change, kAdd, groups);
    ShrinkPatchGroups(noisy, noise, kGuidedGroupsGain * weight, groups, 1);
    BlendInto(noisy, kSubtract, groups);
    BlendInto(groups, {kGroupsShare, 1 - kGroupsShare}, change);
  }
  if (IsLearnt(shrinkage)) return LearntDescent(change);
  Descent energy =
      ReweightInFrame(noisy, MakePilot(noisy, noise, shrinkage), weight,
                      {.step = shrinkage <= Shrinkage::kBroad ? 2 : 1, .shift = 1}, change, noise);
  if (shrinkage == Shrinkage::kNonlocal)
    energy = ShrinkPatchGroups(noisy, noise, weight, change, 2);
  BlendInto(noisy, kSubtract, change);
  if (shrinkage == Shrinkage::kNonlocal) return energy;
  const double data = Dot(change, change) / 2;
  energy.end = {data, energy.end.energy() - data};
  return energy;
}

Descent ShrinkNoise(const BlockPrior& prior, Image& image) {
  // Components are orthogonal, so changing one leaves the others; a volume's layouts are not.
  const int layouts = SlabLayouts(image.extent(), SlabSlices(prior.spacing));
  const Image copy = layouts > 1 ? image.Clone() : Image();
  const Image no_gains;
  std::optional<LearntChanges> learnt;
  if (IsLearnt(prior.shrinkage)) {
    std::vector<ComponentNoise> noise(image.channels(), {prior.sigma});
    for (size_t at = 0; at < prior.spectra.size(); ++at) noise[at].spectrum = prior.spectra[at];
    learnt.emplace(image, std::move(noise), no_gains, 1,
                   Views{prior.turn, LearntViews(prior.shrinkage)});
  }
  Descent energy;
  ForEachComponent(prior, layouts > 1 ? copy : image,
                   [&](const Component& component, const Image& plane, const Spectrum& spectrum) {
                     Image change = learnt ? learnt->Next(plane) : Image();
                     energy.Add(ShrinkPlane(plane, {spectrum}, kLambdaPerSigma, prior.shrinkage,
                                            change, prior.turn),
                                prior.sigma * prior.sigma / layouts);
                     component.Add(change, prior.sigma / layouts, image);
                   });
  return energy;
}

double RoughPriorEnergy(const BlockPrior& prior, const Image& image) {
  double energy = 0;
  ForEachComponent(
      prior, image,
      [&](const Component& /*component*/, const Image& plane, const Spectrum& spectrum) {
        energy += TruncatedEnergy(plane, kRoughThreshold, spectrum);
      });
  return energy * prior.sigma * prior.sigma /
         SlabLayouts(image.extent(), SlabSlices(prior.spacing));
}

double ShrinkComponentsBytes(Extent extent, Prior prior) {
  const Extent flat{extent.width, extent.height};
  return Image::Bytes(flat, 6) + (prior == Prior::kLearnt ? LearntChanges::Bytes(flat) : 0);
}

}  // namespace gibbs::restoration
