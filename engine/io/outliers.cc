#include "engine/io/outliers.h"

#include <cmath>
#include <vector>

#include "engine/core/opencv_view.h"
#include "engine/core/statistics.h"

namespace gibbs::io {
namespace {

// Distances are in widths of the usual range, beyond its ends.

// A hot pixel is this far out, and at most three of its eight neighbours share 1/64 of its excess.
// So the neighbours of a Gaussian spot of deviation 0.45 or more are always too bright.
constexpr float kHotDistance = 16;
constexpr float kNeighbourShare = 1.0F / 64;
constexpr int kMostHotNeighbours = 3;
// A value that is this far out, and the least or greatest, is a fill value wherever it occurs.
constexpr float kFillDistance = 1000;

// Of one channel.
struct Fences {
  // How far a value lies beyond the usual range, or below 0.
  float Excess(float value) const { return std::max(usual.least - value, value - usual.greatest); }
  float width() const { return usual.greatest - usual.least; }
  bool IsFar(float value, float distance) const {
    return width() > 0 && Excess(value) > distance * width();
  }

  ValueRange whole;
  ValueRange usual{0, 0};
};

ValueRange RangeOfChannel(const Image& pixels, int channel) {
  double least = 0;
  double greatest = 0;
  cv::minMaxLoc(AsMat(pixels, channel), &least, &greatest);
  return {static_cast<float>(least), static_cast<float>(greatest)};
}

// The extremes are left out of the usual range, since a fill value may cover most of the image. A
// small sample settles the common case, in which nothing is far out.
Fences FindFences(const Image& pixels, int channel) {
  Fences fences{RangeOfChannel(pixels, channel)};
  for (const int count : {128, 8192}) {
    std::vector<float> values = SampleValues(pixels, channel, {}, count);
    std::erase_if(values, [&](float value) {
      return value == fences.whole.least || value == fences.whole.greatest;
    });
    fences.usual = UsualRange(values);
    if (fences.width() > 0 && !fences.IsFar(fences.whole.least, kHotDistance) &&
        !fences.IsFar(fences.whole.greatest, kHotDistance))
      break;
  }
  return fences;
}

bool IsIsolated(const Image& pixels, const Fences& fences, int row, int channel, int x) {
  const int height = pixels.extent().height;
  const int y = row % height;
  const float shared = kNeighbourShare * fences.Excess(pixels.Row(row, channel)[x]);
  int others = -1;
  int sharing = -1;
  for (int near_y = std::max(0, y - 1); near_y <= std::min(height - 1, y + 1); ++near_y) {
    for (int near_x = std::max(0, x - 1); near_x <= std::min(pixels.width() - 1, x + 1); ++near_x) {
      ++others;
      sharing += fences.Excess(pixels.Row(row + near_y - y, channel)[near_x]) > shared ? 1 : 0;
    }
  }
  return 8 * sharing <= kMostHotNeighbours * others;  // Fewer at the border.
}

}  // namespace

void MarkOutliers(const Image& pixels, bool fills, Validity& validity) {
  std::vector<Fences> fences(pixels.channels());
  ParallelFor(pixels.channels(),
              [&](int channel) { fences[channel] = FindFences(pixels, channel); });
  if (std::ranges::none_of(fences, [](const Fences& own) {
        return own.IsFar(own.whole.least, kHotDistance) ||
               own.IsFar(own.whole.greatest, kHotDistance);
      }))
    return;
  const auto is_hot = [&](int row, int channel, int x) {
    const float value = pixels.Row(row, channel)[x];
    return fences[channel].IsFar(value, kHotDistance) && std::isfinite(value) &&
           IsIsolated(pixels, fences[channel], row, channel, x);
  };
  validity.Mark(pixels, Validity::kOutlier, is_hot);
  if (fills) {
    validity.Mark(pixels, Validity::kFill, [&](int row, int channel, int x) {
      const Fences& own = fences[channel];
      const float value = pixels.Row(row, channel)[x];
      return (value == own.whole.least || value == own.whole.greatest) &&
             own.IsFar(value, kFillDistance) && std::isfinite(value) && !is_hot(row, channel, x);
    });
  }
}

}  // namespace gibbs::io
