#include "engine/core/transpose.h"

#include <algorithm>

#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"

namespace gibbs {

void TransposeChannel(const Image& from, int channel, Image& to, int to_channel, int left) {
  constexpr int kStrip = 64;
  ParallelFor(DivideRoundingUp(from.width(), kStrip), [&](int index) {
    const cv::Range strip(index * kStrip, std::min(from.width(), (index + 1) * kStrip));
    cv::transpose(AsMat(from, channel).colRange(strip),
                  AsMat(to, to_channel)(strip, {left, left + from.rows()}));
  });
}

Image Transposed(const Image& image) {
  Image result({image.rows(), image.width()}, image.channels());
  for (int channel = 0; channel < image.channels(); ++channel)
    TransposeChannel(image, channel, result, channel);
  return result;
}

}  // namespace gibbs
