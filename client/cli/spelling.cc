#include "client/cli/spelling.h"

#include <algorithm>
#include <numeric>

namespace gibbs::cli {
namespace {

// Insertions, deletions, substitutions and swaps of neighbours (optimal string alignment).
size_t EditDistance(const std::string& a, const std::string& b) {
  std::vector<std::vector<size_t>> costs(a.size() + 1, std::vector<size_t>(b.size() + 1));
  std::iota(costs[0].begin(), costs[0].end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    costs[i][0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      costs[i][j] = std::min({costs[i - 1][j] + 1, costs[i][j - 1] + 1,
                              costs[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        costs[i][j] = std::min(costs[i][j], costs[i - 2][j - 2] + 1);
    }
  }
  return costs[a.size()][b.size()];
}

}  // namespace

std::optional<std::string> NearestName(const std::string& typed,
                                       const std::vector<std::string>& names) {
  constexpr size_t kLongest = 64;
  if (names.empty() || typed.size() > kLongest) return std::nullopt;
  const auto distance = [&](const std::string& name) { return EditDistance(typed, name); };
  const std::string& nearest = *std::ranges::min_element(names, {}, distance);
  if (distance(nearest) <= std::max<size_t>(1, (typed.size() - 1) / 3)) return nearest;
  const auto continues = [&](const std::string& name) { return name.starts_with(typed); };
  if (std::ranges::count_if(names, continues) == 1) return *std::ranges::find_if(names, continues);
  return std::nullopt;
}

}  // namespace gibbs::cli
