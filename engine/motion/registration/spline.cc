#include "engine/motion/registration/spline.h"

#include <algorithm>
#include <cmath>
#include <unsupported/Eigen/KroneckerProduct>
#include <utility>
#include <vector>

#include "engine/core/cancellation.h"
#include "engine/core/random.h"

namespace gibbs::motion {
namespace {

using Sparse = Eigen::SparseMatrix<double>;

// Smoothing makes neighbouring residuals alike, so the data term counts each about so many times.
constexpr double kOvercount = 5;
constexpr double kUsualBend = 0.02;  // In cells; it gives the first stiffness.
constexpr double kLeastCellPixels = 4;
constexpr double kSecondOrderShare = 0.01;

// D' D, where D takes differences of this order along a line of points.
Sparse SquaredDifferences(int order, int points) {
  Eigen::MatrixXd differences = Eigen::MatrixXd::Identity(points, points);
  for (int rows = points - 1; rows >= std::max(0, points - order); --rows)
    differences = (differences.bottomRows(rows) - differences.topRows(rows)).eval();
  return Eigen::MatrixXd(differences.transpose() * differences).sparseView();
}

Sparse Bending(const std::array<int, 3>& points) {
  constexpr std::array kFactorials = {1.0, 1.0, 2.0, 6.0};
  const int count = points[0] * points[1] * points[2];
  Sparse bending(count, count);
  for (const auto& [order, share] : {std::pair(2, kSecondOrderShare), {3, 1.0}}) {
    for (int x = 0; x <= order; ++x) {
      for (int y = 0; x + y <= order; ++y) {
        const int z = order - x - y;
        const Sparse slice = Eigen::kroneckerProduct(SquaredDifferences(y, points[1]),
                                                     SquaredDifferences(x, points[0]));
        bending += share * kFactorials[order] / (kFactorials[x] * kFactorials[y] * kFactorials[z]) *
                   Sparse(Eigen::kroneckerProduct(SquaredDifferences(z, points[2]), slice));
      }
    }
  }
  return bending;
}

}  // namespace

// (B' C B + stiffness K) x = b, where B takes control points to the shifts of the blocks, C holds
// their curvatures, and K is the bending. B is applied one axis at a time.
class SplineMotion::NormalEquations {
 public:
  NormalEquations(const SplineMotion& spline, const Level& level, const BlockTerms& blocks)
      : spline_(spline),
        blocks_(blocks),
        dimensions_(spline.dimensions_),
        pixels_(spline.cell_.cwiseQuotient(level.fixed.scale).cast<float>()) {
    const std::array counts = {blocks.grid.width, blocks.grid.height, blocks.grid.depth};
    for (int axis = 0; axis < dimensions_; ++axis) {
      bases_[axis] = Eigen::MatrixXf::Zero(counts[axis], spline.points_[axis]);
      for (int block = 0; block < counts[axis]; ++block) {
        const auto [first, weights] =
            spline.Span(axis, level.fixed.scale[axis] * blocks.Centre(block));
        bases_[axis].block<1, 4>(block, first) = weights;
      }
    }
    // Row sums stand in for the diagonal.
    lumped_ = Gather([&](const BlockTerm& term, size_t /*block*/) {
                return Eigen::Vector3f(term.curvature.diagonal().cwiseAbs().cwiseProduct(pixels_));
              }) *
              std::pow(0.5, dimensions_);
  }

  Eigen::VectorXd DataPull() const {
    return Gather([](const BlockTerm& term, size_t /*block*/) { return term.pull; });
  }

  // By conjugate gradients.
  Eigen::VectorXd Solve(Eigen::VectorXd residual) const {
    const int most_iterations = dimensions_ == 2 ? 100 : 40;
    constexpr double kTolerance = 1e-2;
    const Eigen::VectorXd inverse =
        (lumped_ + spline_.stiffness_ * spline_.bending_.diagonal().replicate(dimensions_, 1))
            .cwiseInverse();
    Eigen::VectorXd solution = Eigen::VectorXd::Zero(residual.size());
    Eigen::VectorXd direction = inverse.cwiseProduct(residual);
    double square = residual.dot(direction);
    const double enough = kTolerance * kTolerance * square;
    for (int iteration = 0; iteration < most_iterations && square > enough; ++iteration) {
      ThrowIfCancelled();
      const Eigen::VectorXd pushed =
          DataProduct(direction) + spline_.stiffness_ * spline_.Bend(direction);
      const double curvature = direction.dot(pushed);
      if (!(curvature > 0)) break;
      solution += square / curvature * direction;
      residual -= square / curvature * pushed;
      const Eigen::VectorXd scaled = inverse.cwiseProduct(residual);
      const double last = std::exchange(square, residual.dot(scaled));
      direction = scaled + square / last * direction;
    }
    return solution;
  }

