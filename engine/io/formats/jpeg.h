#pragma once

#include "engine/io/codec.h"

namespace gibbs::io {

inline constexpr std::string_view kJpegSignature = "\xff\xd8\xff";

// Grey or RGB; CMYK is converted. A file with missing or damaged image data is an error.
Array ReadJpeg(std::string_view file, Content content, bool pixels);

// At quality 95, without subsampling. `samples` are dense: 1 or 3 channels of uint8.
std::string EncodeJpeg(const ArrayInfo& info, std::string_view samples, const Metadata& metadata);

// For the whole process.
void LimitJpegScans(int most);

}  // namespace gibbs::io
