#include "engine/tomography/ct/sinogram.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/quantile.h"
#include "engine/core/statistics.h"

namespace gibbs::tomography {

void Sinogram::Discard(int view, int detector) {
  if (known.empty()) {
    known = Image(values.extent(), 1);
    Transform(known, [](float /*value*/) { return 1.0F; });
  }
  known.Row(view)[detector] = 0;
}

void Sinogram::FillDiscarded() {
  if (known.empty()) return;
  const int width = values.width();
  ForEachRow(values.extent(), 1, [&](int view) {
    float* row = values.Row(view);
    for (int last = -1, next = 0; next <= width; ++next) {
      if (next < width && known.Row(view)[next] == 0) continue;
      const float right = next < width ? row[next] : last >= 0 ? row[last] : 0;
      const float left = last >= 0 ? row[last] : right;
      for (int at = last + 1; at < next; ++at)
        row[at] =
            std::lerp(left, right, static_cast<float>(at - last) / static_cast<float>(next - last));
      last = next;
    }
  });
}

double KnownSquares(const Image& values, const Image& known) {
  if (known.empty()) return Dot(values, values);
  return SumOverRows(values.extent(), 1, 0.0, [&](int view, double& sum) {
    for (int at = 0; at < values.width(); ++at)
      sum += known.Row(view)[at] * values.Row(view)[at] * values.Row(view)[at];
  });
}

double DetectorMean(const Image& views, int first, int count) {
  double sum = 0;
  for (int view = 0; view < views.rows(); ++view) {
    for (int at = first; at < first + count; ++at) sum += views.Row(view)[at];
  }
  return sum / count / views.rows();
}

double DetectorNoise(const Image& views) {
  constexpr int kMostViews = 16;
  std::vector<float> sizes;
  for (int view = 0; view < views.rows(); view += DivideRoundingUp(views.rows(), kMostViews)) {
    const float* row = views.Row(view);
    for (int at = 1; at + 1 < views.width(); ++at)
      sizes.push_back(std::abs(row[at - 1] - 2 * row[at] + row[at + 1]));
  }
  // The upper quartile lies in the sample's shadow, where the noise is greater than in air.
  constexpr double kNormalUpperQuartile = 1.15;  // Of the absolute value.
  return Quantile(sizes, 0.75) / kNormalUpperQuartile / std::sqrt(6);
}

bool IsTruncated(const Image& views) {
  constexpr double kLeastShare = 0.08;  // Of the greatest line integrals.
  constexpr double kLeastDeviations = 3;
  constexpr double kShareOfViews = 0.1;
  const int count = std::min(3, views.width());
  std::vector<float> ends;
  for (int view = 0; view < views.rows(); ++view) {
    const float* row = views.Row(view);
    ends.push_back(std::max(*std::min_element(row, row + count),
                            *std::min_element(row + views.width() - count, row + views.width())));
  }
  return Quantile(ends, 1 - kShareOfViews) > std::max(kLeastShare * UsualRange(views).greatest,
                                                      kLeastDeviations * DetectorNoise(views));
}

void Widen(double radius, Sinogram& sinogram, Beam& beam) {
  const int width = beam.detectors;
  const int left = std::max(0, static_cast<int>(std::ceil(radius - beam.axis - 1)));
  const int right = std::max(0, static_cast<int>(std::ceil(radius + beam.axis - width)));
  if (left + right == 0) return;
  beam.axis += left;
  beam.detectors += left + right;
  const auto taper = [](int count) {
    std::vector<float> shares(count);
    for (int at = 0; at < count; ++at)
      shares[at] =
          static_cast<float>(std::pow(std::cos(std::numbers::pi / 2 * (at + 1) / (count + 1)), 2));
    return shares;
  };
  const std::vector<float> before = taper(left);
  const std::vector<float> after = taper(right);
  const Extent extent{beam.detectors, beam.views()};
  Sinogram wide{Image(extent, 1), Image(extent, 1)};
  ForEachRow(extent, 2, [&](int view) {
    float* row = wide.values.Row(view) + left;
    std::copy_n(sinogram.values.Row(view), width, row);
    for (int at = 0; at < left; ++at) row[-1 - at] = row[0] * before[at];
    for (int at = 0; at < right; ++at) row[width + at] = row[width - 1] * after[at];
    if (sinogram.known.empty()) {
      std::fill_n(wide.known.Row(view) + left, width, 1.0F);
    } else {
      std::copy_n(sinogram.known.Row(view), width, wide.known.Row(view) + left);
    }
  });
  sinogram = std::move(wide);
}

}  // namespace gibbs::tomography
