#include "engine/restoration/learnt/weights.h"

#include <array>
#include <cstddef>

// The assembler copies each file into the program.
#define GIBBS_EMBED_WEIGHTS(name)                                         \
  asm(".pushsection .rodata\n.balign 64\n.globl gibbs_" #name             \
      "\n"                                                                \
      ".hidden gibbs_" #name "\ngibbs_" #name                             \
      ":\n"                                                               \
      ".incbin \"" GIBBS_WEIGHTS_FOLDER "/" #name ".f16\"\n.popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const uint16_t gibbs_##name[]

GIBBS_EMBED_WEIGHTS(noise_luma);
GIBBS_EMBED_WEIGHTS(noise_chroma);
GIBBS_EMBED_WEIGHTS(jpeg_luma);
GIBBS_EMBED_WEIGHTS(jpeg_chroma);

namespace gibbs::restoration {

const uint16_t* WeightsOf(Network network) {
  const std::array<const uint16_t*, 4> all = {gibbs_noise_luma, gibbs_noise_chroma, gibbs_jpeg_luma,
                                              gibbs_jpeg_chroma};
  return all.at(static_cast<size_t>(network));
}

}  // namespace gibbs::restoration
