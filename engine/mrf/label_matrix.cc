#include "engine/mrf/label_matrix.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/core/cancellation.h"
#include "engine/mrf/costs.h"

namespace gibbs::mrf {
namespace {

constexpr double kRounding = 3e-7;

double Distance(int a, int b, int power) {
  return power == 1 ? std::abs(a - b) : (a - b) * (a - b);
}

// "V(0, 2) [4]".
std::string Term(const LabelMatrix& matrix, int a, int b) {
  return absl::StrCat("V(", a, ", ", b, ") [", matrix(a, b), "]");
}

}  // namespace

bool ExceedsRounding(double left, double right) {
  const bool whole = left == std::floor(left) && right == std::floor(right);
  return whole ? left > right : left - right > kRounding * std::abs(right);
}

LabelMatrix::LabelMatrix(int labels, std::vector<double> values)
    : labels_(labels), values_(std::move(values)) {
  if (labels < 1 || std::ssize(values_) != int64_t{labels} * labels) {
    labels_ = 0;
    values_.clear();
    return;
  }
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
    ThrowIfCancelled();
    for (int b = 0; b < labels_; ++b) {
      const double step = (*this)(a, b) - minimum_;
      if (a != b && step < cap_) slope = std::min(slope, step / Distance(a, b, power));
    }
  }
  bool exact = true;
  for (int a = 0; a < labels_; ++a) {
    for (int b = 0; b < labels_; ++b) {
      const double fitted = std::min(slope * Distance(a, b, power), cap_);
      if ((*this)(a, b) - minimum_ - fitted > kRounding * fitted) return false;
      exact &= (*this)(a, b) - minimum_ == fitted;
    }
  }
  slope_ = slope;
  fits_exactly_ = exact;
  return true;
}

absl::Status LabelMatrix::CheckSwap() const {
  const LabelMatrix& v = *this;
  for (int a = 0; a < labels_; ++a) {
    for (int b = a + 1; b < labels_; ++b) {
      GIBBS_REQUIRE(!ExceedsRounding(v(a, a) + v(b, b), v(a, b) + v(b, a)), "labels ", a, " and ",
                    b, " have ", Term(v, a, a), " + ", Term(v, b, b), " > ", Term(v, a, b), " + ",
                    Term(v, b, a));
    }
  }
  return absl::OkStatus();
}

absl::Status LabelMatrix::CheckExpansion() const {
  if (shape_ == Shape::kPotts || shape_ == Shape::kTruncatedLinear) return absl::OkStatus();
  const LabelMatrix& v = *this;
  for (int a = 0; a < labels_; ++a) {
    ThrowIfCancelled();
    for (int c = 0; c < labels_; ++c) {
      for (int b = 0; b < labels_; ++b) {
        GIBBS_REQUIRE(
            v(a, b) == kForbidden || !ExceedsRounding(v(a, b) + v(c, c), v(a, c) + v(c, b)),
            "labels ", a, ", ", b, " and ", c, " have ", Term(v, a, b), " + ", Term(v, c, c), " > ",
            Term(v, a, c), " + ", Term(v, c, b));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace gibbs::mrf
