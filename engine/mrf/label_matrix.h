#pragma once

#include <cstddef>
#include <vector>

#include "engine/core/status.h"

namespace gibbs::mrf {

// Whether `left` is greater than `right` by more than single-precision entries can be off by.
// Whole numbers are taken as exact.
bool ExceedsRounding(double left, double right);

// V(a, b): the cost, before the edge's weight, of label a at an edge's first end and b at its
// second. It recognises the shapes whose messages take linear time.
class LabelMatrix {
 public:
  // In the order of the API's MatrixShape.
  enum class Shape {
    kPotts = 1,           // minimum + cap [a != b]
    kTruncatedLinear,     // minimum + min(slope |a - b|, cap)
    kTruncatedQuadratic,  // minimum + min(slope (a - b)^2, cap)
    kGeneral,
  };

  LabelMatrix() = default;
  // `values` holds `labels` rows of `labels` entries, each finite or kForbidden. Any other
  // number of them makes a matrix of no labels, which no model accepts.
  LabelMatrix(int labels, std::vector<double> values);
  // weight * min(|a - b|^power, limit). Power 1 with limit 1 is the Potts model.
  static LabelMatrix Truncated(int labels, double weight, int power, double limit);
  static LabelMatrix Potts(int labels, double weight) { return Truncated(labels, weight, 1, 1); }

  int labels() const { return labels_; }
  double operator()(int a, int b) const { return values_[static_cast<size_t>(a) * labels_ + b]; }
  const std::vector<double>& values() const { return values_; }

  Shape shape() const { return shape_; }
  // Slope and cap never give more than the entries, which may carry single-precision rounding.
  double slope() const { return slope_; }
  // The shape's formula gives every entry to the last bit.
  bool fits_exactly() const { return fits_exactly_; }
  double minimum() const { return minimum_; }
  // The greatest finite entry and the least one that differs, both above the minimum.
  double cap() const { return cap_; }
  double least_step() const { return least_step_; }
  bool has_forbidden() const { return has_forbidden_; }

  // A move is an exact cut when each of its edges is submodular. These name the labels at fault.
  // V(a, a) + V(b, b) <= V(a, b) + V(b, a), as in a semimetric.
  absl::Status CheckSwap() const;
  // V(a, b) + V(c, c) <= V(a, c) + V(c, b) wherever V(a, b) is allowed, as in a metric.
  absl::Status CheckExpansion() const;

 private:
  bool FitTruncatedPower(int power);

  int labels_ = 0;
  std::vector<double> values_;
  Shape shape_ = Shape::kGeneral;
  double slope_ = 0;
  double minimum_ = 0;
  double cap_ = 0;
  double least_step_ = 0;
  bool has_forbidden_ = false;
  bool fits_exactly_ = false;
};

}  // namespace gibbs::mrf

// Part of the public API.
namespace gibbs {
using mrf::LabelMatrix;
}  // namespace gibbs
