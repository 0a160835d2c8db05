#pragma once

#include <Eigen/Core>
#include <cmath>

namespace gibbs::motion {

// Takes (x, y, 1) in one image's pixels to a multiple of the matching point in another's.
using Homography = Eigen::Matrix3d;

// The same for (x, y, z, 1) in a volume. That of an image leaves z alone.
using VoxelMap = Eigen::Matrix4d;

// In the order of the API's MotionModel.
enum class MotionModel { kTranslation = 1, kRigid, kAffine, kProjective, kSpline, kSimilarity };

// How well two images agree where they overlap.
struct Agreement {
  double correlation = 0;  // Of their gradients' directions.
  double overlap = 0;      // As a share of the smaller image.
  double pixels = 0;       // That were compared.

  // Unrelated photographs stay below this, even after a search.
  bool IsConvincing() const {
    return overlap >= 0.1 && correlation >= 0.3 + 6 / std::sqrt(pixels + 100);
  }
};

struct Alignment {
  Homography map = Homography::Identity();  // From the fixed image to the moving one.
  Agreement agreement;
  double misfit = 0;  // Half the sum of squared residuals, in deviations of the fixed image.
  int iterations = 0;
};

}  // namespace gibbs::motion

// Part of the public API.
namespace gibbs {
using motion::Agreement;
using motion::Alignment;
using motion::Homography;
using motion::MotionModel;
using motion::VoxelMap;
}  // namespace gibbs
