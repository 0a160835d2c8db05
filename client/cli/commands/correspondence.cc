#include "client/cli/commands/command.h"

namespace gibbs::cli {

std::vector<JobCommand> CorrespondenceCommands() {
  return {
      {.name = "stereo",
       .positional = {"left", "right"},
       .usual = {"disparities", "calibration"},
       .other_outputs = {v1::OUTPUT_KIND_PICTURE, v1::OUTPUT_KIND_OCCLUSION,
                         v1::OUTPUT_KIND_CONFIDENCE, v1::OUTPUT_KIND_DEPTH, v1::OUTPUT_KIND_CLOUD,
                         v1::OUTPUT_KIND_MESH, v1::OUTPUT_KIND_WARPED},
       .example = "gibbs stereo left.png right.png -o disparity.pfm --picture look.png",
       .batching = Batching::kPairs,
       .extension = ".pfm"},
      {.name = "flow",
       .positional = {"first", "second"},
       .usual = {"model", "lambda"},
       .other_outputs = {v1::OUTPUT_KIND_PICTURE, v1::OUTPUT_KIND_WARPED,
                         v1::OUTPUT_KIND_OCCLUSION},
       .example = "gibbs flow first.png second.png -o motion.flo --picture look.png",
       .batching = Batching::kConsecutive,
       .extension = ".flo"},
      {.name = "register",
       .positional = {"fixed", "moving"},
       .usual = {"model", "mask", "matrix", "interpolation"},
       .other_outputs = {v1::OUTPUT_KIND_FLOW},
       .example = "gibbs register fixed.png moving.png --model rigid -o aligned.png",
       .batching = Batching::kAgainstFirst},
  };
}

}  // namespace gibbs::cli
