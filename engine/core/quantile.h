#pragma once

#include <algorithm>
#include <vector>

namespace gibbs {

// The value below which this share of them lie, or 0 if there are none. It reorders them.
template <class T>
T Quantile(std::vector<T>& values, double share) {
  if (values.empty()) return {};
  const auto rank =
      std::min(values.size() - 1, static_cast<size_t>(share * static_cast<double>(values.size())));
  std::nth_element(values.begin(), values.begin() + static_cast<ptrdiff_t>(rank), values.end());
  return values[rank];
}

}  // namespace gibbs
