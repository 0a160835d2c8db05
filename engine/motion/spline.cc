#include "engine/motion/spline.h"

#include <Eigen/Dense>
#include <array>
#include <unsupported/Eigen/KroneckerProduct>

#include <algorithm>
#include <cmath>

#include <optional>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/parallel.h"
#include "engine/motion/normal_equations.h"

namespace gibbs::motion {
namespace {

// The four control points that reach a position along one axis, and their weights.
struct Span {
  Span(double position, double spacing, int points)
      : first(std::min(static_cast<int>(position / spacing), points - 4)) {
    const auto t = static_cast<float>(position / spacing - first);
    const float rest = 1 - t;
    weights << rest * rest * rest, (3 * t - 6) * t * t + 4, (3 * rest - 6) * rest * rest + 4,
        t * t * t;
    weights /= 6;
  }

  int first;
  Eigen::Vector4f weights;
};

// The map is affine(p + displacement(p)). Coefficients are in full-size pixels: x and y of each
// control point, row by row.
class Spline {
 public:
  Spline(Extent extent, int cells, Homography affine)
      : spacing_(std::max(extent.width, extent.height) / static_cast<double>(cells)),
        columns_(3 + static_cast<int>(std::ceil(extent.width / spacing_ - 1e-9))),
        rows_(3 + static_cast<int>(std::ceil(extent.height / spacing_ - 1e-9))),
        affine_(std::move(affine)),
        coefficients(Eigen::VectorXd::Zero(2L * columns_ * rows_)) {}

  // At a level of the pyramid, in its pixels.
  Image Flow(Extent extent, int level) const {
    const std::vector<Span> spans = Spans(extent.width, level);
    const auto scale = static_cast<float>(std::ldexp(1, level));
    const Eigen::Matrix<float, 2, 3> affine = affine_.topRows<2>().cast<float>() / scale;
    Image flow(extent, 2);
    ForEachRow(extent, 8, [&](int row) {
      const Span down(row * scale, spacing_, rows_);
      const Eigen::VectorXf line =
          coefficients.reshaped(2 * columns_, rows_).middleCols<4>(down.first).cast<float>() *
          down.weights;
      for (int x = 0; x < extent.width; ++x) {
        const Eigen::Vector2f pixel(x, row);
        const Eigen::Vector2f moved = scale * pixel + Eigen::Map<const Eigen::Matrix<float, 2, 4>>(
                                                          &line[2L * spans[x].first]) *
                                                          spans[x].weights;
        const Eigen::Vector2f motion = affine * moved.homogeneous() - pixel;
        flow.Row(row, 0)[x] = motion.x();
        flow.Row(row, 1)[x] = motion.y();
      }
    });
    return flow;
  }

  // Adds up J'J and J'r, given each pixel's weighted slopes in x and y and residual r, as three
  // channels.
  void Accumulate(const Image& terms, int level, Eigen::MatrixXd& normal,
                  Eigen::VectorXd& pull) const {
    const std::vector<Span> spans = Spans(terms.width(), level);
    const double scale = std::ldexp(1, level);
    // Each row of cells has its own block of four rows of control points.
    std::vector<Eigen::MatrixXd> blocks(rows_ - 3,
                                        Eigen::MatrixXd::Zero(8L * columns_, 8L * columns_ + 1));
    ParallelFor(rows_ - 3, [&](int cell_row) {
      for (int row = 0; row < terms.rows(); ++row) {
        const Span down(row * scale, spacing_, rows_);
        if (down.first == cell_row)
          AccumulateRow(terms, row, spans, down.weights.cast<double>(), blocks[cell_row]);
      }
    });
    for (int cell_row = 0; cell_row < rows_ - 3; ++cell_row) {
      const Eigen::Index start = 2L * columns_ * cell_row;
      const Eigen::Index size = blocks[cell_row].rows();
      normal.block(start, start, size, size) += blocks[cell_row].leftCols(size) / (scale * scale);
      pull.segment(start, size) += blocks[cell_row].col(size) / scale;
    }
  }

  // The sum of the control points' squared third differences, and a little of their second ones.
  Eigen::MatrixXd Bending() const {
    const std::array<Eigen::VectorXd, 4> differences = {
        Eigen::VectorXd{{1}}, Eigen::VectorXd{{-1, 1}}, Eigen::VectorXd{{1, -2, 1}},
        Eigen::VectorXd{{-1, 3, -3, 1}}};
    const auto squares = [&](int order, int points) {
      Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(points, points);
      for (int at = 0; at + order < points; ++at)
        sum.block(at, at, order + 1, order + 1) +=
            differences[order] * differences[order].transpose();
      return sum;
    };
    Eigen::MatrixXd bending = Eigen::MatrixXd::Zero(coefficients.size(), coefficients.size());
    for (const auto& [order, share] : {std::pair(2, 0.01), {3, 1.0}}) {
      for (int across = 0; across <= order; ++across) {
        const Eigen::MatrixXd line =
            Eigen::kroneckerProduct(squares(across, columns_), Eigen::Matrix2d::Identity());
        bending += share * std::abs(differences[order][across]) *
                   Eigen::kroneckerProduct(squares(order - across, rows_), line);
      }
    }
    return bending;
  }

