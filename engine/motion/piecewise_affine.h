#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/core/driver.h"
#include "engine/motion/segments.h"

namespace gibbs::motion {

// Fills in and cleans scattered matches with one affine function f_s for each segment s: a slanted
// plane of disparity, or a flow with zoom and shear. After Yamaguchi et al. (2014), it minimises
//
//   sum over matches i of  weight_i min(|f_s(i)(p_i) - value_i|, tolerance)
//   + sum over boundaries (s, t) of  smoothness w_st length_st min(|f_s - f_t|, jump),
//
// where |f_s - f_t| is the root mean square around the boundary, and w falls with the contrast
// between the segments. A move offers every segment one candidate, which a block of cells shares,
// and a minimum cut decides who takes it (local expansion, Taniai et al. 2018). Reweighted least
// squares then adjusts all functions. Neither step raises the energy.

struct Match {
  int x = 0;
  int y = 0;
  Eigen::Vector2f value;  // A flow, or a disparity and 0.
  float weight = 1;       // The pixels that it stands for.
};

// Takes (x, y, 1) to a value.
using AffineFunction = Eigen::Matrix<float, 2, 3>;

struct AffineFitOptions {
  float tolerance;   // In pixels.
  float jump;        // In pixels.
  float smoothness;  // The pixels of matches that one pixel of boundary weighs.
  float contrast;    // The difference in grey levels at which w has fallen to about 1 / e.
  int rounds;        // Of a move at each size of block.
  uint64_t seed = 0;
};

struct AffineFit {
  std::vector<AffineFunction> functions;  // One for each segment; zero if there is no match at all.
  SolveSummary summary;
};

AffineFit FitPiecewiseAffine(const Segments& segments, const std::vector<Match>& matches,
                             const AffineFitOptions& options, std::string_view stage,
                             RunControl& control);

// The first so many components of the functions, at each pixel.
Image Render(const Segments& segments, const std::vector<AffineFunction>& functions, int channels);

// An upper bound on the memory of the segments, the fit and so many matches.
double PiecewiseAffineBytes(Extent extent, int side, double matches);

}  // namespace gibbs::motion
