#pragma once

#include <span>
#include <vector>

#include "engine/core/planes.h"

namespace gibbs::labeling {

// Row kernels for learning and applying class models. Each works on whole vectors, so an output
// row's padding is written too; it is kept finite, and at zero where it holds probabilities.

inline constexpr int kMaxComponents = 16;
inline constexpr int kMaxBands = 256;

// -log of a weighted Gaussian density: constant + m / 2, with m = |W (y - mean)|^2. With v degrees
// of freedom in d bands it is Student's: constant + (v + d) / 2 log(1 + m / v).
struct WhitenedGaussian {
  std::vector<float> mean;
  std::vector<float> whitening;  // W's lower triangle, row by row, or its diagonal alone.
  bool diagonal = false;
  float constant = 0;
  float degrees_of_freedom = 0;  // None: Gaussian.
};

// One band's term of a class's cost: linear z + square z^2, with z = (y - centre) * scale.
struct BandPolynomial {
  float centre = 0;
  float scale = 1;
  float linear = 0;
  float square = 0;
};

// A ramp from 0 at `start` to `rise` at start + 1 / steepness. Sums of them are piecewise linear.
struct Ramp {
  float start;
  float steepness;
  float rise;
};

// A decision tree whose leaves are numbered in preorder. A pixel starts at leaf 0, and each split
// in turn sends on those that are at its first leaf and above its threshold: no step needs a
// lookup.
struct FlatTree {
  static constexpr int kClassBlock = 8;

  struct Split {
    int feature;
    float threshold;
    float first_leaf;
    float second_leaf = 0;  // The first under its second child.
  };

  std::vector<Split> splits;  // In preorder.
  ptrdiff_t stride = 0;       // The classes, rounded up to whole blocks.
  std::vector<float> votes;   // For each leaf, and each class.
};

struct MeanFieldSums {
  double data = 0;  // Expected cost.
  double entropy = 0;
  double edges = 0;      // Each counted from both its ends, as is the next.
  double agreement = 0;  // Expected edges whose ends have the same class.

  MeanFieldSums& operator+=(const MeanFieldSums& other) {
    data += other.data;
    entropy += other.entropy;
    edges += other.edges;
    agreement += other.agreement;
    return *this;
  }
};

struct ClassKernels {
  // costs <- -log sum over components of exp(-cost).
  void (*mixture)(std::span<const WhitenedGaussian> components, const Image& values, int row,
                  float* costs);
  // costs += the sum over bands of their polynomials.
  void (*add_polynomials)(std::span<const BandPolynomial> terms, const Image& values, int row,
                          float* costs);
  // costs += the sum of the ramps at `values`.
  void (*add_ramps)(std::span<const Ramp> ramps, const float* values, int width, float* costs);
  // shares(k) <- weight * softmax over k of (coupling * the neighbours' shares(k) - costs(k)), with
  // 4 neighbours, or 6 in a volume, each divided by its distance. Without coupling this is the
  // plain E step.
  // Returns the sums over edges alone.
  MeanFieldSums (*update_shares)(const Image& costs, const Image& weight, float coupling,
                                 Spacing spacing, int row, Image& shares);
  // All sums, for the shares as they are.
  MeanFieldSums (*measure_shares)(const Image& costs, const Image& weight, Spacing spacing, int row,
                                  const Image& shares);
  // With z = (1, (y - centre) * scale), adds to `sums` the lower triangle of the weighted sum of
  // z z', row by row, for each channel of `shares` in turn.
  void (*add_moments)(const Image& values, const Image& shares,
                      std::span<const BandPolynomial> standardize, int row, double* sums);
  // costs(k) <- weight * (costs(k) + log sum of exp(-costs)): minus the log of a softmax.
  void (*normalize_costs)(const Image& weight, int row, Image& costs);
  // votes += say * the sum of the trees' votes, for one row of features.
  void (*add_tree_votes)(std::span<const FlatTree> trees, const Image& features, const float* say,
                         int row, Image& votes);
  // votes += share * say * the softmax of scores. Each class has a constant and then a coefficient
  // for each feature.
  void (*add_softmax)(std::span<const float> coefficients, float share, const Image& features,
                      const float* say, int row, Image& votes);
  // values <- -log(values + least).
  void (*negative_log)(float* values, int width, float least);
  // values <- exp(values).
  void (*exponentiate)(float* values, int width);
};

ClassKernels SelectClassKernels();

}  // namespace gibbs::labeling
