#include "engine/tomography/ct/consistency.h"

#include <Eigen/QR>
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "engine/tomography/ct/sinogram.h"
#include "engine/tomography/line_dft.h"

namespace gibbs::tomography {
namespace {

using std::numbers::pi;

constexpr int kLeastViews = 10;
constexpr int kLeastDetectors = 16;
constexpr int kMostViews = 256;
constexpr double kHarmonicsPerView = 0.8;

// A truncated scan is seen through a window around the axis, so both are found in turns. The window
// spoils the low frequencies, so more harmonics are taken, and a wider margin is asked for.
struct Search {
  int harmonics;
  int rounds;
  double end_share;  // Of the detector, at either end, where no axis is sought.
  double margin;     // By which another axis must lower the misfit, as a share.
};
constexpr Search kWhole{.harmonics = 64, .rounds = 1, .end_share = 0.1, .margin = 0.01};
constexpr Search kTruncated{.harmonics = 128, .rounds = 6, .end_share = 0.25, .margin = 0.1};
// In less than a half turn, moving the axis is nearly the same as moving the object.
constexpr double kNearlyHalfTurn = 0.9 * pi;
constexpr double kLimitedAngleMargin = 2;
constexpr double kWindowTaper = 0.3;  // As a share of its radius.

struct ParallelViews {
  Image slopes;  // Along the detector. Unlike the values, they are blind to a drift of the beam.
  std::vector<double> angles;
};

// A sample of the views. A fan's rays are sorted into parallel views, as far as those are whole.
ParallelViews SampleViews(const Image& views, const Beam& beam) {
  std::vector<std::pair<double, int>> sorted;
  sorted.reserve(beam.views());
  for (int view = 0; view < beam.views(); ++view) sorted.emplace_back(beam.angles[view], view);
  std::ranges::sort(sorted);
  std::vector<double> turns(beam.detectors);
  for (int at = 0; beam.is_fan() && at < beam.detectors; ++at) turns[at] = beam.FanAngle(at);
  std::vector<std::pair<double, int>> whole = sorted;
  std::erase_if(whole, [&](const auto& view) {
    return view.first + turns.front() < sorted.front().first ||
           view.first + turns.back() > sorted.back().first;
  });
  const int count = std::min(kMostViews, static_cast<int>(whole.size()));
  ParallelViews sample{Image({beam.detectors - 1, count}, 1), {}};
  std::vector<float> line(beam.detectors);
  for (int index = 0; index < count; ++index) {
    const auto [angle, view] = whole[index * whole.size() / count];
    sample.angles.push_back(angle);
    std::copy_n(views.Row(view), beam.detectors, line.begin());
    for (int at = 0; beam.is_fan() && at < beam.detectors; ++at) {
      const double wanted = angle + turns[at];
      const auto after =
          std::lower_bound(sorted.begin() + 1, sorted.end() - 1, std::pair(wanted, 0));
      const auto before = after - 1;
      const double share = (wanted - before->first) / std::max(1e-12, after->first - before->first);
      line[at] = std::lerp(views.Row(before->second)[at], views.Row(after->second)[at],
                           static_cast<float>(share));
    }
    for (int at = 0; at + 1 < beam.detectors; ++at)
      sample.slopes.Row(index)[at] = line[at + 1] - line[at];
  }
  return sample;
}

// How many functions the even or odd harmonics up to `highest` make.
int FunctionCount(int parity, int highest) {
  return parity == 0 ? highest / 2 * 2 + 1 : (highest + 1) / 2 * 2;
}

// An orthonormal basis whose first columns span the lowest harmonics of this parity.
Eigen::MatrixXf HarmonicBasis(const std::vector<double>& angles, int parity, int highest) {
  Eigen::MatrixXf basis(std::ssize(angles), FunctionCount(parity, highest));
  for (int column = 0; column < basis.cols(); ++column) {
    const int harmonic = parity == 0 ? (column + 1) / 2 * 2 : column / 2 * 2 + 1;
    for (int view = 0; view < basis.rows(); ++view)
      basis(view, column) =
          static_cast<float>(std::cos(harmonic * angles[view] - column % 2 * pi / 2));
  }
  return basis.householderQr().householderQ() *
         Eigen::MatrixXf::Identity(basis.rows(), basis.cols());
}

// misfit(axis) = constant + the real part of the sum of terms[k] exp(4 pi i k axis / period).
struct MisfitSeries {
  double At(double axis) const {
    const std::complex<double> turn = std::polar(1.0, 4 * pi * (axis - 0.5) / period);
    std::complex<double> sum = 0;
    for (auto term = terms.rbegin(); term != terms.rend(); ++term) sum = (sum + *term) * turn;
    return std::max(0.0, constant + sum.real());
  }

  // By ever finer grids.
  double Least(double begin, double end) const {
    constexpr double kPrecision = 0.002;
    const double first = begin;
    const double last = end;
    double best = begin;
    for (int points = 8 * static_cast<int>(terms.size()); end - begin > kPrecision; points = 8) {
      const double step = (end - begin) / points;
      double least = At(best);
      for (int point = 0; point <= points; ++point) {
        if (const double misfit = At(begin + point * step); misfit < least) {
          least = misfit;
          best = begin + point * step;
        }
      }
      begin = std::max(first, best - step);
      end = std::min(last, best + step);
    }
    return best;
  }

