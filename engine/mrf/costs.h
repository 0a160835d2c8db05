#pragma once

#include <limits>
#include <utility>

#include "engine/core/planes.h"

namespace gibbs::mrf {

// A hard constraint: no solution may pay this.
inline constexpr double kForbidden = std::numeric_limits<double>::infinity();

// Planes of costs: single precision where that holds them exactly, double precision otherwise.
class Costs {
 public:
  Costs() = default;
  explicit Costs(Planes<float> values) : narrow_(std::move(values)) {}
  explicit Costs(Planes<double> values) : wide_(std::move(values)) {}

  // Calls `use` with the planes of whichever type is held.
  template <class Use>
  decltype(auto) Visit(Use use) const {
    return wide_.empty() ? use(narrow_) : use(wide_);
  }
  template <class Use>
  decltype(auto) Visit(Use use) {
    return wide_.empty() ? use(narrow_) : use(wide_);
  }

  Extent extent() const { return wide_.empty() ? narrow_.extent() : wide_.extent(); }
  int channels() const { return narrow_.channels() + wide_.channels(); }
  bool empty() const { return channels() == 0; }
  bool narrow() const { return wide_.empty(); }
  double At(int row, int channel, int x) const {
    return wide_.empty() ? narrow_.Row(row, channel)[x] : wide_.Row(row, channel)[x];
  }

 private:
  Planes<float> narrow_;
  Planes<double> wide_;
};

}  // namespace gibbs::mrf

// Part of the public API.
namespace gibbs {
using mrf::Costs;
using mrf::kForbidden;
}  // namespace gibbs
