#include "engine/variational/solvers/wavefront.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "engine/core/parallel.h"

namespace gibbs::variational {
namespace {

constexpr int kMinBandRows = 8 * Wavefront::kMostDepth;
constexpr int kMaxBandRows = 512;

int BandCount(int rows) {
  const int balanced = RoundUp(DivideRoundingUp(rows, kMaxBandRows), ThreadCount());
  return std::clamp(rows / kMinBandRows, 1, balanced);
}

// A band's private index for a row outside it.
int HaloRow(int begin, int end, int row) {
  return row < begin ? begin - 1 - row : Wavefront::kMostDepth + row - end;
}

}  // namespace

Wavefront::Wavefront(Image primal)
    : primal_(std::move(primal)),
      dual_(primal_.extent(), 2 * primal_.channels()),
      zero_dual_row_({primal_.width(), 1}, dual_.channels()),
      bands_(BandCount(primal_.rows())) {
  const int count = static_cast<int>(bands_.size());
  const Extent halo{primal_.width(), count > 1 ? 2 * kMostDepth : 0};
  ParallelFor(count, [&](int index) {
    bands_[index] = {
        static_cast<int>(int64_t{index} * primal_.rows() / count),
        static_cast<int>(int64_t{index + 1} * primal_.rows() / count),
        Image(halo, primal_.channels()), Image(halo, dual_.channels()),
        Image({primal_.width(), std::min(2, primal_.rows()) * kMostDepth}, primal_.channels())};
  });
}

double Wavefront::Bytes(Extent extent, int channels) {
  const int bands = std::max(1, extent.rows() / kMinBandRows);
  const double band_bytes = Image::Bytes({extent.width, 2 * kMostDepth}, 4 * channels);
  return Image::Bytes({extent.width, extent.rows() + 1}, 3 * channels) + bands * band_bytes;
}

float* Wavefront::PrimalRow(Band& band, int row) {
  if (row >= band.begin && row < band.end) return primal_.Row(row);
  return band.halo_primal.Row(HaloRow(band.begin, band.end, row));
}

float* Wavefront::DualRow(Band& band, int row) {
  if (row < 0) return zero_dual_row_.Row(0);
  if (row >= band.begin && row < band.end) return dual_.Row(row);
  return band.halo_dual.Row(HaloRow(band.begin, band.end, row));
}

void Wavefront::CopyHalo(Band& band, int depth) {
  const ptrdiff_t row_size = primal_.stride() * primal_.channels();
  for (int distance = 0; distance < depth; ++distance) {
    for (const int row : {band.begin - 1 - distance, band.end + distance}) {
      if (row < 0 || row >= primal_.rows()) continue;
      std::copy_n(primal_.Row(row), row_size, PrimalRow(band, row));
      std::copy_n(dual_.Row(row), 2 * row_size, DualRow(band, row));
    }
  }
}

void Wavefront::Sweep(Band& band, int depth, Descend descend, Ascend ascend) {
  const int rows = primal_.rows();
  for (int front = std::max(0, band.begin - depth); front < band.end + depth; ++front) {
    ThrowIfCancelled();
    for (int level = 0; level < depth; ++level) {
      // Each iteration leaves one row less valid at either end of the halo.
      const int first = std::max(0, band.begin - depth + level + 1);
      const int row = front - level;
      if (row < first || row > rows) continue;
      const auto extrapolated = [&](int of) {
        return band.extrapolated.Row(of % 2 * kMostDepth + level);
      };
      if (row < rows)
        descend(level, row, DualRow(band, row), DualRow(band, row - 1), PrimalRow(band, row),
                extrapolated(row));
      if (row > first)
        ascend(level, row - 1, extrapolated(row - 1), extrapolated(std::min(row, rows - 1)),
               DualRow(band, row - 1));
    }
  }
}

void Wavefront::Pass(int depth, Descend descend, Ascend ascend) {
  const int count = static_cast<int>(bands_.size());
  ParallelFor(count, [&](int index) { CopyHalo(bands_[index], depth); });
  ParallelFor(count, [&](int index) { Sweep(bands_[index], depth, descend, ascend); });
}

}  // namespace gibbs::variational
