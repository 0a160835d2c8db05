#include "engine/motion/pyramid.h"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"
#include "engine/core/statistics.h"
#include "engine/motion/exposure.h"

namespace gibbs::motion {

Image Halved(const Image& image) {
  Image half({(image.width() + 1) / 2, (image.rows() + 1) / 2}, image.channels());
  ParallelFor(image.channels(),
              [&](int channel) { cv::pyrDown(AsMat(image, channel), AsMat(half, channel)); });
  return half;
}

std::vector<Image> Pyramid(Image image, int levels) {
  std::vector<Image> pyramid;
  pyramid.push_back(std::move(image));
  while (std::ssize(pyramid) < levels) pyramid.push_back(Halved(pyramid.back()));
  return pyramid;
}

int PyramidLevels(Extent extent, int least_side) {
  int levels = 1;
  while ((std::min(extent.width, extent.height) >> levels) >= least_side) ++levels;
  return levels;
}

Image GaussianSmoothed(const Image& image, double deviation) {
  constexpr int kStrip = 96;  // OpenCV reads across the edges of a range of rows.
  const int side = 2 * static_cast<int>(std::ceil(2.5 * deviation)) + 1;
  Image smooth(image.extent(), image.channels());
  ParallelFor(DivideRoundingUp(image.rows(), kStrip) * image.channels(), [&](int index) {
    const int channel = index % image.channels();
    const int top = index / image.channels() * kStrip;
    const cv::Range rows(top, std::min(image.rows(), top + kStrip));
    cv::GaussianBlur(AsMat(image, channel).rowRange(rows), AsMat(smooth, channel).rowRange(rows),
                     {side, side}, deviation, deviation, cv::BORDER_REFLECT);
  });
  return smooth;
}

Image StandardGrey(const Image& image) {
  constexpr float kMostDeviations = 16;
  Image grey = Brightness(image);
  Moments moments = WinsorizedMoments(SampleValues(grey, 0));
  if (moments.deviation == 0) {
    // The sample may miss all of a sparse image.
    const ValueRange range = RangeOf(grey);
    moments.deviation = (double{range.greatest} - range.least) / kMostDeviations;
  }
  const bool flat = moments.deviation <= std::max(1e-30, 1e-6 * std::abs(moments.mean));
  Transform(grey, [centre = static_cast<float>(moments.mean),
                   gain = flat ? 0 : static_cast<float>(1 / moments.deviation)](float value) {
    return std::clamp((value - centre) * gain, -kMostDeviations, +kMostDeviations);
  });
  return grey;
}

}  // namespace gibbs::motion
