#include "engine/mrf/label_matrix.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/mrf/costs.h"

namespace gibbs {
namespace {

double Distance(int a, int b, int power) {
  return power == 1 ? std::abs(a - b) : (a - b) * (a - b);
}

}  // namespace

LabelMatrix::LabelMatrix(int labels, std::vector<double> values)
    : labels_(labels), values_(std::move(values)) {
  minimum_ = *std::min_element(values_.begin(), values_.end());
  if (minimum_ == kForbidden) minimum_ = 0;
  for (const double value : values_) {
    const double step = value - minimum_;
    if (value == kForbidden) {
      has_forbidden_ = true;
    } else if (step > 0) {
      least_step_ = least_step_ > 0 ? std::min(least_step_, step) : step;
      cap_ = std::max(cap_, step);
    }
  }
  if (has_forbidden_) return;
  if (FitTruncatedPower(1)) {
    shape_ = slope_ == cap_ ? Shape::kPotts : Shape::kTruncatedLinear;
  } else if (FitTruncatedPower(2)) {
    shape_ = Shape::kTruncatedQuadratic;
  }
}

LabelMatrix LabelMatrix::Truncated(int labels, double weight, int power, double limit) {
  std::vector<double> values;
  values.reserve(static_cast<size_t>(labels) * labels);
  for (int a = 0; a < labels; ++a) {
    for (int b = 0; b < labels; ++b)
      values.push_back(weight * std::min(Distance(a, b, power), limit));
  }
  return {labels, std::move(values)};
}

bool LabelMatrix::FitTruncatedPower(int power) {
  double slope = cap_;
  for (int a = 0; a < labels_; ++a) {
    for (int b = 0; b < labels_; ++b) {
      const double step = (*this)(a, b) - minimum_;
      if (a != b && step < cap_) slope = std::min(slope, step / Distance(a, b, power));
    }
  }
  constexpr double kRounding = 3e-7;
  for (int a = 0; a < labels_; ++a) {
    for (int b = 0; b < labels_; ++b) {
      const double fitted = std::min(slope * Distance(a, b, power), cap_);
      if ((*this)(a, b) - minimum_ - fitted > kRounding * fitted) return false;
    }
  }
  slope_ = slope;
  return true;
}

}  // namespace gibbs
