#include "engine/motion/registration/global_motion.h"

#include <Eigen/Dense>
#include <array>
#include <cmath>

#include "engine/core/parallel.h"

namespace gibbs::motion {
namespace {

constexpr int kMostParameters = 12;

VoxelMap Unit(int row, int column) {
  VoxelMap unit = VoxelMap::Zero();
  unit(row, column) = 1;
  return unit;
}

std::vector<VoxelMap> Generators(MotionModel model, int dimensions) {
  const bool turns = model == MotionModel::kRigid || model == MotionModel::kSimilarity;
  const bool shears = model == MotionModel::kAffine || model == MotionModel::kProjective;
  std::vector<VoxelMap> generators;
  VoxelMap zoom = VoxelMap::Zero();
  for (int i = 0; i < dimensions; ++i) {
    generators.push_back(Unit(i, 3));
    zoom += Unit(i, i);
    for (int j = 0; j < dimensions; ++j) {
      if (shears) generators.push_back(Unit(i, j));
      if (turns && j < i) generators.emplace_back(Unit(i, j) - Unit(j, i));
    }
    if (model == MotionModel::kProjective) generators.push_back(Unit(3, i));
  }
  if (model == MotionModel::kSimilarity) generators.push_back(zoom);
  return generators;
}

}  // namespace

GlobalMotion::GlobalMotion(MotionModel model, const VoxelMap& start, const VoxelMap& to_world,
                           Extent extent)
    : start_(start), map_(start), generators_(Generators(model, Dimensions(extent))) {
  // To coordinates in which the image spans about -1 to 1.
  const double radius = Sides(extent).cwiseProduct(VoxelSize(to_world)).maxCoeff() / 2;
  VoxelMap to_centred = VoxelMap::Identity();
  to_centred.topLeftCorner<3, 3>() = to_world.topLeftCorner<3, 3>() / radius;
  to_centred.topRightCorner<3, 1>() = -to_centred.topLeftCorner<3, 3>() * Centre(extent);
  for (VoxelMap& generator : generators_) generator = to_centred.inverse() * generator * to_centred;
  Deformation::Set(Eigen::VectorXd::Zero(std::ssize(generators_)));
}

void GlobalMotion::Set(const Eigen::VectorXd& parameters) {
  constexpr int kOrder = 16;
  Deformation::Set(parameters);
  VoxelMap sum = VoxelMap::Zero();
  for (int k = 0; const VoxelMap& generator : generators_) sum += parameters[k++] * generator;
  VoxelMap exponential = VoxelMap::Identity();
  for (int order = kOrder; order > 0; --order)
    exponential = VoxelMap::Identity() + sum * exponential / order;
  map_ = start_ * exponential;
}

void GlobalMotion::Move(const Level& level, int /*row*/, Image& positions) const {
  MapPositions(level.Localized(map_), positions);
}

Deformation::Step GlobalMotion::Solve(const Level& level, const BlockTerms& blocks) const {
  // A block at p moves by the shift (G p).xyz - p (G p).w, which is linear in the twelve entries of
  // G's upper rows and in two more of an image's last row.
  constexpr int kEntries = kMostParameters + 2;
  using Sums = Eigen::Matrix<double, kEntries, kEntries + 1>;
  const Extent extent = level.fixed.grey.extent();
  const int dimensions = Dimensions(extent);
  const double radius = Sides(extent).maxCoeff() / 2;
  const Eigen::Vector3d centre = Centre(extent);
  const auto place = [&](int index, int axis) {
    return axis < dimensions ? (blocks.Centre(index) - centre[axis]) / radius : 0;
  };
  const Sums sums = SumOverRows(blocks.grid, 64, Sums::Zero().eval(), [&](int row, Sums& sum) {
    // Along a row that shift is a quadratic in x, so the blocks are first summed by powers of x.
    Eigen::Matrix<double, 12, 5> moments = Eigen::Matrix<double, 12, 5>::Zero();
    for (int column = 0; column < blocks.grid.width; ++column) {
      const BlockTerm& term = blocks.terms[static_cast<size_t>(row) * blocks.grid.width + column];
      Eigen::Vector<double, 12> value;
      value << term.curvature.reshaped().cast<double>(), term.pull.cast<double>();
      const double x = place(column, 0);
      moments.noalias() +=
          value * Eigen::RowVector<double, 5>(1, x, x * x, x * x * x, x * x * x * x);
    }
    const double y = place(row % blocks.grid.height, 1);
    const double z = place(row / blocks.grid.height, 2);
    std::array<Eigen::Matrix<double, 3, kEntries>, 3> shifts;  // By the power of x.
    for (auto& shift : shifts) shift.setZero();
    for (Eigen::Index axis = 0; axis < 3; ++axis) {
      shifts[0].block<1, 4>(axis, 4 * axis) << 0, y, z, 1;
      shifts[1](axis, 4 * axis) = 1;
    }
    shifts[2](0, kMostParameters) = -1;
    shifts[1](1, kMostParameters) = shifts[1](0, kMostParameters + 1) = -y;
    shifts[0](1, kMostParameters + 1) = -y * y;
    for (int i = 0; i < 3; ++i) {
      Eigen::Matrix<double, 3, kEntries + 1> pushed =
          Eigen::Matrix<double, 3, kEntries + 1>::Zero();
      for (int j = 0; j < 3; ++j)
        pushed.leftCols<kEntries>() +=
            Eigen::Map<const Eigen::Matrix3d>(&moments(0, i + j)).lazyProduct(shifts[j]);
      pushed.col(kEntries) = moments.col(i).tail<3>();
      sum += shifts[i].transpose().lazyProduct(pushed);
    }
  });

  VoxelMap to_original = VoxelMap::Identity();
  to_original.topRows<3>() << radius * Eigen::Matrix3d::Identity(), centre;
  to_original = level.fixed.ToOriginal() * to_original;
  Eigen::MatrixXd entries(kEntries, generators_.size());
  for (int k = 0; const VoxelMap& generator : generators_) {
    VoxelMap local = to_original.inverse() * generator * to_original;
    local -= local(3, 3) * VoxelMap::Identity();  // A multiple of the identity moves nothing.
    entries.col(k++) << radius * local.topRows<3>().reshaped<Eigen::RowMajor>(),
        radius * local(3, 0), radius * local(3, 1);
  }
  Eigen::MatrixXd normal = entries.transpose() * sums.leftCols<kEntries>() * entries;
  normal.diagonal().array() += 1e-6 * normal.trace() + 1e-12;
  Step step{.pull = entries.transpose() * sums.col(kEntries)};
  step.change = normal.ldlt().solve(step.pull);
  step.pixels = (entries * step.change).norm();
  return step;
}

}  // namespace gibbs::motion
