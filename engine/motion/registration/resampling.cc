#include "engine/motion/registration/resampling.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/core/arithmetic.h"
#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/motion/registration/resampling.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

// Within [0, size - 1], even if it is NaN.
HWY_INLINE Floats Clamped(const Image& positions, int axis, int x, int size) {
  const Floats given = Load(positions.Row(0, axis) + x);
  return hn::Min(hn::IfThenElseZero(given > Splat(0), given), Splat(static_cast<float>(size - 1)));
}

}  // namespace

void FillPositions(Extent extent, int row, Image& positions) {
  const int slice = row / extent.height;
  for (int x = 0; x < extent.width; x += kFloatLanes) {
    Store(Columns(x), positions.Row(0, 0) + x);
    Store(Splat(static_cast<float>(row % extent.height)), positions.Row(0, 1) + x);
    Store(Splat(static_cast<float>(slice)), positions.Row(0, 2) + x);
  }
}

void MapRowOfPositions(const VoxelMap& map, Image& positions) {
  const Eigen::Matrix4f m = map.cast<float>();
  for (int x = 0; x < positions.width(); x += kFloatLanes) {
    const std::array from = {Load(positions.Row(0, 0) + x), Load(positions.Row(0, 1) + x),
                             Load(positions.Row(0, 2) + x)};
    const auto part = [&](int row) HWY_ATTR {
      return hn::MulAdd(Splat(m(row, 0)), from[0],
                        hn::MulAdd(Splat(m(row, 1)), from[1],
                                   hn::MulAdd(Splat(m(row, 2)), from[2], Splat(m(row, 3)))));
    };
    const Floats scale = Splat(1) / hn::Max(part(3), Splat(1e-9F));
    for (int axis = 0; axis < 3; ++axis) Store(part(axis) * scale, positions.Row(0, axis) + x);
  }
}

// The source has fewer than 2^31 elements.
void GatherRow(const Image& source, bool nearest, const Image& positions, int row, Image& to) {
  constexpr hn::RebindToSigned<FloatTag> kInts;
  const Extent extent = source.extent();
  const std::array sizes = {extent.width, extent.height, extent.depth};
  const int pitch = static_cast<int>(source.stride()) * source.channels();
  const std::array strides = {1, pitch, pitch * extent.height};
  for (int x = 0; x < to.width(); x += kFloatLanes) {
    auto corner = hn::Zero(kInts);
    std::array<decltype(corner), 3> steps;
    std::array<Floats, 3> fractions;
    for (int axis = 0; axis < 3; ++axis) {
      const Floats position = Clamped(positions, axis, x, sizes[axis]);
      const auto whole = hn::ConvertTo(kInts, position + Splat(nearest ? 0.5F : 0));
      fractions[axis] = position - hn::ConvertTo(kFloats, whole);
      corner = corner + whole * hn::Set(kInts, strides[axis]);
      steps[axis] = hn::IfThenElseZero(whole < hn::Set(kInts, sizes[axis] - 1),
                                       hn::Set(kInts, strides[axis]));
    }
    for (int channel = 0; channel < source.channels(); ++channel) {
      const auto at = [&](auto index) HWY_ATTR {
        return hn::GatherIndex(kFloats, source.Row(0, channel), index);
      };
      const auto between = [&](int axis, Floats a, Floats b)
                               HWY_ATTR { return hn::MulAdd(fractions[axis], b - a, a); };
      const auto line = [&](auto index)
                            HWY_ATTR { return between(0, at(index), at(index + steps[0])); };
      const auto slice = [&](auto index)
                             HWY_ATTR { return between(1, line(index), line(index + steps[1])); };
      const Floats value =
          nearest ? at(corner) : between(2, slice(corner), slice(corner + steps[2]));
      Store(ZeroFrom(to.width(), x, value), to.Row(row, channel) + x);
    }
  }
}

