#pragma once

#include <string_view>

#include "engine/core/status.h"

namespace gibbs::io {

// An error for a well-known format that is not read, which names the usual tool to convert it.
absl::Status RefuseForeignFormat(std::string_view file);

}  // namespace gibbs::io
