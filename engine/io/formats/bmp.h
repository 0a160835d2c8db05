#pragma once

#include "engine/io/codec.h"

namespace gibbs::io {

// Without run-length coding. A palette of greys gives one channel, and any other gives colours.
Array ReadBmp(std::string_view file, Content content, bool pixels);

}  // namespace gibbs::io
