#pragma once

#include <cstdint>

namespace gibbs::restoration {

// For luma or a grey picture, and for both chroma components under the guidance of luma.
enum class Network { kNoiseLuma, kNoiseChroma, kJpegLuma, kJpegChroma };

// As LayerSequence takes them. `make train` writes their files.
const uint16_t* WeightsOf(Network network);

}  // namespace gibbs::restoration
