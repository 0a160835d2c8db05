#include "engine/restoration/blocks/frame_prior.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/core/arithmetic.h"
#include "engine/restoration/blocks/components.h"
#include "engine/restoration/blocks/dct_frame.h"
#include "engine/restoration/blocks/nonlocal.h"
#include "engine/restoration/blocks/patch_groups.h"

namespace gibbs::restoration {
namespace {

// Everything here is in deviations of the noise.
Image MakePilot(const Image& noisy, Shrinkage shrinkage) {
  if (shrinkage == Shrinkage::kQuick) return ThresholdInFrame(noisy, 8, 2.8F, {2});
  if (shrinkage == Shrinkage::kBroad) return ThresholdInFrame(noisy, 16, 2.3F, {4});
  const bool wide = shrinkage == Shrinkage::kWide;
  return RefineByRepeats(noisy, ThresholdInFrame(noisy, 16, 2.5F, {wide ? 1 : 3}), wide ? 10 : 6);
}

// Leaves in `change` the minimiser less the noisy image.
Measurement ShrinkPlane(const Image& noisy, double lambda, Shrinkage shrinkage, int turn,
                        Image& change) {
  if (shrinkage == Shrinkage::kRough) {
    change = ThresholdInFrame(noisy, 8, 2.25F, {4, turn});
    BlendInto(noisy, kSubtract, change);
    return {};
  }
  const auto weight = static_cast<float>(std::pow(std::clamp(lambda, 1e-10, 1e10), 2));
  const double minimum = ReweightInFrame(noisy, MakePilot(noisy, shrinkage), weight,
                                         {shrinkage <= Shrinkage::kBroad ? 2 : 1, 1}, change);
  std::optional<Measurement> groups;
  if (shrinkage == Shrinkage::kNonlocal) groups = ShrinkPatchGroups(noisy, weight, change);
  BlendInto(noisy, kSubtract, change);
  const double data = Dot(change, change) / 2;
  return groups.value_or(Measurement{data, minimum - data});
}

}  // namespace

Measurement ShrinkComponents(const Image& noisy, int frequency, double sigma, double lambda,
                             Shrinkage shrinkage, Image& result, int turn) {
  const double share = 1.0 / SlabLayouts(noisy.extent());
  Measurement energy;
  for (const Component& component : ComponentsOf(noisy.extent(), frequency)) {
    Image plane = component.Extract(noisy);
    Scale(plane, 1 / sigma);
    Image change;
    const Measurement part = ShrinkPlane(plane, lambda / sigma, shrinkage, turn, change);
    component.Add(change, share * sigma, result);
    energy.AddEnergy(
        {share * sigma * sigma * part.data_energy, share * sigma * sigma * part.prior_energy});
  }
  return energy;
}

Measurement ShrinkNoise(double sigma, double lambda, Shrinkage shrinkage, Image& image, int turn) {
  // Components are orthogonal, so changing one leaves the others; a volume's layouts are not.
  const Image copy = SlabLayouts(image.extent()) > 1 ? image.Clone() : Image();
  Measurement energy;
  for (int frequency = 0; frequency < image.channels(); ++frequency)
    energy.AddEnergy(ShrinkComponents(copy.empty() ? image : copy, frequency, sigma, lambda,
                                      shrinkage, image, turn));
  return energy;
}

}  // namespace gibbs::restoration
