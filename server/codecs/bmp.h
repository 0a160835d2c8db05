#pragma once

#include "server/codecs/codec.h"

namespace gibbs {

// Without run-length coding. A palette of greys gives one channel, and any other gives colours.
Array ReadBmp(std::string_view file, Content content, bool pixels);

}  // namespace gibbs
