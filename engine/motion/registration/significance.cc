#include "engine/motion/registration/significance.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/quantile.h"
#include "engine/core/statistics.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/motion/registration/significance.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"
#include "engine/motion/registration/gradients-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {

void GradientRow(const Image& grey, const Image& domain, int row, Image& gradients,
                 Image& squares) {
  const Extent extent = grey.extent();
  if (!IsInnerRow(extent, row % extent.height, row / extent.height)) return;
  for (int x = 0; x < extent.width; x += kFloatLanes) {
    const Floats known = domain.empty() ? Splat(1) : Load(domain.Row(row) + x);
    const Floats used =
        InnerColumns(extent.width, x, hn::IfThenElseZero(known > Splat(0.95F), Splat(1)));
    Floats square = Splat(0);
    const auto keep = [&](const auto& gradient) HWY_ATTR {
      for (int axis = 0; const Floats part : gradient) {
        Store(used * part, gradients.Row(row, axis++) + x);
        square = hn::MulAdd(used * part, part, square);
      }
    };
    extent.depth == 1 ? keep(CentralGradient<2>(grey, row, x))
                      : keep(CentralGradient<3>(grey, row, x));
    Store(square, squares.Row(row) + x);
  }
}

void ShortenRow(const Image& squares, float faint_square, int row, Image& gradients) {
  for (int x = 0; x < squares.width(); x += kFloatLanes) {
    const Floats scale = Splat(1) / hn::Sqrt(Load(squares.Row(row) + x) + Splat(faint_square));
    for (int axis = 0; axis < gradients.channels(); ++axis)
      Store(scale * Load(gradients.Row(row, axis) + x), gradients.Row(row, axis) + x);
  }
}

