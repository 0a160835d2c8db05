#pragma once

#include <Eigen/SparseCore>
#include <array>

#include "engine/motion/registration/descent.h"

namespace gibbs::motion {

inline constexpr int kMaxSplineCells = 24;

// The maps affine(p + d(p)), where d is a cubic B-spline with so many cells along the fixed image's
// longest side. The prior is stiffness / 2 times the sum of the control points' squared third
// differences, and a little of their second ones. At each level, the stiffness is the one that
// maximises the evidence (MacKay 1992).
class SplineMotion final : public Deformation {
 public:
  // `to_world` and `extent` are the fixed original's.
  SplineMotion(const VoxelMap& affine, const VoxelMap& to_world, Extent extent, int cells);

  // An upper bound on its memory.
  static double Bytes(Extent extent, int cells);

  // Whether a level has enough blocks for each cell.
  bool Suits(const Level& level) const;

  void Move(const Level& level, int row, Image& positions) const override;
  void Prepare(const Level& level, const BlockTerms& blocks) override;
  Step Solve(const Level& level, const BlockTerms& blocks) const override;
  double PriorEnergy() const override;

 private:
  class NormalEquations;

  // The first of the four control points that reach a position of the original along an axis, and
  // their weights.
  std::pair<int, Eigen::Vector4f> Span(int axis, double position) const;
  // The prior's Hessian, for a stiffness of 1, times some parameters.
  Eigen::VectorXd Bend(const Eigen::VectorXd& coefficients) const;

  // The parameters are the control points' x, row by row, then their y and z, in cells.
  VoxelMap affine_;
  int dimensions_;
  Eigen::Vector3d cell_;  // Its sides, in the original's pixels.
  std::array<int, 3> points_{1, 1, 1};
  Eigen::SparseMatrix<double, Eigen::RowMajor> bending_;
  double stiffness_;
};

}  // namespace gibbs::motion
