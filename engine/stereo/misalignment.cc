#include "engine/stereo/misalignment.h"

#include <Eigen/Dense>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/core/cubic.h"
#include "engine/core/parallel.h"
#include "engine/core/quantile.h"

namespace gibbs::stereo {
namespace {

constexpr Extent kPatch{16, 8};
constexpr Point kReach{3, 4};  // Of the search, in pixels either way.
constexpr int kPatches = 700;
constexpr size_t kLeastPatches = 24;
constexpr double kLeastShift = 0.12;  // In rows, at the worst corner; less does no harm.

struct RowShift {
  Eigen::Vector3d place;  // 1, and x and y from the centre of the right view.
  double rows;
  double precision;
};

// The sum of the squared differences of both slopes.
int PatchDistance(const StereoView& left, Point at, const StereoView& right, Point match) {
  int sum = 0;
  for (int y = 0; y < kPatch.height; ++y) {
    for (const int feature : {StereoView::kAcross, StereoView::kDown}) {
      const uint8_t* a = left.features.Row(at.y + y, feature) + at.x;
      const uint8_t* b = right.features.Row(match.y + y, feature) + match.x;
#pragma GCC unroll 1  // Unrolled, it would not be vectorised.
      for (int x = 0; x < kPatch.width; ++x) sum += (a[x] - b[x]) * (a[x] - b[x]);
    }
  }
  return sum;
}

// From the paraboloid through the distances around the least one.
std::optional<RowShift> MeasureShift(const StereoView& left, Point at, const StereoView& right,
                                     Point match) {
  Eigen::Matrix<double, 2 * kReach.x + 1, 2 * kReach.y + 1> distances;
  for (int y = 0; y < distances.cols(); ++y) {
    for (int x = 0; x < distances.rows(); ++x)
      distances(x, y) =
          PatchDistance(left, at, right, {match.x + x - kReach.x, match.y + y - kReach.y});
  }
  Point best;
  const double least = distances.minCoeff(&best.x, &best.y);
  if (best.x % (2 * kReach.x) == 0 || best.y % (2 * kReach.y) == 0 || 2 * least >= distances.mean())
    return std::nullopt;
  const Eigen::Matrix3d near = distances.block<3, 3>(best.x - 1, best.y - 1);
  const double mixed = (near(2, 2) + near(0, 0) - near(0, 2) - near(2, 0)) / 4;
  const Eigen::Matrix2d curvature{{near(0, 1) + near(2, 1) - 2 * least, mixed},
                                  {mixed, near(1, 0) + near(1, 2) - 2 * least}};
  if (curvature.determinant() <= 0) return std::nullopt;
  const Eigen::Matrix2d covariance = curvature.inverse();
  const Eigen::Vector2d step =
      covariance * Eigen::Vector2d(near(0, 1) - near(2, 1), near(1, 0) - near(1, 2)) / 2;
  const Extent extent = left.features.extent();
  return RowShift{.place = {1, match.x + (kPatch.width - extent.width) / 2.0,
                            match.y + (kPatch.height - extent.height) / 2.0},
                  .rows = best.y - kReach.y + step.y(),
                  .precision = 1 / (1 + covariance(1, 1) * least)};
}

// By reweighted least squares, from the median.
Misalignment Fit(const std::vector<RowShift>& shifts, Extent extent) {
  constexpr double kAgreement = 0.5;  // In rows; half of the patches must lie so near the fit.
  std::vector<double> rows(shifts.size());
  std::ranges::transform(shifts, rows.begin(), &RowShift::rows);
  Eigen::Vector3d fit(Quantile(rows, 0.5), 0, 0);
  const Eigen::Vector3d corner(1, extent.width / 2.0, extent.height / 2.0);
  for (const double tolerance : {2.0, 1.0, 0.5, 0.3, 0.3, 0.3}) {
    Eigen::Matrix3d normal = (0.1 * corner.cwiseAbs2()).asDiagonal();
    Eigen::Vector3d pull = Eigen::Vector3d::Zero();
    for (const auto& [place, shift, precision] : shifts) {
      const double residual = shift - fit.dot(place);
      const double weight = precision * std::pow(1 + std::pow(residual / tolerance, 2), -2);
      normal += weight * place * place.transpose();
      pull += weight * residual * place;
    }
    fit += normal.inverse() * pull;
  }
  std::ranges::transform(shifts, rows.begin(), [&](const RowShift& shift) {
    return std::abs(shift.rows - fit.dot(shift.place));
  });
  if (Quantile(rows, 0.5) > kAgreement || fit.cwiseAbs().dot(corner) < kLeastShift) return {};
  return {.offset = fit[0], .roll = fit[1], .scale = fit[2]};
}

}  // namespace

Misalignment EstimateMisalignment(const StereoView& left, const StereoView& right,
                                  const Image& rough, const Image& valid, int scale) {
  const Extent extent = left.features.extent();
  const int step = std::max(kPatch.height, static_cast<int>(std::sqrt(extent.pixels() / kPatches)));
  std::vector<std::vector<RowShift>> rows(
      std::max(0, extent.height - kPatch.height - 2 * kReach.y + step) / step);
  ParallelFor(static_cast<int>(rows.size()), [&](int row) {
    const int y = kReach.y + row * step;
    for (int x = 0; x + kPatch.width <= extent.width; x += step) {
      const Point centre{(x + kPatch.width / 2) / scale, (y + kPatch.height / 2) / scale};
      const int match =
          x - static_cast<int>(std::lround(scale * double{rough.Row(centre.y)[centre.x]}));
      if (valid.Row(centre.y)[centre.x] == 0 || match < kReach.x ||
          match + kReach.x + kPatch.width > extent.width)
        continue;
      if (const auto shift = MeasureShift(left, {x, y}, right, {match, y}))
        rows[row].push_back(*shift);
    }
  });
  std::vector<RowShift> shifts;
  for (const std::vector<RowShift>& row : rows) shifts.insert(shifts.end(), row.begin(), row.end());
  return shifts.size() < kLeastPatches ? Misalignment() : Fit(shifts, extent);
}

Image Realigned(const Image& right, const Misalignment& misalignment) {
  constexpr double kSameShift = 0.04;  // In rows: pixels whose shifts differ by less share one.
  const int width = right.width();
  const int span = static_cast<int>(
      std::clamp<double>(kSameShift / (std::abs(misalignment.roll) + 1e-12), 1, width));
  Image moved(right.extent(), right.channels());
  ForEachRow(right.extent(), right.channels(), [&](int y) {
    for (int begin = 0; begin < width; begin += span) {
      const int count = std::min(span, width - begin);
      const double source = y + misalignment.offset +
                            misalignment.roll * (begin + (count - width) / 2.0) +
                            misalignment.scale * (y - (right.rows() - 1) / 2.0);
      const int first = static_cast<int>(std::floor(source)) - 1;
      std::array<float, 4> weights{};
      for (int tap = 0; tap < 4; ++tap)
        weights[tap] = static_cast<float>(CubicWeight(source - first - tap));
      for (int channel = 0; channel < right.channels(); ++channel) {
        std::array<const float*, 4> rows{};
        for (int tap = 0; tap < 4; ++tap)
          rows[tap] = right.Row(std::clamp(first + tap, 0, right.rows() - 1), channel) + begin;
        float* __restrict to = moved.Row(y, channel) + begin;
        for (int x = 0; x < count; ++x)
          to[x] = weights[0] * rows[0][x] + weights[1] * rows[1][x] + weights[2] * rows[2][x] +
                  weights[3] * rows[3][x];
      }
    }
  });
  return moved;
}

}  // namespace gibbs::stereo
