#pragma once

#include <Eigen/Core>
#include <vector>

#include "engine/core/planes.h"

namespace gibbs::motion {

// The data term of registration. The fixed image is cut into small blocks, and in each the two
// images may differ by a gain and an offset of their own. With rho their correlation in a block of
// n pixels, the energy is
//
//   sum over blocks of (n / 2) log(1 - k s),   s = rho for like sensors, and else rho^2.
//
// For s = rho^2 and k = 1 this is minus the mutual information of locally Gaussian values. k is a
// little less, which bounds what a block can gain, so that a few strong edges never outvote a
// scene. Like sensors keep the sign of an edge, and using that bears far more noise.

inline constexpr int kImageBlockSide = 8;
inline constexpr int kVolumeBlockSide = 6;

// The Gauss-Newton model of one block's energy under a small shift d of its pixels' positions:
// d' curvature d / 2 - pull' d.
struct BlockTerm {
  Eigen::Matrix3f curvature = Eigen::Matrix3f::Zero();
  Eigen::Vector3f pull = Eigen::Vector3f::Zero();
};

struct BlockTerms {
  // The position of the centre of the block with this index along any axis that is not flat.
  double Centre(int index) const { return side * index + (side - 1) / 2.0; }

  int side = 0;
  Extent grid;
  std::vector<BlockTerm> terms;  // Row by row.
  double energy = 0;
};

// Of two grey images or volumes of one size, over the pixels where `domain` is 1.
BlockTerms CorrelateLocally(const Image& fixed, const Image& warped, const Image& domain,
                            bool like_sensors);

// An upper bound on its memory, its result included.
double CorrelateLocallyBytes(Extent extent);

}  // namespace gibbs::motion
