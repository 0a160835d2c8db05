#include "client/cli/commands/command.h"

namespace gibbs::cli {

std::vector<JobCommand> DiscreteCommands() {
  return {
      {.name = "mrf",
       .usual = {"unary", "pairwise", "weights", "edges", "solver"},
       .other_outputs = {v1::OUTPUT_KIND_CONFIDENCE, v1::OUTPUT_KIND_MARGINALS},
       .example = "gibbs mrf --unary U.npy --pairwise V.npy -o labels.npy",
       .batching = Batching::kTogether,
       .extension = ".npy"},
      {.name = "label",
       .positional = {"bands"},
       .usual = {"classes", "train", "probabilities", "model", "mask", "validate"},
       .other_outputs = {v1::OUTPUT_KIND_OVERLAY, v1::OUTPUT_KIND_CONFIDENCE,
                         v1::OUTPUT_KIND_MARGINALS, v1::OUTPUT_KIND_GAIN},
       .example = "gibbs label scan.png --classes 3 -o labels.png --overlay look.png"},
      {.name = "grabcut",
       .positional = {"image"},
       .usual = {"box", "scribbles"},
       .other_outputs = {v1::OUTPUT_KIND_CUTOUT, v1::OUTPUT_KIND_MATTE, v1::OUTPUT_KIND_CONFIDENCE},
       .example = "gibbs grabcut photo.jpg --box 40,30,400,350 -o mask.png --cutout object.png"},
  };
}

}  // namespace gibbs::cli
