#pragma once

#include <vector>

#include "engine/core/jpeg_content.h"

namespace gibbs::restoration {

// Components are centred on zero, and pictures are grey or RGB from 0 to 255.
inline constexpr float kMidGrey = 128;

// The part of the full-size components of `content` that starts at `corner` and has this extent.
Image ToPicture(const JpegContent& content, const std::vector<Image>& planes, Point corner,
                Extent extent);

// Luma, and for RGB Cb and Cr.
std::vector<Image> ToComponents(const Image& picture);

}  // namespace gibbs::restoration