  // B' C B times some parameters.
  Eigen::VectorXd DataProduct(const Eigen::VectorXd& coefficients) const {
    // Each product moves the axis that it has expanded to the end, so the components end up first.
    Eigen::MatrixXf shifts = coefficients.cast<float>();
    for (int axis = 0; axis < dimensions_; ++axis) {
      shifts.resize(bases_[axis].cols(), shifts.size() / bases_[axis].cols());
      shifts = (shifts.transpose() * bases_[axis].transpose()).eval();
    }
    return Gather([&](const BlockTerm& term, size_t block) {
      const float* own = shifts.data() + block * dimensions_;
      const Eigen::Vector3f shift(own[0], own[1], dimensions_ == 3 ? own[2] : 0);
      return Eigen::Vector3f(term.curvature * shift.cwiseProduct(pixels_));
    });
  }

 private:
  // B' times a vector for each block.
  template <class Force>
  Eigen::VectorXd Gather(Force force) const {
    Eigen::MatrixXf values(dimensions_, blocks_.terms.size());
    for (size_t block = 0; block < blocks_.terms.size(); ++block) {
      const Eigen::Vector3f own = force(blocks_.terms[block], block).cwiseProduct(pixels_);
      for (int axis = 0; axis < dimensions_; ++axis)
        values.data()[block * dimensions_ + axis] = own[axis];
    }
    for (int axis = dimensions_ - 1; axis >= 0; --axis) {
      values.resize(values.size() / bases_[axis].rows(), bases_[axis].rows());
      values = (bases_[axis].transpose() * values.transpose()).eval();
    }
    return Eigen::Map<Eigen::VectorXf>(values.data(), values.size()).cast<double>();
  }

