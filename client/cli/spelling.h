#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gibbs::cli {

// The name that was probably meant: within about one slip for every three letters, or the only one
// that starts with what was typed.
std::optional<std::string> NearestName(const std::string& typed,
                                       const std::vector<std::string>& names);

}  // namespace gibbs::cli
