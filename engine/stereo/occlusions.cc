#include "engine/stereo/occlusions.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <opencv2/calib3d.hpp>
#include <vector>

#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"
#include "engine/core/tiles.h"

namespace gibbs::stereo {

Image CheckLeftRight(const Image& disparity, const Image& other_view, int direction, int scale) {
  const auto factor = static_cast<float>(scale);
  const float tolerance = std::max(1.0F, 0.75F * factor);
  const float per_pixel = 1 / factor;
  Image valid(disparity.extent(), 1);
  ForEachRow(disparity.extent(), 4, [&](int row) {
    const float* own = disparity.Row(row);
    const float* other = other_view.Row(row / scale);
    for (int x = 0, width = disparity.width(); x < width; ++x) {
      const float match = static_cast<float>(x) + 0.5F + static_cast<float>(direction) * own[x];
      valid.Row(row)[x] = match >= 0 && match < static_cast<float>(width) &&
                                  std::abs(factor * other[static_cast<int>(match * per_pixel)] -
                                           own[x]) <= tolerance
                              ? 1
                              : 0;
    }
  });
  return valid;
}

void RemoveSpeckles(const Image& disparity, int most_pixels, Image& valid) {
  constexpr int16_t kInvalid = INT16_MIN;
  constexpr int kSteps = 4;  // Of a pixel.
  // OpenCV holds coordinates in 16 bits, so it gets tiles.
  const std::vector<Tile> tiles = Tiles(disparity.extent(), {4096, 256});
  ParallelFor(static_cast<int>(tiles.size()), [&](int index) {
    const auto [left, top, size] = tiles[index];
    const cv::Rect tile(left, top, size.width, size.height);
    cv::Mat steps;
    AsMat(disparity)(tile).convertTo(steps, CV_16S, kSteps);
    steps.setTo(kInvalid, AsMat(valid)(tile) == 0);
    cv::filterSpeckles(steps, kInvalid, most_pixels, kSteps);
    AsMat(valid)(tile).setTo(0, steps == kInvalid);
  });
}

void FillFromBehind(const Image& valid, Image& disparity) {
  constexpr float kNone = std::numeric_limits<float>::max();
  const int width = disparity.width();
  ForEachRow(disparity.extent(), 2, [&](int row) {
    float* values = disparity.Row(row);
    const float* known = valid.Row(row);
    for (const float* gap = std::find(known, known + width, 0); gap < known + width;) {
      const float* end = std::find(gap, known + width, 1);
      const float behind = std::min(gap > known ? values[gap - known - 1] : kNone,
                                    end < known + width ? values[end - known] : kNone);
      if (behind != kNone) std::fill(values + (gap - known), values + (end - known), behind);
      gap = std::find(end, known + width, 0);
    }
  });
}

Planes<uint16_t> FindOcclusions(const Image& disparity) {
  Planes<uint16_t> hidden(disparity.extent(), 1);
  const auto width = static_cast<float>(disparity.width());
  ForEachRow(disparity.extent(), 2, [&](int row) {
    // The leftmost match of the pixels further right.
    float covered = width;
    for (int x = disparity.width() - 1; x >= 0; --x) {
      const float match = static_cast<float>(x) - disparity.Row(row)[x];
      hidden.Row(row)[x] = match < -0.5F || match > covered - 0.25F ? 255 : 0;
      covered = std::min(covered, match);
    }
  });
  return hidden;
}

}  // namespace gibbs::stereo