  int period = 0;
  double constant = 0;
  std::vector<std::complex<double>> terms;  // From k = 1.
  double energy = 0;
  double unit_noise = 0;  // The misfit of white noise of deviation 1.
};

MisfitSeries ExpandMisfit(const Image& slopes, const std::array<Eigen::MatrixXf, 2>& bases,
                          int highest) {
  const int detectors = slopes.width() + 1;
  MisfitSeries series{.period = FastDftLength(2 * detectors)};
  // 2 pi R f for an object a little wider than the detector, and a few more for the tail.
  const auto harmonics_at = [&](int k) {
    return static_cast<int>(std::ceil(1.1 * pi * k * detectors / series.period)) + 3;
  };
  int count = 1;
  while (2 * count < series.period && harmonics_at(count) <= highest) ++count;
  Image spectra({count, slopes.rows()}, 2);
  LineDft(series.period).ForLines(slopes.rows(), [&](LineBatch& batch, int first) {
    batch.LoadRows(ComplexView::Real(slopes), first);
    batch.Forward();
    batch.StoreRows(ComplexView::Of(spectra), first);
  });
  Eigen::VectorXf real(slopes.rows());
  Eigen::VectorXf imaginary(slopes.rows());
  for (int k = 1; k < count; ++k) {
    for (int view = 0; view < slopes.rows(); ++view) {
      real[view] = spectra.Row(view, 0)[k];
      imaginary[view] = spectra.Row(view, 1)[k];
    }
    const double energy = real.squaredNorm() + imaginary.squaredNorm();
    series.energy += energy;
    series.constant += energy;
    std::complex<double>& term = series.terms.emplace_back();
    for (const int parity : {0, 1}) {
      for (int column = 0; column < FunctionCount(parity, harmonics_at(k)); ++column) {
        const std::complex<double> part(bases[parity].col(column).dot(real),
                                        bases[parity].col(column).dot(imaginary));
        series.constant -= std::norm(part) / 2;
        // The slope is a quarter turn ahead of P, so its real part has the odd harmonics.
        term += part * part * (parity == 0 ? 0.5 : -0.5);
      }
    }
    series.unit_noise += detectors * std::pow(2 * std::sin(pi * k / series.period), 2) *
                         (slopes.rows() - harmonics_at(k));
  }
  return series;
}

Image Windowed(const Image& slopes, double axis) {
  const double radius = std::max(1.0, std::min(axis, slopes.width() - axis));
  Image windowed(slopes.extent(), 1);
  for (int at = 0; at < slopes.width(); ++at) {
    const double inside = (radius - std::abs(at + 0.5 - axis)) / (kWindowTaper * radius);
    const auto weight =
        static_cast<float>(std::pow(std::sin(pi / 2 * std::clamp(inside, 0.0, 1.0)), 2));
    for (int view = 0; view < slopes.rows(); ++view)
      windowed.Row(view)[at] = weight * slopes.Row(view)[at];
  }
  return windowed;
}

}  // namespace

Consistency MeasureConsistency(const Image& views, const Beam& beam, bool seek_axis) {
  if (beam.views() < kLeastViews || beam.detectors < kLeastDetectors) return {.axis = beam.axis};
  ParallelViews sample = SampleViews(views, beam);
  const double unit = std::sqrt(Dot(sample.slopes, sample.slopes));
  if (sample.slopes.rows() < kLeastViews || !(unit > 0)) return {.axis = beam.axis};
  Scale(sample.slopes, 1 / unit);

  const bool truncated = IsTruncated(views);
  const Search search = truncated ? kTruncated : kWhole;
  const int highest =
      std::min(search.harmonics, static_cast<int>(kHarmonicsPerView * sample.slopes.rows()));
  std::array<Eigen::MatrixXf, 2> bases;
  ParallelFor(2,
              [&](int parity) { bases[parity] = HarmonicBasis(sample.angles, parity, highest); });
  const auto expand = [&](double axis) {
    return truncated ? ExpandMisfit(Windowed(sample.slopes, axis), bases, highest)
                     : ExpandMisfit(sample.slopes, bases, highest);
  };
  const double noise = DetectorNoise(views) / unit;
  const auto judge = [&](const MisfitSeries& series, double axis) {
    constexpr double kNoiseAllowance = 2;
    // Single precision leaves this much of a perfect fit.
    constexpr double kLeastMisfit = 1e-5;
    const double energy = std::max(series.energy, 1e-30);
    const double misfit = series.At(axis) / energy + kLeastMisfit;
    return Consistency{
        .axis = axis,
        .misfit = misfit,
        .beyond_noise = misfit - kNoiseAllowance * noise * noise * series.unit_noise / energy};
  };

  MisfitSeries series = expand(beam.axis);
  const Consistency stated = judge(series, beam.axis);
  if (!seek_axis || series.terms.empty()) return stated;
  double axis = beam.axis;
  for (int round = 0; round < search.rounds; ++round) {
    if (round > 0) series = expand(axis);
    axis = series.Least(search.end_share * beam.detectors, (1 - search.end_share) * beam.detectors);
  }
  const Consistency found = judge(series, std::round(100 * axis) / 100);
  const double span = Beam{.angles = sample.angles}.Span();
  const double margin = span < kNearlyHalfTurn ? kLimitedAngleMargin : search.margin;
  return stated.misfit > (1 + margin) * found.misfit ? found : stated;
}

}  // namespace gibbs::tomography
