#include "engine/motion/first_guesses.h"

#include <opencv2/calib3d.hpp>
#include <opencv2/core/eigen.hpp>
#include <opencv2/features2d.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"

namespace gibbs::motion {
namespace {

// No guess is made for larger images, which arise only beside a far smaller one.
constexpr int64_t kMostPixels = 1 << 21;

Extent Hull(Extent a, Extent b) {
  return {std::max(a.width, b.width), std::max(a.height, b.height)};
}

bool CanSearch(const Image& fixed, const Image& moving) {
  return std::min({fixed.width(), fixed.rows(), moving.width(), moving.rows()}) >= 16 &&
         Hull(fixed.extent(), moving.extent()).pixels() <= kMostPixels;
}

struct Features {
  std::vector<cv::KeyPoint> points;
  cv::Mat descriptors;
};

}  // namespace

std::optional<Homography> GuessShift(const Image& fixed, const Image& moving) {
  if (!CanSearch(fixed, moving)) return std::nullopt;
  // Twice the size tells a shift from its wrapped twin.
  const Extent hull = Hull(fixed.extent(), moving.extent());
  const auto padded = [&](const Image& image) {
    cv::Mat canvas = cv::Mat::zeros(2 * cv::getOptimalDFTSize(hull.height),
                                    2 * cv::getOptimalDFTSize(hull.width), CV_32F);
    // Fine detail only, so that the image's own border makes no edge.
    cv::Mat smooth;
    cv::GaussianBlur(AsMat(image), smooth, {}, 3);
    cv::subtract(AsMat(image), smooth, canvas(cv::Rect({}, smooth.size())));
    return canvas;
  };
  const cv::Point2d shift = cv::phaseCorrelate(padded(fixed), padded(moving));
  if (!std::isfinite(shift.x + shift.y)) return std::nullopt;
  return Similarity(1, shift.x, shift.y);
}

std::optional<Homography> GuessFromFeatures(const Image& fixed, const Image& moving,
                                            MotionModel model) {
  constexpr int kLeastMatches = 8;
  if (!CanSearch(fixed, moving)) return std::nullopt;
  std::array<Features, 2> features;
  ParallelFor(2, [&](int index) {
    cv::Mat bytes;
    AsMat(index == 0 ? fixed : moving).convertTo(bytes, CV_8U, 50, 128);
    cv::SIFT::create(1500, 3, 0.02)
        ->detectAndCompute(bytes, cv::noArray(), features[index].points,
                           features[index].descriptors);
  });
  if (std::min(features[0].points.size(), features[1].points.size()) < kLeastMatches)
    return std::nullopt;
  std::vector<std::vector<cv::DMatch>> nearest;
  cv::BFMatcher().knnMatch(features[0].descriptors, features[1].descriptors, nearest, 2);
  std::vector<cv::Point2f> from;
  std::vector<cv::Point2f> to;
  for (const std::vector<cv::DMatch>& pair : nearest) {
    if (pair[0].distance > 0.8 * pair[1].distance) continue;
    from.push_back(features[0].points[pair[0].queryIdx].pt);
    to.push_back(features[1].points[pair[0].trainIdx].pt);
  }
  if (from.size() < kLeastMatches) return std::nullopt;
  const cv::Mat found = model == MotionModel::kProjective ? cv::findHomography(from, to, cv::RANSAC)
                        : model == MotionModel::kAffine   ? cv::estimateAffine2D(from, to)
                                                          : cv::estimateAffinePartial2D(from, to);
  if (found.empty()) return std::nullopt;
  Eigen::MatrixXd rows;
  cv::cv2eigen(found, rows);
  Homography map = Homography::Identity();
  map.topRows(rows.rows()) = rows;
  if (model == MotionModel::kRigid) map.topLeftCorner<2, 2>() /= map.col(0).norm();
  return map.allFinite() ? std::optional(map) : std::nullopt;
}

// SIFT keeps 11 planes of four times the size, a third more for its octaves, for each image.
double GuessBytes(Extent fixed, Extent moving) {
  const double ratio = static_cast<double>(Hull(fixed, moving).pixels()) /
                       static_cast<double>(std::min(fixed.pixels(), moving.pixels()));
  return 520 * std::min({static_cast<double>(Hull(fixed, moving).pixels()), 2e5 * ratio,
                         double{kMostPixels}});
}

}  // namespace gibbs::motion