 private:
  std::vector<Span> Spans(int width, int level) const {
    std::vector<Span> spans;
    spans.reserve(width);
    for (int x = 0; x < width; ++x) spans.emplace_back(std::ldexp(x, level), spacing_, columns_);
    return spans;
  }

  void AccumulateRow(const Image& terms, int row, const std::vector<Span>& spans,
                     const Eigen::Vector4d& down, Eigen::MatrixXd& block) const {
    ThrowIfCancelled();
    for (int x = 0; x < terms.width();) {
      const int first = spans[x].first;
      Eigen::Matrix<float, 8, 8> normal = Eigen::Matrix<float, 8, 8>::Zero();
      Eigen::Matrix<float, 8, 1> pull = Eigen::Matrix<float, 8, 1>::Zero();
      for (; x < terms.width() && spans[x].first == first; ++x) {
        const Eigen::Matrix<float, 8, 1> slopes =
            (Eigen::Vector2f(terms.Row(row, 0)[x], terms.Row(row, 1)[x]) *
             spans[x].weights.transpose())
                .reshaped();
        normal.noalias() += slopes.lazyProduct(slopes.transpose());
        pull += slopes * terms.Row(row, 2)[x];
      }
      for (Eigen::Index i = 0; i < 4; ++i) {
        block.block<8, 1>(2 * (i * columns_ + first), block.rows()) +=
            down[i] * pull.cast<double>();
        for (Eigen::Index j = 0; j < 4; ++j)
          block.block<8, 8>(2 * (i * columns_ + first), 2 * (j * columns_ + first)) +=
              down[i] * down[j] * normal.cast<double>();
      }
    }
  }

  double spacing_;
  int columns_;
  int rows_;
  Homography affine_;

 public:
  Eigen::VectorXd coefficients;
};

// Gauss-Newton steps at one level. `stiffness` weighs the bending, in units of the residuals'
// variance.
void Refine(const Image& fixed, const Image& moving, int level, Spline& spline, double& stiffness,
            Alignment& alignment) {
  const Interpolator source(moving);
  const Eigen::MatrixXd bending = spline.Bending();
  const Eigen::Index count = bending.rows();
  Photometry photometry;
  for (int step = 0; step < (level == 0 ? 6 : 10); ++step) {
    ++alignment.iterations;
    Image inside;
    const Image warped = source.Warp(spline.Flow(fixed.extent(), level), &inside);
    const std::optional<Misfit> misfit = FitPhotometry(fixed, warped, inside, photometry);
    if (!misfit) return;
    alignment.misfit = misfit->squares / 2;
    // Smoothing makes neighbouring residuals alike, so each says less than its size suggests.
    const double variance = 6 * std::max(1e-6, misfit->squares / misfit->weight);
    Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(count, count);
    Eigen::VectorXd pull = Eigen::VectorXd::Zero(count);
    spline.Accumulate(WeightedSlopes(fixed, warped, inside, photometry), level, normal, pull);
    normal += variance * stiffness * bending;
    normal.diagonal().array() += 1e-6 * variance;
    const Eigen::LLT<Eigen::MatrixXd> factor(normal);
    const Eigen::VectorXd change =
        factor.solve(pull - variance * stiffness * bending * spline.coefficients);
    if (factor.info() != Eigen::Success || !change.allFinite()) return;
    const double pixels = std::ldexp(change.norm() / std::sqrt(count), -level);
    spline.coefficients += change / std::max(1.0, pixels / 1.5);
    if (step % 2 == 1) {
      // Six affine motions are free; the data determine so many of the others.
      const double determined =
          static_cast<double>(count) - 6 - variance * stiffness * factor.solve(bending).trace();
      const double bent = spline.coefficients.dot(bending * spline.coefficients);
      stiffness = std::clamp(std::max(determined, 0.01) / std::max(bent, 1e-12), stiffness / 8,
                             std::min(1e6, 8 * stiffness));
    }
    if (pixels < 3e-3 && step > 1) return;
  }
}

}  // namespace

SplineFit FitSpline(const std::vector<Image>& fixed, const std::vector<Image>& moving,
                    const Alignment& start, int cells, const RunControl& control) {
  const Extent extent = fixed[0].extent();
  Spline spline(extent, cells, start.map);
  SplineFit fit{.alignment = start};
  const int search = SearchLevel(fixed, moving);
  // At first, a bend of a fiftieth of a cell is usual.
  double stiffness = std::pow(50.0 * cells / std::max(extent.width, extent.height), 2);
  for (int level = static_cast<int>(std::min(fixed.size(), moving.size())) - 1; level >= 0;
       --level) {
    if (level < search && control.Interruption()) break;
    if (level == 0 || std::max(fixed[level].width(), fixed[level].rows()) >= 4 * cells)
      Refine(fixed[level], moving[level], level, spline, stiffness, fit.alignment);
  }
  Image inside;
  const Image warped =
      Interpolator(moving[search]).Warp(spline.Flow(fixed[search].extent(), search), &inside);
  fit.alignment.agreement = Compare(fixed[search], warped, inside, moving[search].extent());
  fit.flow = spline.Flow(extent, 0);
  return fit;
}

double SplineBytes(Extent fixed, int cells) {
  return Image::Bytes(fixed, 7) + 8 * 8 * std::pow(2 * std::pow(cells + 3, 2), 2);
}

}  // namespace gibbs::motion
