#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/core/driver.h"
#include "engine/core/l_curve.h"
#include "engine/core/magnitude.h"
#include "engine/core/overlapping_tiles.h"
#include "engine/core/status.h"
#include "engine/mrf/solve.h"
#include "engine/variational/operators/linear_operator.h"

namespace gibbs::restoration {

// In the order of the API's Prior.
enum class Prior {
  kTv = 1,
  kAnisotropicTv,
  kDct,
  kNonlocal,
  kTikhonov,
  kHuber,
  kSmoothL1,
  kTgv,
  kLp,
  kL0,
  kTruncatedQuadratic,
  kGemanMcClure,
  kHebertLeahy,
  kCharbonnier,
  kGemanReynolds,
  kHaar,
  kDaubechies,
  kDctL1,
  kPca,
  kLearnt,
};

// In the order of the API's RestorationSolver.
enum class RestorationSolver {
  kPrimalDual = 1,
  kShrinkage,
  kSplitting,
  kAdmm,
  kFista,
  kArtur,
  kLegend,
  kGnc,
  kMeanField,
  kLabels,
};

inline constexpr int kDefaultLevels = 64;

// Stands for an input whose size is not known yet.
inline constexpr Space kGreyPicture{{1, 1}, 1};

// What all restoration jobs take. What is unset is chosen from the data; docs/restoration.md has
// the units.
struct RestorationOptions {
  std::optional<Prior> prior;
  std::optional<RestorationSolver> solver;
  std::optional<double> sigma;
  std::optional<double> lambda;
  std::optional<double> tolerance;
  std::optional<int> max_iterations;

  std::optional<double> delta;
  std::optional<double> power;
  bool anisotropic = false;
  bool separate_channels = false;
  bool synthesis = false;
  std::optional<int> reweightings;
  std::optional<int> levels;
  std::optional<MrfSolver> label_solver;

  int l_curve_points = 0;
  bool edges = false;
  Effort effort = Effort::kDefault;
  uint64_t seed = 0;
  Spacing spacing;
  double tile_bytes = kTileBytes;
};

struct Method {
  Prior prior = Prior::kTv;
  RestorationSolver solver = RestorationSolver::kPrimalDual;
};

struct RestorationResult {
  Image image;
  Image edges;  // If asked for: the line process, from 0 at an edge to 1.
  std::optional<double> sigma;
  double lambda = 0;
  std::optional<double> delta;
  std::vector<LCurvePoint> l_curve;
  SolveSummary summary;
};

}  // namespace gibbs::restoration

// Part of the public API.
namespace gibbs {
using restoration::kDefaultLevels;
using restoration::kGreyPicture;
using restoration::Method;
using restoration::Prior;
using restoration::RestorationOptions;
using restoration::RestorationResult;
using restoration::RestorationSolver;
}  // namespace gibbs