// With b shifted: the sums of a.b, (a.b)^2 and |a|^2 |b|^2.
Eigen::Vector3d CompareDirections(const Image& a, const Image& b, Point shift) {
  const Extent extent = a.extent();
  const int end = extent.width - std::max(0, shift.x);
  Eigen::Vector3d sums = Eigen::Vector3d::Zero();
  for (int z = std::max(0, -shift.z); z < extent.depth - std::max(0, shift.z); ++z) {
    ThrowIfCancelled();
    std::array<Floats, 3> own;
    own.fill(Splat(0));
    for (int y = std::max(0, -shift.y); y < extent.height - std::max(0, shift.y); ++y) {
      const float* first = a.Row(z * extent.height + y);
      const float* second = b.Row((z + shift.z) * extent.height + y + shift.y);
      for (int x = std::max(0, -shift.x); x < end; x += kFloatLanes) {
        std::array<Floats, 3> products;
        products.fill(Splat(0));
        for (int axis = 0; axis < a.channels(); ++axis) {
          const Floats p = ZeroFrom(end, x, Load(first + axis * a.stride() + x));
          const Floats q = Load(second + axis * a.stride() + x + shift.x);
          products = {hn::MulAdd(p, q, products[0]), hn::MulAdd(p, p, products[1]),
                      hn::MulAdd(q, q, products[2])};
        }
        own = {own[0] + products[0], hn::MulAdd(products[0], products[0], own[1]),
               hn::MulAdd(products[1], products[2], own[2])};
      }
    }
    sums += Eigen::Vector3d(SumOf(own[0]), SumOf(own[1]), SumOf(own[2]));
  }
  return sums;
}

}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::motion {
namespace {

HWY_EXPORT(GradientRow);
HWY_EXPORT(ShortenRow);
HWY_EXPORT(CompareDirections);

// Fitted on the infrared set and on unrelated photographs.
constexpr double kSignificantIfRigid = 6;
constexpr double kSignificant = 7.5;  // A richer model finds better matches by chance.
constexpr double kBeyondDoubt = 15;
constexpr double kHighCorrelation = 0.6;
constexpr double kCertainCorrelation = 0.85;  // A shared frame and vignette stay below it.
constexpr double kLargeOverlap = 0.3;
constexpr double kLeastOverlap = 0.1;
// The images are compared at a square lattice of shifts.
constexpr int kLatticeReach = 6;  // In steps either way.
constexpr int kLatticeStep = 4;   // In pixels.

// The two sums, in deviations of what independent directions would give.
Eigen::Array2d Scores(const Eigen::Vector3d& sums, int dimensions) {
  const double n = dimensions;
  const Eigen::Array2d variances(1 / n, 2 * (n - 1) / (n * n * (n + 2)));
  return Eigen::Array2d(sums[0], sums[1] - sums[2] / n) / (variances * (sums[2] + 1)).sqrt();
}

// How far the centre of a lattice of scores stands above its neighbours, along the line where that
// is least, so that a ridge counts for nothing. The unit is how far other points do by chance.
double Prominence(const Eigen::ArrayXXd& scores) {
  constexpr double kDeviationsPerMedian = 1.4826;
  const auto reach = static_cast<int>(scores.rows() / 2);
  const auto rises = [&](int x, int y) {
    return Eigen::Array4d(scores(x, y) -
                          Eigen::Array4d(scores(x - 1, y) + scores(x + 1, y),
                                         scores(x, y - 1) + scores(x, y + 1),
                                         scores(x - 1, y - 1) + scores(x + 1, y + 1),
                                         scores(x - 1, y + 1) + scores(x + 1, y - 1)) /
                              2);
  };
  std::vector<double> chance;
  for (int y = 1; y < 2 * reach; ++y) {
    for (int x = 1; x < 2 * reach; ++x) {
      if (std::max(std::abs(x - reach), std::abs(y - reach)) > 1)
        chance.push_back(std::abs(rises(x, y).mean()));
    }
  }
  return rises(reach, reach).minCoeff() /
         std::max(1.0, kDeviationsPerMedian * Quantile(chance, 0.5));
}

}  // namespace

Image EdgeDirections(const Image& grey, const Image& domain) {
  constexpr float kFaintShare = 0.5F;    // Of the median gradient's length.
  constexpr float kLeastSquare = 1e-8F;  // Blank areas do not count for that.
  Image gradients(grey.extent(), Dimensions(grey.extent()));
  Image squares(grey.extent(), 1);
  ForEachRow(grey.extent(), 2, [&](int row) {
    HWY_DYNAMIC_DISPATCH(GradientRow)(grey, domain, row, gradients, squares);
  });
  std::vector<float> sample = SampleValues(squares, 0, {}, 1024);
  std::erase_if(sample, [](float square) { return square < kLeastSquare; });
  const float faint = kFaintShare * kFaintShare * Quantile(sample, 0.5) + kLeastSquare;
  ForEachRow(grey.extent(), 2, [&](int row) {
    HWY_DYNAMIC_DISPATCH(ShortenRow)(squares, faint, row, gradients);
  });
  return gradients;
}

bool Verdict::IsConvincing() const {
  // A smooth or repeating image also fits when shifted, but then its correlation speaks for it.
  const bool alike = like_sensors && agreement.correlation >=
                                         kHighCorrelation + 6 / std::sqrt(agreement.pixels + 100);
  return agreement.overlap >= kLeastOverlap && (significance >= needed || alike);
}

bool Verdict::IsBeyondDoubt() const {
  return IsCertain() || (IsConvincing() && significance >= kBeyondDoubt);
}

bool Verdict::IsCertain() const {
  return IsConvincing() && agreement.correlation >= kCertainCorrelation &&
         agreement.overlap >= kLargeOverlap;
}

Verdict Judge(const Level& level, Resampler::Move move, MotionModel model, double merit_to_beat) {
  Image domain;
  const Image warped = level.Overlay(Resampler(level.moving.grey), move, domain);
  const Extent extent = domain.extent();
  const int dimensions = Dimensions(extent);
  const Image a = EdgeDirections(level.fixed.grey, domain);
  const Image b = EdgeDirections(warped, domain);
  const Eigen::Vector3d sums = HWY_DYNAMIC_DISPATCH(CompareDirections)(a, b, {});
  const Eigen::Array2d scores = Scores(sums, dimensions);
  const int kind = scores[0] >= scores[1] ? 0 : 1;

  double significance = 0;
  if (const int reach =
          std::min(kLatticeReach, std::min(extent.width, extent.height) / (2 * kLatticeStep));
      reach >= 3 && scores[kind] > merit_to_beat) {
    const int side = 2 * reach + 1;
    std::array lattices = {Eigen::ArrayXXd(side, side), Eigen::ArrayXXd(side, side)};
    ParallelFor(side, [&](int y) {
      for (int x = 0; x < side; ++x) {
        const Point shift{(x - reach) * kLatticeStep, (y - reach) * kLatticeStep};
        const Eigen::Array2d own =
            Scores(HWY_DYNAMIC_DISPATCH(CompareDirections)(a, b, shift), dimensions);
        for (const int which : {0, 1}) lattices[which](x, y) = own[which];
      }
    });
    significance = std::max(Prominence(lattices[0]), Prominence(lattices[1]));
  }
  const auto size = [](const Scan& scan) {
    return static_cast<double>(scan.grey.extent().pixels()) *
           (scan.known.empty() ? 1 : Mean(scan.known));
  };
  const double pixels = Dot(domain, domain);
  const double correlation =
      kind == 0 ? sums[0] / std::sqrt(Dot(a, a) * Dot(b, b) + 1e-12)
                : (dimensions * sums[1] / (sums[2] + 1e-12) - 1) / (dimensions - 1);
  return {
      .agreement = {.correlation = sums[2] > 0 ? correlation : 0,
                    .overlap = std::min(1.0, pixels / std::max(1.0, std::min(size(level.fixed),
                                                                             size(level.moving)))),
                    .pixels = pixels},
      .like_sensors = kind == 0,
      .merit = scores[kind],
      .significance = significance,
      .needed = model <= MotionModel::kRigid ? kSignificantIfRigid : kSignificant};
}

}  // namespace gibbs::motion
#endif
