#include "engine/restoration/blur/model_error.h"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/core/opencv_view.h"
#include "engine/restoration/blur/periodic.h"

namespace gibbs::restoration {
namespace {

// In cycles for each pixel. Ringing is most visible here.
constexpr double kLowestFrequency = 0.03;
constexpr double kHighestFrequency = 0.2;
// Of those frequencies: the ones that the kernel passes least.
constexpr double kWipedShare = 0.08;

constexpr int kShadingSide = 41;  // More than the lowest frequency's period.

}  // namespace

double UnexplainedDeviation(const Image& grey, const Image& kernel, std::optional<float> white) {
  if (std::min(grey.width() / kernel.width(), grey.rows() / kernel.rows()) < 2 ||
      std::min(grey.width(), grey.rows()) < 32)
    return 0;
  const cv::Size size(FastSize(grey.width()), FastSize(grey.rows()));
  Plane window;
  cv::createHanningWindow(window, {grey.width(), grey.rows()}, CV_32F);
  if (white) {
    const int reach = std::max({kernel.width(), kernel.rows(), 12});
    Plane distances;
    cv::distanceTransform(AsMat(grey) < 0.9 * *white, distances, cv::DIST_L2, 5);
    Plane clear = cv::min(cv::max(distances / reach - 0.75, 0), 1);
    cv::blur(clear, clear, {reach / 2, reach / 2});
    window = window.mul(clear);
  }
  if (cv::mean(window)[0] < 0.02) return 0;
  // The strong shading would leak through the window into every frequency.
  Plane shading;
  cv::blur(AsMat(grey), shading, {kShadingSide, kShadingSide});
  const Plane tapered = window.mul(AsMat(grey) - shading);
  const Plane power = SquaredSizes(Dft(Wrapped(tapered, size))) / window.dot(window);
  const Plane gain = SquaredSizes(Dft(Wrapped(AsMat(kernel), size)));

  // The power that a scene's usual 1 / f^2 would have after the blur, and the power that there is.
  std::vector<std::pair<double, double>> samples;
  for (int u = 0; u < size.width; ++u) {
    for (int v = 0; v < power.cols; ++v) {
      const double square = std::pow(1.0 * std::min(u, size.width - u) / size.width, 2) +
                            std::pow(1.0 * v / size.height, 2);
      if (square >= kLowestFrequency * kLowestFrequency &&
          square <= kHighestFrequency * kHighestFrequency)
        samples.emplace_back(gain(u, v) / square, power(u, v));
    }
  }
  std::ranges::sort(samples);
  const auto mean_between = [&](double from, double to) {
    const auto begin = static_cast<size_t>(from * static_cast<double>(samples.size()));
    const auto end = static_cast<size_t>(to * static_cast<double>(samples.size()));
    cv::Point2d sum;
    for (size_t at = begin; at < end; ++at)
      sum += cv::Point2d(samples[at].first, samples[at].second);
    return sum / static_cast<double>(end - begin);
  };
  // Follow the line through the wiped and the middling frequencies down to no gain at all.
  const cv::Point2d wiped = mean_between(0, kWipedShare);
  const cv::Point2d middling = mean_between(0.3, 0.7);
  if (!(middling.x > 4 * wiped.x)) return 0;
  return std::sqrt(std::max(
      0.0, wiped.y - std::max(0.0, middling.y - wiped.y) * wiped.x / (middling.x - wiped.x)));
}

}  // namespace gibbs::restoration
