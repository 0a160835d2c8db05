#include "engine/tomography/ct/rings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/opencv_view.h"
#include "engine/core/quantile.h"
#include "engine/core/statistics.h"

namespace gibbs::tomography {
namespace {

constexpr int kLeastViews = 12;
constexpr int kLeastDetectors = 32;
// Neighbouring views are averaged into so many groups, which lowers the noise and the work.
constexpr int kMostGroups = 32;
constexpr double kDeviationPerMedian = 1.4826;

// In deviations of all detectors' offsets: beyond the first, an offset is a fault of its own; the
// second bounds what a linear filter, which also responds to edges, may remove.
constexpr double kLargeOffset = 4;
constexpr double kSmallOffset = 3;
constexpr double kSmoothing = 2;  // That filter's deviation, in detectors.

// A dead detector strays from its offset by so many times what is usual, and by this share of the
// greatest line integrals.
constexpr double kDeadSpread = 8;
constexpr double kDeadShare = 0.02;
// If it does so in only some of the views, it must stray so many times as far as its neighbours. An
// edge of the sample that lingers on a detector reaches them too.
constexpr double kLeastFaultyShare = 0.1;
constexpr double kIsolation = 3;

using Profile = std::vector<float>;  // One value a detector.

Image GroupMeans(const Image& views) {
  const int groups = std::min(kMostGroups, views.rows());
  Image means({views.width(), groups}, 1);
  ParallelFor(groups, [&](int group) {
    const int begin = group * views.rows() / groups;
    const int end = (group + 1) * views.rows() / groups;
    for (int view = begin; view < end; ++view)
      BlendRow(views.Row(view), {1.0 / (end - begin), 1}, views.width(), means.Row(group));
  });
  return means;
}

// Of each detector's values.
Profile Quantiles(const cv::Mat& values, double share) {
  Profile profile(values.cols);
  Profile column(values.rows);
  for (int at = 0; at < values.cols; ++at) {
    for (int row = 0; row < values.rows; ++row) column[row] = values.at<float>(row, at);
    profile[at] = Quantile(column, share);
  }
  return profile;
}

// What each value of a row has beyond the median of those within `kReach`. Edges leave nothing.
template <int kReach>
cv::Mat BeyondMedian(const cv::Mat& values) {
  constexpr int kCount = 2 * kReach + 1;
  cv::Mat padded;
  cv::copyMakeBorder(values, padded, 0, 0, kReach, kReach,
                     cv::BORDER_REFLECT | cv::BORDER_ISOLATED);
  // An odd-even transposition sort, of whole matrices.
  std::array<cv::Mat, kCount> sorted;
  for (int at = 0; at < kCount; ++at) padded.colRange(at, at + values.cols).copyTo(sorted[at]);
  cv::Mat lesser;
  for (int round = 0; round < kCount; ++round) {
    for (int at = round % 2; at + 1 < kCount; at += 2) {
      cv::min(sorted[at], sorted[at + 1], lesser);
      cv::max(sorted[at], sorted[at + 1], sorted[at + 1]);
      cv::swap(lesser, sorted[at]);
    }
  }
  return values - sorted[kReach];
}

cv::Mat AsRow(Profile& profile) {
  return {1, static_cast<int>(profile.size()), CV_32F, profile.data()};
}

cv::Mat Without(const cv::Mat& groups, Profile& offsets) {
  return groups - cv::repeat(AsRow(offsets), groups.rows, 1);
}

float MedianSize(Profile profile) {
  for (float& value : profile) value = std::abs(value);
  return Quantile(profile, 0.5);
}

// Whether a stripe of this sign, and at least a third the size, lies opposite the axis.
bool IsMirrored(const Profile& profile, int at, std::optional<double> axis) {
  if (!axis) return false;
  const auto opposite = static_cast<int>(std::lround(2 * *axis - at));
  for (int other = std::max(0, opposite - 1); other <= opposite + 1; ++other) {
    if (other < std::ssize(profile) && 3 * profile[other] / profile[at] > 1) return true;
  }
  return false;
}

// Those that stand out of a linear filter, which unlike a median also finds them on slopes.
Profile SmallOffsets(const cv::Mat& groups) {
  cv::Mat smooth;
  cv::GaussianBlur(groups, smooth, {4 * static_cast<int>(kSmoothing) + 5, 1}, kSmoothing, 0);
  Profile beyond = Quantiles(groups - smooth, 0.5);
  Profile offsets = BeyondMedian<5>(AsRow(beyond));
  const auto most = static_cast<float>(kSmallOffset * kDeviationPerMedian * MedianSize(offsets));
  for (float& offset : offsets) offset = std::clamp(offset, -most, most);
  return offsets;
}

}  // namespace

int RemoveRings(std::optional<double> axis, Sinogram& sinogram) {
  Image& views = sinogram.values;
  if (views.rows() < kLeastViews || views.width() < kLeastDetectors) return 0;
  const Image means = GroupMeans(views);
  cv::Mat groups = AsMat(means).clone();
  const cv::Mat beyond = BeyondMedian<3>(groups);
  Profile stripes = Quantiles(beyond, 0.5);
  const cv::Mat strays = cv::abs(Without(beyond, stripes));
  const Profile spreads = Quantiles(strays, 0.5);
  const Profile peaks = Quantiles(strays, 1 - kLeastFaultyShare);
  const double large = kLargeOffset * kDeviationPerMedian * MedianSize(SmallOffsets(groups));
  const double dead =
      std::max(kDeadSpread * MedianSize(spreads), kDeadShare * UsualRange(means).greatest);

  Profile offsets(views.width());
  int dead_count = 0;
  for (int at = 0; at < views.width(); ++at) {
    const float beside =
        std::max(peaks[std::abs(at - 1)], peaks[at + 1 < views.width() ? at + 1 : at - 1]);
    const bool faulty =
        spreads[at] > dead || peaks[at] > std::max<double>(dead, kIsolation * beside);
    if (faulty && !IsMirrored(peaks, at, axis)) {
      ++dead_count;
      for (int view = 0; view < views.rows(); ++view) sinogram.Discard(view, at);
      groups.col(at) -= beyond.col(at);
    } else if (std::abs(stripes[at]) > large && !IsMirrored(stripes, at, axis)) {
      offsets[at] = stripes[at];
    }
  }
  Profile small = SmallOffsets(Without(groups, offsets));
  AsRow(offsets) += AsRow(small);
  offsets.resize(views.stride());
  ForEachRow(views.extent(), 1, [&](int view) {
    BlendRow(offsets.data(), kSubtract, views.width(), views.Row(view));
  });
  sinogram.FillDiscarded();
  return dead_count;
}

}  // namespace gibbs::tomography
