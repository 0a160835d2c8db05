#include "engine/motion/registration/shift_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <opencv2/imgproc.hpp>

#include "engine/core/parallel.h"
#include "engine/motion/registration/significance.h"

namespace gibbs::motion {
namespace {

// Of all poses' correlations together. Larger ones arise only beside a far smaller image.
constexpr int64_t kMostPixels = 1 << 22;
constexpr int kPeaks = 2;  // Of each correlation: one may be that of a frame that stays put.
constexpr int kPosesAtOnce = 4;

// Shifts that leave a tenth of the smaller image in common do not wrap onto each other.
cv::Size Period(Extent fixed, Extent moving) {
  const auto side = [](int a, int b) { return cv::getOptimalDFTSize(a + b - std::min(a, b) / 5); };
  return {side(fixed.width, moving.width), side(fixed.height, moving.height)};
}

// Of the directions as complex numbers, and of their squares, which forget the sign.
std::array<cv::Mat, 2> Spectra(const Image& directions, cv::Size period) {
  std::array<cv::Mat, 2> spectra;
  ParallelFor(2, [&](int kind) {
    cv::Mat& field = spectra[kind] = cv::Mat::zeros(period, CV_32FC2);
    for (int y = 0; y < directions.rows(); ++y) {
      for (int x = 0; x < directions.width(); ++x) {
        const float u = directions.Row(y, 0)[x];
        const float v = directions.Row(y, 1)[x];
        field.at<cv::Vec2f>(y, x) =
            kind == 0 ? cv::Vec2f(u, v) : cv::Vec2f(u * u - v * v, 2 * u * v);
      }
    }
    cv::dft(field, field, 0, directions.rows());
  });
  return spectra;
}

// Along one axis of a correlation.
struct Lags {
  // The shift that an index stands for.
  int Shift(int index) const {
    return index <= (period + moving - fixed) / 2 ? index : index - period;
  }
  // Chance correlations grow with the root of the overlap.
  float Weight(int index) const {
    const int overlap = std::min(fixed, moving - Shift(index)) - std::max(0, -Shift(index));
    return 1 / std::sqrt(static_cast<float>(std::max(overlap, std::min(fixed, moving) / 2 + 1)));
  }

