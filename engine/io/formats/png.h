#pragma once

#include "engine/io/codec.h"

namespace gibbs::io {

Array ReadPng(std::string_view file, Content content, bool pixels);

// `samples` are dense: rows x columns [x 1 to 4 channels] of uint8 or big-endian uint16.
std::string EncodePng(const ArrayInfo& info, std::string_view samples, const Metadata& metadata);

}  // namespace gibbs::io
