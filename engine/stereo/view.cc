#include "engine/stereo/view.h"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/stereo/view.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::stereo::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

constexpr int kReach = 4;
constexpr int kGreyScale = 16;  // Grey levels keep four more bits.

}  // namespace

// `grey` has a margin of kReach columns.
void QuantizeRow(const Image& picture, int row, Planes<int16_t>& grey, Planes<uint8_t>& bytes) {
  const int width = picture.width();
  const std::array colours = {picture.Row(row, 0), picture.Row(row, 1 % picture.channels()),
                              picture.Row(row, 2 % picture.channels())};
  for (int channel = 0; channel < picture.channels(); ++channel) {
    uint8_t* HWY_RESTRICT to = bytes.Row(row, channel);
    const float* from = colours[channel];
    for (int x = 0; x < width; ++x)
      to[x] = static_cast<uint8_t>(std::clamp(static_cast<int>(std::rint(from[x])), 0, 255));
  }
  int16_t* HWY_RESTRICT levels = grey.Row(row) + kReach;
  for (int x = 0; x < width; ++x)
    levels[x] = static_cast<int16_t>(static_cast<int>(
        kGreyScale * (0.3F * colours[0][x] + 0.5F * colours[1][x] + 0.2F * colours[2][x])));
  std::fill_n(levels - kReach, kReach, levels[0]);
  std::fill_n(levels + width, kReach, levels[width - 1]);
}

void DescribeRow(const Planes<int16_t>& grey, int row, Planes<uint8_t>& features) {
  const int width = features.width();
  const auto line = [&](int dx, int dy) {
    return grey.Row(std::clamp(row + dy, 0, grey.rows() - 1)) + kReach + dx;
  };
  const int16_t* own = line(0, 0);
  for (int bit = 0; bit < 24; ++bit) {
    const int place = bit < 12 ? bit : bit + 1;
    const int16_t* other = line(2 * (place % 5) - kReach, place / 5 - 2);
    uint8_t* HWY_RESTRICT census = features.Row(row, StereoView::kCensus + bit / 8);
    for (int x = 0; x < width; ++x)
      census[x] = static_cast<uint8_t>(2 * census[x] + (other[x] < own[x] ? 1 : 0));
  }
  for (const int down : {0, 1}) {
    const int16_t* after = line(1 - down, down);
    const int16_t* before = line(down - 1, -down);
    uint8_t* HWY_RESTRICT slope = features.Row(row, StereoView::kAcross + down);
    for (int x = 0; x < width; ++x)
      slope[x] = static_cast<uint8_t>(std::clamp(128 + ((after[x] - before[x] + 2) >> 2), 0, 255));
  }
}

void EdgesOfRow(const Planes<uint8_t>& colours, int row, Planes<uint8_t>& edges) {
  for (int channel = 0; channel < colours.channels(); ++channel) {
    const uint8_t* own = colours.Row(row, channel);
    for (const int down : {0, 1}) {
      const uint8_t* next =
          down == 0 ? own + 1 : colours.Row(std::min(row + 1, colours.rows() - 1), channel);
      uint8_t* HWY_RESTRICT step = edges.Row(row, down);
      for (int x = 0, width = colours.width(); x < width; ++x)
        step[x] = std::max(
            step[x], static_cast<uint8_t>(std::max(own[x], next[x]) - std::min(own[x], next[x])));
    }
  }
}

}  // namespace gibbs::stereo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::stereo {

HWY_EXPORT(QuantizeRow);
HWY_EXPORT(DescribeRow);
HWY_EXPORT(EdgesOfRow);

StereoView::StereoView(const Image& picture)
    : features(picture.extent(), kFeatures), edges(picture.extent(), 2) {
  const Extent extent = picture.extent();
  Planes<uint8_t> bytes(extent, picture.channels());
  Planes<int16_t> grey({extent.width + 8, extent.height}, 1);
  ForEachRow(extent, 2, [&](int row) {
    HWY_DYNAMIC_DISPATCH(QuantizeRow)(picture, row, grey, bytes);
  });
  ForEachRow(extent, 2, [&](int row) { HWY_DYNAMIC_DISPATCH(DescribeRow)(grey, row, features); });
  Planes<uint8_t> smooth(extent, picture.channels());
  ParallelFor(picture.channels(), [&](int channel) {
    cv::medianBlur(AsMat(bytes, channel), AsMat(smooth, channel), 3);
  });
  ForEachRow(extent, 1, [&](int row) { HWY_DYNAMIC_DISPATCH(EdgesOfRow)(smooth, row, edges); });
}

}  // namespace gibbs::stereo
#endif
