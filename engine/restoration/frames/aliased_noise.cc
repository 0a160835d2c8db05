#include "engine/restoration/frames/aliased_noise.h"

#include <opencv2/imgproc.hpp>

#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"
#include "engine/restoration/noise/noise_profile.h"
#include "engine/restoration/noise/spectrum_fit.h"

namespace gibbs::restoration {
namespace {

// 1 - comb (1 - box)^2. The comb passes the multiples of 1 / scale, and the box only 0 of those.
cv::Mat1f StopBands(int scale) {
  cv::Mat1f box(1, scale | 1, 1.0F / static_cast<float>(scale));
  if (scale % 2 == 0) box(0) = box(scale) = box(1) / 2;
  cv::Mat1f comb = cv::Mat1f::zeros(1, 2 * scale + 1);
  comb(0) = comb(2 * scale) = 0.25;
  comb(scale) = 0.5;

  const int radius = 2 * scale;
  cv::Mat1f impulse = cv::Mat1f::zeros(1, 2 * radius + 1);
  impulse(radius) = 1;
  const auto filtered = [](const cv::Mat1f& line, const cv::Mat1f& kernel) {
    cv::Mat1f result;
    cv::filter2D(line, result, -1, kernel, {-1, -1}, 0, cv::BORDER_CONSTANT);
    return result;
  };
  cv::Mat1f pattern = impulse - filtered(impulse, box);
  pattern -= filtered(pattern, box);
  return impulse - filtered(pattern, comb);
}

}  // namespace

void RemoveAliasedNoise(const Image& frame, int scale, Image& scene) {
  if (scale == 1) return;
  const NoiseProfile noise = NoiseProfile::Of(frame);
  if (!noise.processed && IsWhite(noise.spectra[0][0])) return;
  const cv::Mat1f kernel = StopBands(scale);
  ParallelFor(scene.channels(), [&](int channel) {
    cv::Mat plane = AsMat(scene, channel);
    cv::sepFilter2D(plane.clone(), plane, -1, kernel, kernel);
  });
}

}  // namespace gibbs::restoration