void MarkWithin(Extent extent, float margin, const Image& positions, float* inside) {
  const std::array sizes = {extent.width, extent.height, extent.depth};
  for (int x = 0; x < positions.width(); x += kFloatLanes) {
    Floats within = Splat(1);
    for (int axis = 0; axis < Dimensions(extent); ++axis) {
      const Floats position = Load(positions.Row(0, axis) + x);
      const Floats depth = hn::Min(position, Splat(static_cast<float>(sizes[axis] - 1)) - position);
      within = hn::IfThenElseZero(depth >= Splat(margin), within);
    }
    Store(ZeroFrom(positions.width(), x, within), inside + x);
  }
}

}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::motion {
namespace {

HWY_EXPORT(FillPositions);
HWY_EXPORT(MapRowOfPositions);
HWY_EXPORT(GatherRow);
HWY_EXPORT(MarkWithin);

constexpr std::array kImageAxes = {0, 1, 3};

// Calls `use(row, positions)` with each row's moved positions, in parallel.
template <class Use>
void ForEachMovedRow(Extent extent, Resampler::Move move, Use use) {
  const int block = RowsPerBlock(extent, 4);
  ParallelFor(DivideRoundingUp(extent.rows(), block), [&](int index) {
    Image positions({extent.width, 1}, 3);
    for (int row = index * block; row < std::min(extent.rows(), (index + 1) * block); ++row) {
      RowPositions(extent, row, positions);
      move(row, positions);
      use(row, positions);
    }
  });
}

}  // namespace

VoxelMap AsVoxelMap(const Homography& map) {
  VoxelMap voxels = VoxelMap::Identity();
  voxels(kImageAxes, kImageAxes) = map;
  return voxels;
}

Homography AsHomography(const VoxelMap& map) { return map(kImageAxes, kImageAxes); }

void RowPositions(Extent extent, int row, Image& positions) {
  HWY_DYNAMIC_DISPATCH(FillPositions)(extent, row, positions);
}

void MapPositions(const VoxelMap& map, Image& positions) {
  HWY_DYNAMIC_DISPATCH(MapRowOfPositions)(map, positions);
}

Resampler::Resampler(const Image& source, bool nearest) : source_(source), nearest_(nearest) {
  if (!nearest && source.extent().depth == 1) cubic_.emplace(source);
}

Image Resampler::Sample(Extent extent, Move move, Image* inside, float margin) const {
  Image result(extent, source_.channels());
  if (inside != nullptr) *inside = Image(extent, 1);
  ForEachMovedRow(extent, move, [&](int row, const Image& positions) {
    cubic_ ? cubic_->SampleRow(positions.Row(0, 0), positions.Row(0, 1), result, row)
           : HWY_DYNAMIC_DISPATCH(GatherRow)(source_, nearest_, positions, row, result);
    if (inside == nullptr) return;
    HWY_DYNAMIC_DISPATCH(MarkWithin)(source_.extent(), margin, positions, inside->Row(row));
  });
  return result;
}

Image Resampler::Warp(const Image& flow, Image* inside) const {
  return Sample(
      flow.extent(),
      [&](int row, Image& positions) {
        for (int axis = 0; axis < flow.channels(); ++axis)
          BlendRow(flow.Row(row, axis), kAdd, flow.width(), positions.Row(0, axis));
      },
      inside);
}

Image Displacements(Extent extent, Resampler::Move move) {
  Image flow(extent, Dimensions(extent));
  ForEachMovedRow(extent, move, [&](int row, Image& positions) {
    for (int axis = 0; axis < flow.channels(); ++axis)
      std::copy_n(positions.Row(0, axis), extent.width, flow.Row(row, axis));
    RowPositions(extent, row, positions);
    for (int axis = 0; axis < flow.channels(); ++axis)
      BlendRow(positions.Row(0, axis), kSubtract, extent.width, flow.Row(row, axis));
  });
  return flow;
}

}  // namespace gibbs::motion
#endif
