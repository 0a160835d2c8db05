#include "engine/restoration/blur/kernel_repair.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/core/magnitude.h"
#include "engine/core/quantile.h"
#include "engine/variational/operators/blur.h"
#include "engine/variational/operators/window.h"

namespace gibbs::restoration {
namespace {

// Along shorter axes, a kernel may well fill its array.
constexpr int kShortestRepaired = 5;

// Calls `use(position, value)` for each entry.
template <class Use>
void ForEachEntry(const Image& kernel, Use use) {
  const int height = kernel.extent().height;
  for (int row = 0; row < kernel.rows(); ++row) {
    for (int x = 0; x < kernel.width(); ++x)
      use(Point{x, row % height, row / height}, kernel.Row(row)[x]);
  }
}

// The origin moved to the middle, as by fftshift.
Image Centred(const Image& kernel) {
  const Extent size = kernel.extent();
  Image moved(size, 1);
  const auto shifted = [](int at, int length) { return (at + length / 2) % length; };
  ForEachEntry(kernel, [&](Point at, float value) {
    moved.Row(shifted(at.z, size.depth) * size.height +
              shifted(at.y, size.height))[shifted(at.x, size.width)] = value;
  });
  return moved;
}

// The mean squared distance of its weight from its middle, in sides.
double Spread(const Image& kernel) {
  const Extent size = kernel.extent();
  const auto square = [](int at, int length) {
    const int away = at - length / 2;
    return std::pow(static_cast<double>(away) / length, 2);
  };
  const double least = std::max(0.0F, RangeOf(kernel).least);
  double sum = 0;
  double total = 0;
  ForEachEntry(kernel, [&](Point at, float value) {
    const double weight = std::pow(value - least, 2);
    sum +=
        weight * (square(at.x, size.width) + square(at.y, size.height) + square(at.z, size.depth));
    total += weight;
  });
  return total > 0 ? sum / total : 0;
}

// A background is level all along the border, far below the peak, and under most of the array.
void RemoveBackground(Image& kernel) {
  const Extent size = kernel.extent();
  if (std::min(size.width, size.height) < kShortestRepaired) return;
  std::vector<float> border;
  ForEachEntry(kernel, [&](Point at, float value) {
    if (std::min({at.x, at.y, size.width - 1 - at.x, size.height - 1 - at.y}) == 0)
      border.push_back(value);
  });
  const float level = Quantile(border, 0.5);
  const float deviation = (Quantile(border, 0.75) - Quantile(border, 0.25)) / 1.349F;
  const float floor = level + 3 * deviation;
  const float peak = RangeOf(kernel).greatest;
  int64_t background = 0;
  ForEachEntry(kernel, [&](Point /*at*/, float value) {
    background += value <= floor + 1e-3F * (peak - level) ? 1 : 0;
  });
  // The tail of a blur that its array cuts off falls towards the corners, by about its own size.
  if (level <= 2 * deviation || peak - level < 20 * deviation || peak <= level ||
      3 * background < size.pixels())
    return;
  Transform(kernel, [=](float value) { return value > floor ? value - level : 0; });
}

}  // namespace

absl::Status RepairKernel(Image& kernel) {
  // Centring must shrink the spread by this factor, which it does not for a ring or a long shake.
  constexpr double kWrappedRatio = 4;
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, CheckIntensities("kernel", kernel));
  const auto sum = [&] { return Mean(kernel) * static_cast<double>(kernel.extent().pixels()); };
  GIBBS_REQUIRE(sum() > std::max(1e-30, 0.01 * magnitude), "kernel: its entries add up to ", sum(),
                ", but a blur's have a positive sum");
  if (std::max(kernel.width(), kernel.extent().height) >= kShortestRepaired) {
    Image centred = Centred(kernel);
    if (kWrappedRatio * Spread(centred) < Spread(kernel)) kernel = std::move(centred);
  }
  RemoveBackground(kernel);
  Scale(kernel, 1 / sum());
  return absl::OkStatus();
}

void TrimKernels(std::vector<Image>& kernels) {
  const auto [width, height, depth] = kernels[0].extent();
  Point margin{width, height, depth};
  for (const Image& kernel : kernels) {
    for (int row = 0; row < kernel.rows(); ++row) {
      for (int x = 0; x < width; ++x) {
        if (kernel.Row(row)[x] == 0) continue;
        margin = {std::min({margin.x, x, width - 1 - x}),
                  std::min({margin.y, row % height, height - 1 - row % height}),
                  std::min({margin.z, row / height, depth - 1 - row / height})};
      }
    }
  }
  for (Image& kernel : kernels)
    kernel = variational::Cut(kernel, margin,
                              {width - 2 * margin.x, height - 2 * margin.y, depth - 2 * margin.z});
}

Image SketchKernel(const Image& kernel) {
  constexpr double kLostShare = 0.07;
  std::vector<float> sizes;
  for (int row = 0; row < kernel.rows(); ++row) {
    for (int x = 0; x < kernel.width(); ++x) {
      if (kernel.Row(row)[x] != 0) sizes.push_back(std::abs(kernel.Row(row)[x]));
    }
  }
  std::ranges::sort(sizes);
  size_t dropped = 0;
  for (double lost = sizes[0]; lost < kLostShare; lost += sizes[dropped]) ++dropped;
  if (3 * dropped < sizes.size()) return {};
  const auto [width, height, depth] = kernel.extent();
  if (std::cmp_greater(sizes.size() - dropped, 2 * (width + height + depth)) &&
      !variational::KernelFactors(kernel).empty())
    return {};
  Image sketch = kernel.Clone();
  Transform(sketch,
            [least = sizes[dropped]](float entry) { return std::abs(entry) < least ? 0 : entry; });
  return sketch;
}

}  // namespace gibbs::restoration
