#include "engine/motion/patch_descriptors.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/motion/patch_descriptors.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"
#include "engine/motion/slopes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {

// Writes whole vectors of pixels.
void DescribeRow(const Image& grey, int row, uint8_t* to) {
  constexpr int kDirections = PatchDescriptors::kDirections;
  constexpr hn::RebindToSigned<FloatTag> kInts;
  constexpr float kFaint = 8;  // Sums of slopes below this are taken for noise.
  const int width = grey.width();
  // The rises are smoothed by (1, 2, 1), down and then across.
  Image sums({width, 1}, kDirections);
  for (int x = 0; x < width; x += kFloatLanes) {
    std::array<Floats, kDirections> rises;
    rises.fill(Splat(0));
    for (const int dy : {-1, 0, 0, 1}) {
      const Field slope = CentralSlope(grey, std::clamp(row + dy, 0, grey.rows() - 1), 0, x);
      const std::array along = {slope.x, slope.y, (slope.x + slope.y) * Splat(0.7071F),
                                (slope.x - slope.y) * Splat(0.7071F)};
      for (size_t axis = 0; axis < along.size(); ++axis) {
        rises[2 * axis] = rises[2 * axis] + hn::Max(along[axis], Splat(0));
        rises[2 * axis + 1] = rises[2 * axis + 1] - hn::Min(along[axis], Splat(0));
      }
    }
    for (int direction = 0; direction < kDirections; ++direction)
      Store(ZeroFrom(width, x, rises[direction]), sums.Row(0, direction) + x);
  }
  for (int x = 0; x < width; x += kFloatLanes) {
    std::array<Floats, kDirections> rises;
    Floats square = Splat(kFaint * kFaint);
    for (int direction = 0; direction < kDirections; ++direction) {
      const float* sum = sums.Row(0, direction) + x;
      rises[direction] = hn::MulAdd(Load(sum), Splat(2), Load(sum - 1) + Load(sum + 1));
      square = hn::MulAdd(rises[direction], rises[direction], square);
    }
    const Floats scale = Splat(255) / hn::Sqrt(square);
    const auto four = [&](int first) HWY_ATTR {
      auto word = hn::Zero(kInts);
      for (int direction = first; direction < first + 4; ++direction)
        word = hn::Or(hn::ShiftLeft<8>(word), hn::ConvertTo(kInts, rises[direction] * scale));
      return word;
    };
    hn::StoreInterleaved2(four(0), four(4), kInts,
                          reinterpret_cast<int32_t*>(to + ptrdiff_t{kDirections} * x));
  }
}

}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::motion {

HWY_EXPORT(DescribeRow);

PatchDescriptors::PatchDescriptors(const Image& grey) : extent_(grey.extent()) {
  constexpr int kLeft = kRowBytes / 2;
  constexpr int kAbove = (kRows - 1) * kRowStep / 2;
  const int length = kDirections * extent_.width;
  bytes_ = {{kLeft + length + 2 * static_cast<int>(kVectorBytes),
             extent_.height + (kRows - 1) * kRowStep},
            1};
  ForEachRow(bytes_.extent(), 1, [&](int row) {
    uint8_t* line = bytes_.Row(row) + kLeft;
    HWY_DYNAMIC_DISPATCH(DescribeRow)(grey, std::clamp(row - kAbove, 0, extent_.height - 1), line);
    for (int at = 0; at < kLeft; ++at) {
      line[at - kLeft] = line[at % kDirections];
      line[length + at] = line[length + at - kDirections];
    }
  });
}

}  // namespace gibbs::motion
#endif
