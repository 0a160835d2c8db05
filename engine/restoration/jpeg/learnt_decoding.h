#pragma once

#include <vector>

#include "engine/core/jpeg_content.h"
#include "engine/restoration/blocks/descent.h"
#include "engine/restoration/learnt/network.h"

namespace gibbs::restoration {

// The learnt prior of learnt/learnt_prior.h for plainly decoded components. Its networks are
// conditioned on the quantisation table, and their results are projected onto its intervals.

// On one component at its own size, as if it were luma.
Descent ImproveComponent(const QuantizedBlocks& blocks, double strength, Views views, Image& plane);

// Whether the networks know such chroma: two components alike, at half the size or more.
bool HasUsualChroma(const JpegContent& content);

// On those two at full size. `planes` starts with the improved luma, and gains them.
Descent ImproveChroma(const JpegContent& content, double strength, Views views,
                      std::vector<Image>& planes);

}  // namespace gibbs::restoration