  const SplineMotion& spline_;
  const BlockTerms& blocks_;
  int dimensions_;
  Eigen::Vector3f pixels_;  // The level's, in a cell.
  std::array<Eigen::MatrixXf, 3> bases_;
  Eigen::VectorXd lumped_;
};

SplineMotion::SplineMotion(const VoxelMap& affine, const VoxelMap& to_world, Extent extent,
                           int cells)
    : affine_(affine),
      dimensions_(Dimensions(extent)),
      stiffness_(kOvercount / (kUsualBend * kUsualBend)) {
  const Eigen::Vector3d voxel = VoxelSize(to_world);
  cell_ = Sides(extent).cwiseProduct(voxel).maxCoeff() / cells * voxel.cwiseInverse();
  for (int axis = 0; axis < dimensions_; ++axis)
    points_[axis] =
        3 + std::max(1, static_cast<int>(std::ceil(Sides(extent)[axis] / cell_[axis] - 1e-9)));
  bending_ = Bending(points_);
  Deformation::Set(Eigen::VectorXd::Zero(dimensions_ * bending_.rows()));
}

double SplineMotion::Bytes(Extent extent, int cells) {
  constexpr double kPointBytes = 4000;  // Mostly the bending's entries, while they are summed.
  return kPointBytes * std::pow(cells + 3, Dimensions(extent)) + 2 * CorrelateLocallyBytes(extent) +
         sizeof(float) * (cells + 3) * Sides(extent).sum();
}

bool SplineMotion::Suits(const Level& level) const {
  return cell_.cwiseQuotient(level.fixed.scale).head(dimensions_).maxCoeff() >= kLeastCellPixels;
}

std::pair<int, Eigen::Vector4f> SplineMotion::Span(int axis, double position) const {
  if (axis >= dimensions_) return {0, Eigen::Vector4f::UnitX()};
  const int first = std::min(static_cast<int>(position / cell_[axis]), points_[axis] - 4);
  const auto t = static_cast<float>(std::min(1.0, position / cell_[axis] - first));
  const float rest = 1 - t;
  return {first, Eigen::Vector4f(rest * rest * rest, (3 * t - 6) * t * t + 4,
                                 (3 * rest - 6) * rest * rest + 4, t * t * t) /
                     6};
}

void SplineMotion::Move(const Level& level, int row, Image& positions) const {
  const Eigen::Vector3d& scale = level.fixed.scale;
  const int height = level.fixed.grey.extent().height;
  const int slice = row / height;
  const auto [top, down] = Span(1, scale.y() * (row % height));
  const auto [front, deep] = Span(2, scale.z() * slice);
  const auto per_pixel = static_cast<float>(scale.x() / cell_.x());
  for (int axis = 0; axis < dimensions_; ++axis) {
    Eigen::VectorXd line = Eigen::VectorXd::Zero(points_[0]);
    for (int z = 0; z < std::min(4, points_[2]); ++z) {
      for (int y = 0; y < 4; ++y) {
        const int start = ((axis * points_[2] + front + z) * points_[1] + top + y) * points_[0];
        line +=
            cell_[axis] / scale[axis] * deep[z] * down[y] * parameters().segment(start, points_[0]);
      }
    }
    // Within a cell, the spline is one cubic.
    float* values = positions.Row(0, axis);
    for (int cell = 0, x = 0; x < positions.width(); ++cell) {
      const Eigen::Vector4f p = line.segment<4>(cell).cast<float>() / 6;
      const std::array cubic = {p[0] + 4 * p[1] + p[2], 3 * (p[2] - p[0]),
                                3 * (p[0] + p[2]) - 6 * p[1], p[3] - p[0] + 3 * (p[1] - p[2])};
      const int end =
          cell + 4 == points_[0]
              ? positions.width()
              : std::min(positions.width(),
                         static_cast<int>(std::ceil((cell + 1) * cell_.x() / scale.x())));
      for (; x < end; ++x) {
        const float t = static_cast<float>(x) * per_pixel - static_cast<float>(cell);
        values[x] += cubic[0] + t * (cubic[1] + t * (cubic[2] + t * cubic[3]));
      }
    }
  }
  MapPositions(level.Localized(affine_), positions);
}

Eigen::VectorXd SplineMotion::Bend(const Eigen::VectorXd& coefficients) const {
  Eigen::VectorXd bent(coefficients.size());
  for (Eigen::Index start = 0; start < bent.size(); start += bending_.rows())
    bent.segment(start, bending_.rows()) = bending_ * coefficients.segment(start, bending_.rows());
  return bent;
}

double SplineMotion::PriorEnergy() const {
  return stiffness_ / 2 * parameters().dot(Bend(parameters()));
}

void SplineMotion::Prepare(const Level& level, const BlockTerms& blocks) {
  constexpr int kUpdates = 2;
  constexpr double kMostChange = 8;
  constexpr double kMostStiffness = 1e10;
  const NormalEquations equations(*this, level, blocks);
  const RandomStream random(0);
  const Eigen::VectorXd probe = Eigen::VectorXd::NullaryExpr(
      parameters().size(), [&](Eigen::Index at) { return random.Bits(at) % 2 == 0 ? 1.0 : -1.0; });
  for (int update = 0; update < kUpdates; ++update) {
    const Eigen::VectorXd best = parameters() + Solve(level, blocks).change;
    // Hutchinson's estimate of how many parameters the data determine, less the affine ones.
    const double determined =
        probe.dot(equations.Solve(equations.DataProduct(probe))) - dimensions_ * (dimensions_ + 1);
    const double likeliest =
        kOvercount * std::max(determined, 0.1) / std::max(best.dot(Bend(best)), 1e-20);
    stiffness_ = std::clamp(likeliest, stiffness_ / kMostChange,
                            std::min(kMostStiffness, kMostChange * stiffness_));
  }
}

Deformation::Step SplineMotion::Solve(const Level& level, const BlockTerms& blocks) const {
  const NormalEquations equations(*this, level, blocks);
  Step step{.pull = equations.DataPull() - stiffness_ * Bend(parameters())};
  step.change = equations.Solve(step.pull);
  step.pixels = step.change.norm() / std::sqrt(bending_.rows()) *
                cell_.cwiseQuotient(level.fixed.scale).head(dimensions_).maxCoeff();
  return step;
}

}  // namespace gibbs::motion
