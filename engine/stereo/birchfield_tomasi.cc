#include "engine/stereo/birchfield_tomasi.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "engine/core/parallel.h"
#include "engine/mrf/edge_weights.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/stereo/birchfield_tomasi.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::stereo::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

// For each channel of a row, the least and then the greatest of a pixel and its means with its
// neighbours.
HWY_INLINE Image Intervals(const Image& image, int row, bool whole_numbers) {
  const int width = image.width();
  Image intervals({width, 1}, 2 * image.channels());
  for (int channel = 0; channel < image.channels(); ++channel) {
    const float* own = image.Row(row, channel);
    for (int x = 0; x < width; ++x) {
      const auto mean = [&](int other) {
        return whole_numbers ? std::floor((own[x] + own[other]) / 2) : (own[x] + own[other]) / 2;
      };
      std::tie(intervals.Row(0, 2 * channel)[x], intervals.Row(0, 2 * channel + 1)[x]) =
          std::minmax({own[x], mean(std::max(x - 1, 0)), mean(std::min(x + 1, width - 1))});
    }
  }
  return intervals;
}

}  // namespace

void BirchfieldTomasiRow(const Image& left, const Image& right, DisparityRange range,
                         const ClassicCosts& costs, int row, Image& unary) {
  const int width = left.width();
  const Image left_intervals = Intervals(left, row, costs.whole_numbers);
  const Image right_intervals = Intervals(right, row, costs.whole_numbers);
  const auto limit = static_cast<float>(costs.limit);
  for (int disparity = range.least; disparity <= range.greatest; ++disparity) {
    float* to = unary.Row(row, disparity - range.least);
    const int begin = std::clamp(disparity, 0, width);
    const int end = std::clamp(width + disparity, begin, width);
    std::fill_n(to, width, limit);
    for (int x = begin; x < end; x += kFloatLanes) {
      Floats sum = Splat(0);
      for (int channel = 0; channel < left.channels(); ++channel) {
        const auto outside = [&](const float* values, const Image& intervals, int at) HWY_ATTR {
          return hn::Max(Load(values) - Load(intervals.Row(0, 2 * channel + 1) + at),
                         Load(intervals.Row(0, 2 * channel) + at) - Load(values));
        };
        const Floats cost = hn::Max(
            Splat(0), hn::Min(outside(left.Row(row, channel) + x, right_intervals, x - disparity),
                              outside(right.Row(row, channel) + x - disparity, left_intervals, x)));
        sum = sum + (costs.power == 1 ? cost : cost * cost);
      }
      std::array<float, kFloatLanes> lanes;
      Store(hn::Min(sum, Splat(limit)), lanes.data());
      end - x >= kFloatLanes ? std::copy_n(lanes.begin(), kFloatLanes, to + x)
                             : std::copy_n(lanes.begin(), end - x, to + x);
    }
  }
}

}  // namespace gibbs::stereo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::stereo {

HWY_EXPORT(BirchfieldTomasiRow);

Image BirchfieldTomasi(const Image& left, const Image& right, DisparityRange range,
                       const ClassicCosts& costs) {
  Image unary(left.extent(), range.count());
  ForEachRow(left.extent(), range.count(), [&](int row) {
    HWY_DYNAMIC_DISPATCH(BirchfieldTomasiRow)(left, right, range, costs, row, unary);
  });
  return unary;
}

Image ContrastWeights(const Image& left, const ClassicCosts& costs) {
  const double threshold = left.channels() * costs.contrast * costs.contrast;
  return mrf::EdgeWeights(
      left.extent(), Topology::kGrid4, {}, [&](const mrf::EdgeRow& edges, float* weights) {
        for (int x = edges.span.begin; x < edges.span.end; ++x) {
          double square = 0;
          for (int channel = 0; channel < left.channels(); ++channel)
            square += std::pow(double{left.Row(edges.row, channel)[x]} -
                                   left.Row(edges.span.row, channel)[x + edges.offset.dx],
                               2);
          weights[x] = square < threshold ? static_cast<float>(costs.boost) : 1;
        }
      });
}

}  // namespace gibbs::stereo
#endif
