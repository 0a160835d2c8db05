#include "engine/restoration/blur/kernel_fit.h"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace gibbs::restoration {
namespace {

// Fitted on the even half of Levin's shaken photographs.
constexpr double kRidge = 0.05;        // Of the edges' sum of squares.
constexpr double kFaintShare = 0.03;   // Of the largest entry.
constexpr double kIslandShare = 0.02;  // Of the sum.
constexpr int kRounds = 2;
constexpr int kGradientSteps = 8;

Plane Impulse() { return Plane(1, 1, 1.0F); }

Plane Pruned(Plane kernel) {
  double peak = 0;
  cv::minMaxLoc(kernel, nullptr, &peak);
  if (!(peak > 0)) return Impulse();
  kernel.setTo(0, kernel <= kFaintShare * peak);
  cv::Mat_<int> islands;
  std::vector<double> sums(cv::connectedComponents(kernel > 0, islands));
  for (int at = 0; at < kernel.size().area(); ++at) sums[islands(at)] += kernel(at);
  const double least = std::min(std::ranges::max(sums), kIslandShare * cv::sum(kernel)[0]);
  for (int at = 0; at < kernel.size().area(); ++at)
    kernel(at) = sums[islands(at)] < least ? 0 : kernel(at);
  return kernel / cv::sum(kernel)[0];
}

}  // namespace

Plane FitKernel(const Gradient& edges, const Plane& blurred_spectrum, const Plane& kernel) {
  // The normal equations need only the edges' correlations within twice the kernel's reach.
  const Plane across = Dft(edges.x);
  const Plane down = Dft(edges.y);
  Plane normal = AroundOrigin(InverseDft(Product(across, across, true) + Product(down, down, true)),
                              kernel.size() * 2 - cv::Size(1, 1));
  float& centre = normal(kernel.rows - 1, kernel.cols - 1);
  if (!(centre > 0)) return kernel;
  centre *= static_cast<float>(1 + kRidge);
  const Plane target = AroundOrigin(
      InverseDft(Product(blurred_spectrum, Dft(edges.Adjoint()), true)), kernel.size());
  const cv::Size size(FastSize(normal.cols), FastSize(normal.rows));
  const Plane spectrum = Dft(Wrapped(normal, size));
  const cv::Rect corner({}, kernel.size());
  Plane padded(size, 0.0F);
  const auto times_normal = [&](const Plane& values) -> Plane {
    values.copyTo(padded(corner));
    return InverseDft(Product(Dft(padded), spectrum))(corner);
  };

  // Conjugate gradients on the entries that are positive or would become so.
  Plane fit = kernel.clone();
  for (int round = 0; round < kRounds; ++round) {
    Plane residual = target - times_normal(fit);
    const cv::Mat fixed = (fit <= 0) & (residual <= 0);
    residual.setTo(0, fixed);
    Plane direction = residual.clone();
    double square = residual.dot(residual);
    for (int step = 0; step < kGradientSteps; ++step) {
      Plane change = times_normal(direction);
      change.setTo(0, fixed);
      const double curvature = direction.dot(change);
      if (!(curvature > 0)) break;
      cv::scaleAdd(direction, square / curvature, fit, fit);
      cv::scaleAdd(change, -square / curvature, residual, residual);
      const double previous = std::exchange(square, residual.dot(residual));
      cv::scaleAdd(direction, square / previous, residual, direction);
    }
    fit = cv::max(fit, 0);
  }
  return Pruned(fit);
}

Plane Recentred(const Plane& kernel, int margin, int radius) {
  const cv::Moments moments = cv::moments(kernel);
  const cv::Point centre(cvRound(moments.m10 / moments.m00), cvRound(moments.m01 / moments.m00));
  const cv::Rect used = cv::boundingRect(kernel > 0) - centre;
  const cv::Point reach(std::min(radius, margin + std::max(-used.x, used.br().x - 1)),
                        std::min(radius, margin + std::max(-used.y, used.br().y - 1)));
  Plane result(2 * reach.y + 1, 2 * reach.x + 1, 0.0F);
  const cv::Rect kept = (used + reach) & cv::Rect({}, result.size());
  kernel(kept - reach + centre).copyTo(result(kept));
  const double sum = cv::sum(result)[0];
  return sum > 0 ? Plane(result / sum) : Impulse();
}

Plane EnlargedKernel(const Plane& kernel, double factor) {
  const auto side = [=](int old) { return static_cast<int>(old * factor) / 2 * 2 + 3; };
  const cv::Size size(side(kernel.cols), side(kernel.rows));
  const cv::Matx23d map(factor, 0, (size.width - 1 - factor * (kernel.cols - 1)) / 2, 0, factor,
                        (size.height - 1 - factor * (kernel.rows - 1)) / 2);
  Plane large;
  cv::warpAffine(kernel, large, map, size, cv::INTER_CUBIC);
  return Pruned(large);
}

double SpreadOf(const Plane& kernel) {
  const cv::Moments moments = cv::moments(kernel);
  return std::sqrt(std::max(0.0, moments.mu20 + moments.mu02) / moments.m00);
}

}  // namespace gibbs::restoration
