#pragma once

#include "engine/core/jpeg_content.h"

namespace gibbs::restoration {

// Drawings and screenshots consist of blank blocks and blocks with strong edges, while most blocks
// of a photograph lie in between. Values are from 0 to 255.
bool IsDrawing(const QuantizedBlocks& luma);
bool IsDrawing(const Image& picture);

}  // namespace gibbs::restoration