  int fixed;
  int moving;
  int period;
};

// The peaks that stand out from their surroundings, as shifts with their heights in deviations.
std::array<std::pair<Eigen::Vector3d, double>, kPeaks> FindPeaks(const cv::Mat& fixed,
                                                                 const cv::Mat& moving, Lags across,
                                                                 Lags down) {
  constexpr int kSurround = 9;
  cv::Mat product;
  cv::mulSpectrums(moving, fixed, product, 0, true);
  cv::dft(product, product, cv::DFT_INVERSE | cv::DFT_SCALE);
  cv::Mat surface;
  cv::extractChannel(product, surface, 0);
  cv::Mat wrapped;
  cv::copyMakeBorder(surface, wrapped, kSurround, kSurround, kSurround, kSurround, cv::BORDER_WRAP);
  cv::Mat broad;
  cv::blur(wrapped(cv::Rect({kSurround, kSurround}, surface.size())), broad,
           {kSurround, kSurround});
  std::vector<float> weights(surface.cols);
  for (int x = 0; x < surface.cols; ++x) weights[x] = across.Weight(x);
  for (int y = 0; y < surface.rows; ++y) {
    const float weight = down.Weight(y);
    auto* values = surface.ptr<float>(y);
    const auto* means = broad.ptr<float>(y);
    for (int x = 0; x < surface.cols; ++x) values[x] = (values[x] - means[x]) * weights[x] * weight;
  }
  const double deviation = cv::norm(surface) / std::sqrt(surface.total()) + 1e-12;
  std::array<std::pair<Eigen::Vector3d, double>, kPeaks> peaks;
  for (auto& [shift, height] : peaks) {
    cv::Point at;
    cv::minMaxLoc(surface, nullptr, &height, nullptr, &at);
    shift = Eigen::Vector3d(across.Shift(at.x), down.Shift(at.y), 0);
    height /= deviation;
    for (int y = at.y - 1; y <= at.y + 1; ++y) {
      for (int x = at.x - 1; x <= at.x + 1; ++x)
        surface.at<float>((y + surface.rows) % surface.rows, (x + surface.cols) % surface.cols) = 0;
    }
  }
  return peaks;
}

}  // namespace

std::vector<Guess> SearchShifts(const Level& level, const std::vector<Pose>& poses, int most) {
  const Extent fixed = level.fixed.grey.extent();
  const Extent moving = level.moving.grey.extent();
  const cv::Size period = Period(fixed, moving);
  if (int64_t{period.width} * period.height * std::min<int64_t>(std::ssize(poses), 16) >
      kMostPixels)
    return {};
  const std::array spectra = Spectra(EdgeDirections(level.moving.grey, level.moving.known), period);
  const Resampler source(level.fixed.grey);
  std::vector<Guess> guesses(poses.size() * 2 * kPeaks);
  const auto search = [&](size_t index) {
    const Eigen::Affine3d pose =
        Eigen::Translation3d(Centre(fixed)) *
        Eigen::AngleAxisd(poses[index].degrees * std::numbers::pi / 180, Eigen::Vector3d::UnitZ()) *
        Eigen::Scaling(poses[index].zoom, poses[index].zoom, 1.0) *
        Eigen::Translation3d(-Centre(fixed));
    const VoxelMap back = pose.inverse().matrix();
    const auto move = [&](int /*row*/, Image& positions) { MapPositions(back, positions); };
    Image known;
    const Image posed = source.Sample(fixed, move, &known, 0);
    if (!level.fixed.known.empty()) {
      const Image mask = Resampler(level.fixed.known, true).Sample(fixed, move);
      for (int y = 0; y < fixed.height; ++y)
        std::transform(mask.Row(y), mask.Row(y) + fixed.width, known.Row(y), known.Row(y),
                       std::multiplies());
    }
    const std::array own = Spectra(EdgeDirections(posed, known), period);
    ParallelFor(2, [&](int kind) {
      Guess* guess = &guesses[(2 * index + kind) * kPeaks];
      for (const auto& [shift, height] :
           FindPeaks(own[kind], spectra[kind], {fixed.width, moving.width, period.width},
                     {fixed.height, moving.height, period.height}))
        *guess++ = {level.moving.ToOriginal() * (Eigen::Translation3d(shift) * pose).matrix() *
                        level.fixed.ToOriginal().inverse(),
                    kind == 0, height};
    });
  };
  for (size_t first = 0; first < poses.size(); first += kPosesAtOnce)
    ParallelFor(static_cast<int>(std::min<size_t>(kPosesAtOnce, poses.size() - first)),
                [&](int index) { search(first + index); });
  std::ranges::stable_sort(guesses, std::greater(), &Guess::score);
  guesses.resize(std::min<size_t>(most, guesses.size()));
  return guesses;
}

double SearchShiftsBytes(Extent fixed, Extent moving) {
  constexpr double kSearchedPixels = 1e5;  // At most, of the smaller image, unless that is narrow.
  constexpr double kPoseBytes = 80;        // For each pixel of the period.
  const cv::Size period = Period(fixed, moving);
  const int narrowest = std::min({fixed.width, fixed.height, moving.width, moving.height});
  const double shrink =
      std::clamp(static_cast<double>(std::min(fixed.pixels(), moving.pixels())) / kSearchedPixels,
                 1.0, std::max(1.0, std::pow(narrowest / 40.0, 2)));
  return kPoseBytes *
         std::min<double>(kMostPixels, 1.2 * kPosesAtOnce * period.width * period.height / shrink);
}

}  // namespace gibbs::motion
