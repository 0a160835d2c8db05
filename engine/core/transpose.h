#pragma once

#include "engine/core/planes.h"

namespace gibbs {

// Writes a channel's columns as rows of another, from column `left` on.
void TransposeChannel(const Image& from, int channel, Image& to, int to_channel, int left = 0);

Image Transposed(const Image& image);

}  // namespace gibbs
