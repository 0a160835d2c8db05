#pragma once

#include "engine/io/codec.h"

namespace gibbs::io {

inline bool IsBmp(std::string_view file) { return file.size() >= 8 && file.starts_with("BM"); }

// Without run-length coding. A palette of greys gives one channel, and any other gives colours.
Array ReadBmp(std::string_view file, const ReadOptions& options);

}  // namespace gibbs::io
