#include "engine/variational/operators/filter_bank.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "engine/core/parallel.h"
#include "engine/variational/operators/row_taps.h"

namespace gibbs::variational {
namespace {

// A tap, and the box of results to which it adds.
struct BoundedTap {
  Tap tap;
  Point begin;
  Point end;
};

using BoundedFilters = std::vector<std::vector<BoundedTap>>;

Point Moved(Point point, Point by) { return {point.x + by.x, point.y + by.y, point.z + by.z}; }

// The taps of a filter that add to the row at `at`, or all of them.
RowTaps TapsFor(const std::vector<BoundedTap>& filter, std::optional<Point> at, int channels,
                const Image& from) {
  RowTaps taps;
  taps.taps.reserve(filter.size());
  for (const auto& [tap, begin, end] : filter) {
    if (at && (at->y < begin.y || at->y >= end.y || at->z < begin.z || at->z >= end.z)) continue;
    const ptrdiff_t rows = ptrdiff_t{tap.offset.z} * from.extent().height + tap.offset.y;
    taps.Add({(rows * from.channels() + tap.band * channels) * from.stride() + tap.offset.x,
              tap.weight, begin.x, end.x});
  }
  return taps;
}

void Correlate(const BoundedFilters& filters, int channels, const Image& from, Blend blend,
               Image& to, RowRange rows, RowWork next) {
  const Extent extent = to.extent();
  // Rows away from the borders share their taps.
  Point begin;
  Point end{0, extent.height, extent.depth};
  std::vector<RowTaps> inner;
  for (const auto& filter : filters) {
    inner.push_back(TapsFor(filter, std::nullopt, channels, from));
    for (const BoundedTap& tap : filter) {
      begin = {0, std::max(begin.y, tap.begin.y), std::max(begin.z, tap.begin.z)};
      end = {0, std::min(end.y, tap.end.y), std::min(end.z, tap.end.z)};
    }
  }
  const int work = channels * static_cast<int>(filters.size() * (1 + filters[0].size() / 8));
  ForEachRowIn(rows, extent, work, [&](int row) {
    const Point at{0, row % extent.height, row / extent.height};
    const bool inside = at.y >= begin.y && at.y < end.y && at.z >= begin.z && at.z < end.z;
    for (int band = 0; band < std::ssize(filters); ++band) {
      ThrowIfCancelled();
      const RowTaps own = inside ? RowTaps() : TapsFor(filters[band], at, channels, from);
      for (int channel = 0; channel < channels; ++channel) {
        SumRowTaps(inside ? inner[band] : own,
                   from.Row(at.z * from.extent().height + at.y, channel), blend, extent.width,
                   to.Row(row, band * channels + channel));
      }
    }
    next(row);
  });
}

double LargestAbsoluteSum(const BoundedFilters& filters) {
  double largest = 0;
  for (const auto& filter : filters) {
    double sum = 0;
    for (const BoundedTap& bounded : filter) sum += std::abs(bounded.tap.weight);
    largest = std::max(largest, sum);
  }
  return largest;
}

class Bank final : public RowOperator {
 public:
  Bank(const std::vector<Filter>& filters, Extent input, int input_bands, Extent output,
       int channels)
      : RowOperator({input, input_bands * channels},
                    {output, static_cast<int>(filters.size()) * channels}),
        channels_(channels),
        forward_(filters.size()),
        backward_(input_bands) {
    for (int band = 0; band < std::ssize(filters); ++band) {
      Point begin;
      Point end{output.width, output.height, output.depth};
      for (const Tap& tap : filters[band]) {
        const auto [x, y, z] = tap.offset;
        begin = {std::max(begin.x, -x), std::max(begin.y, -y), std::max(begin.z, -z)};
        end = {std::min(end.x, input.width - x), std::min(end.y, input.height - y),
               std::min(end.z, input.depth - z)};
      }
      if (end.x <= begin.x) continue;
      for (const Tap& tap : filters[band]) {
        const auto [x, y, z] = tap.offset;
        forward_[band].push_back({tap, begin, end});
        backward_[tap.band].push_back(
            {{{-x, -y, -z}, tap.weight, band}, Moved(begin, tap.offset), Moved(end, tap.offset)});
      }
    }
  }

  void ApplyThen(const Image& from, Blend blend, Image& to, RowRange rows, RowWork next) override {
    Correlate(forward_, channels_, from, blend, to, rows, next);
  }
  void ApplyAdjointThen(const Image& from, Blend blend, Image& to, RowRange rows,
                        RowWork next) override {
    Correlate(backward_, channels_, from, blend, to, rows, next);
  }

  std::optional<int> RowReach() const override {
    if (domain().extent != range().extent) return std::nullopt;
    int reach = 0;
    for (const auto& filter : forward_) {
      for (const auto& [tap, begin, end] : filter)
        reach = std::max(reach, std::abs(tap.offset.z * range().extent.height + tap.offset.y));
    }
    return reach;
  }

  // Schur's bound: the greatest absolute sum of a row, times that of a column.
  double NormSquared() override {
    return LargestAbsoluteSum(forward_) * LargestAbsoluteSum(backward_);
  }

 private:
  int channels_;
  BoundedFilters forward_;
  BoundedFilters backward_;
};

}  // namespace

Operator FilterBank(const std::vector<Filter>& filters, Extent input, Extent output, int channels) {
  int bands = 1;
  for (const Filter& filter : filters) {
    for (const Tap& tap : filter) bands = std::max(bands, tap.band + 1);
  }
  return std::make_shared<Bank>(filters, input, bands, output, channels);
}

}  // namespace gibbs::variational
