#pragma once

#include <string>
#include <vector>

#include "engine/core/status.h"

namespace gibbs::cli {

// The files of stereo pairs, each left view before its right one. Two folders hold the left and the
// right views, which pair by name, or else by order. Any other inputs are as for ListFiles.
absl::StatusOr<std::vector<std::string>> ListPairs(const std::vector<std::string>& inputs);

}  // namespace gibbs::cli
