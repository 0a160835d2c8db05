#pragma once

#include "engine/io/codec.h"

namespace gibbs::io {

// Strips or tiles, in any compression that libtiff has. Several pages are a volume.
Array ReadTiff(std::string_view file, Content content, bool pixels);

// Uncompressed, with a page for each slice; BigTIFF if it must be. `samples` are dense.
std::string EncodeTiff(const ArrayInfo& info, std::string_view samples, const Metadata& metadata);

}  // namespace gibbs::io
