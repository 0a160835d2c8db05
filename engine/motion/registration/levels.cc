#include "engine/motion/registration/levels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "engine/core/arithmetic.h"
#include "engine/core/tiles.h"
#include "engine/motion/pyramid.h"

namespace gibbs::motion {
namespace {

constexpr int kLeastImageSide = 20;
constexpr int kLeastVolumeSide = 12;

// Smoothed along one axis by binomial weights, and with every `step`-th sample kept.
Image Reduced(const Image& volume, int axis, int step) {
  static constexpr std::array kNarrow = {0.25F, 0.5F, 0.25F};
  static constexpr std::array kWide = {0.0625F, 0.25F, 0.375F, 0.25F, 0.0625F};
  const auto taps = step == 1 ? std::span<const float>(kNarrow) : std::span<const float>(kWide);
  const Extent from = volume.extent();
  std::array sizes = {from.width, from.height, from.depth};
  const int size = std::exchange(sizes[axis], DivideRoundingUp(sizes[axis], step));
  Image result({sizes[0], sizes[1], sizes[2]}, 1);
  const int reach = static_cast<int>(taps.size()) / 2;
  ForEachRow(result.extent(), 2, [&](int row) {
    float* to = result.Row(row);
    if (axis > 0) {
      for (int offset = -reach; const float tap : taps) {
        std::array at = {0, row % sizes[1], row / sizes[1]};
        at[axis] = std::clamp(step * at[axis] + offset++, 0, size - 1);
        BlendRow(volume.Row(at[2] * from.height + at[1]), {tap, 1}, sizes[0], to);
      }
      return;
    }
    std::vector<float> line(size + 2 * reach, volume.Row(row)[0]);
    std::fill(std::copy_n(volume.Row(row), size, line.begin() + reach), line.end(),
              volume.Row(row)[size - 1]);
    std::vector<float> smooth(size);
    for (int offset = 0; const float tap : taps) {
      for (int x = 0; x < size; ++x) smooth[x] += tap * line[x + offset];
      ++offset;
    }
    for (ptrdiff_t x = 0; x < sizes[0]; ++x) to[x] = smooth[step * x];
  });
  return result;
}

Scan Finest(const Subject& subject) {
  Scan scan{StandardGrey(subject.image)};
  if (Dimensions(scan.grey.extent()) == 2) {
    scan.grey = GaussianSmoothed(scan.grey, 0.7);
  } else {
    for (const int axis : {0, 1, 2}) scan.grey = Reduced(scan.grey, axis, 1);
  }
  if (subject.known.empty()) return scan;
  scan.known = Image(scan.grey.extent(), 1);
  BlendChannel(subject.known, 0, {}, scan.known, 0);
  Transform(scan.known, [](float value) { return value > 0 ? 1.0F : 0.0F; });
  return scan;
}

// With voxels of about this size, as far as enough of them remain.
Scan Coarser(const Scan& scan, const VoxelMap& to_world, double voxel) {
  const Extent extent = scan.grey.extent();
  if (Dimensions(extent) == 2)
    return {Halved(scan.grey), scan.known.empty() ? Image() : Halved(scan.known),
            scan.scale.cwiseProduct(Eigen::Vector3d(2, 2, 1))};
  Scan coarser{.scale = scan.scale};
  for (const int axis : {2, 1, 0}) {
    while (coarser.scale[axis] * VoxelSize(to_world)[axis] * std::sqrt(2) <= voxel &&
           Sides(extent)[axis] * scan.scale[axis] / coarser.scale[axis] >= 2 * kLeastVolumeSide) {
      coarser.grey = Reduced(coarser.grey.empty() ? scan.grey : coarser.grey, axis, 2);
      if (!scan.known.empty())
        coarser.known = Reduced(coarser.known.empty() ? scan.known : coarser.known, axis, 2);
      coarser.scale[axis] *= 2;
    }
  }
  if (!coarser.grey.empty()) return coarser;
  return {scan.grey.Clone(), scan.known.empty() ? Image() : scan.known.Clone(), scan.scale};
}

}  // namespace

Image Level::Overlay(const Resampler& source, Resampler::Move move, Image& domain) const {
  constexpr float kKnown = 0.95F;
  constexpr float kMargin = 1;  // The map may then change a little.
  const Extent extent = fixed.grey.extent();
  Image warped = source.Sample(extent, move, &domain, kMargin);
  const auto restrict_to = [&](const Image& known) {
    ForEachRow(extent, 1, [&](int row) {
      std::transform(known.Row(row), known.Row(row) + extent.width, domain.Row(row),
                     domain.Row(row),
                     [](float share, float inside) { return share >= kKnown ? inside : 0; });
    });
  };
  if (!fixed.known.empty()) restrict_to(fixed.known);
  if (!moving.known.empty()) restrict_to(Resampler(moving.known, true).Sample(extent, move));
  return warped;
}

std::vector<Level> RegistrationLevels(const Subject& fixed, const Subject& moving) {
  std::vector<Level> levels(1);
  ParallelFor(2, [&](int index) {
    (index == 0 ? levels[0].fixed : levels[0].moving) = Finest(index == 0 ? fixed : moving);
  });
  const Extent extent = fixed.image.extent();
  double voxel = VoxelSize(fixed.to_world).minCoeff();
  int count = std::min(PyramidLevels(extent, kLeastImageSide),
                       PyramidLevels(moving.image.extent(), kLeastImageSide));
  if (Dimensions(extent) == 3) {
    // Until the longest side has about twice the least number of voxels.
    const double longest = Sides(extent).cwiseProduct(VoxelSize(fixed.to_world)).maxCoeff();
    count =
        1 + static_cast<int>(std::max(0.0, std::log2(longest / voxel / (2 * kLeastVolumeSide))));
  }
  while (std::ssize(levels) < count) {
    voxel *= 2;
    Level next{Coarser(levels.back().fixed, fixed.to_world, voxel),
               Coarser(levels.back().moving, moving.to_world, voxel)};
    if (next.fixed.scale == levels.back().fixed.scale) break;
    levels.push_back(std::move(next));
  }
  return levels;
}

}  // namespace gibbs::motion
