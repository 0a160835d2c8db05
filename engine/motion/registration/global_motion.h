#pragma once

#include <vector>

#include "engine/motion/registration/descent.h"

namespace gibbs::motion {

// The maps start * exp(sum of parameter_k G_k), where the G_k generate a model's motions in the
// fixed image's physical coordinates. So a rigid map stays rigid, whatever the voxels' shape.
class GlobalMotion final : public Deformation {
 public:
  // The model is not kSpline. `to_world` and `extent` are the fixed original's.
  GlobalMotion(MotionModel model, const VoxelMap& start, const VoxelMap& to_world, Extent extent);

  // Between the originals' pixels.
  const VoxelMap& map() const { return map_; }

  void Move(const Level& level, int row, Image& positions) const override;
  Step Solve(const Level& level, const BlockTerms& blocks) const override;
  void Set(const Eigen::VectorXd& parameters) override;

 private:
  VoxelMap start_;
  VoxelMap map_;
  std::vector<VoxelMap> generators_;  // In the fixed original's pixels.
};

}  // namespace gibbs::motion
