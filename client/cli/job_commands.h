#pragma once

#include <string>
#include <vector>

#include "gibbs/v1/image.pb.h"

namespace gibbs::cli {

// How a batch's files make jobs.
enum class Batching {
  kEach,
  kPairs,
  kConsecutive,   // Each with the next.
  kAgainstFirst,  // The first with each of the others.
  kTogether,      // One job.
};

// What the command line adds to a job's fields.
struct JobCommand {
  std::string name;
  std::vector<std::string> positional;        // The flags whose files are given without a name.
  std::vector<v1::OutputKind> other_outputs;  // Beside -o, each as a flag of its own name.
  std::string example;
  Batching batching = Batching::kEach;
  const char* extension = nullptr;  // Of a batch's results. Default: as the input's.
};

inline const std::vector<JobCommand>& JobCommands() {
  static const std::vector<JobCommand> commands = {
      {"denoise", {"image"}, {v1::OUTPUT_KIND_EDGES}, "gibbs denoise noisy.png -o clean.png"},
      {"deblur",
       {"image"},
       {v1::OUTPUT_KIND_EDGES},
       "gibbs deblur shaken.png --kernel kernel.txt -o sharp.png"},
      {"superres",
       {"frames"},
       {v1::OUTPUT_KIND_EDGES},
       "gibbs superres frame*.png --scale 3 -o large.png",
       Batching::kTogether},
      {"reconstruct",
       {"image"},
       {v1::OUTPUT_KIND_EDGES},
       "gibbs reconstruct sinogram.npy --modality ct --angles 0:180:3 -o slice.npy",
       Batching::kEach,
       ".npy"},
      {"dejpeg", {"image"}, {v1::OUTPUT_KIND_EDGES}, "gibbs dejpeg photo.jpg -o photo.png"},
      {"stereo",
       {"left", "right"},
       {v1::OUTPUT_KIND_PICTURE, v1::OUTPUT_KIND_OCCLUSION, v1::OUTPUT_KIND_CONFIDENCE,
        v1::OUTPUT_KIND_DEPTH, v1::OUTPUT_KIND_CLOUD, v1::OUTPUT_KIND_MESH},
       "gibbs stereo left.png right.png --disparities 0:63 -o disparity.pfm --picture look.png",
       Batching::kPairs,
       ".pfm"},
      {"flow",
       {"first", "second"},
       {v1::OUTPUT_KIND_PICTURE, v1::OUTPUT_KIND_WARPED, v1::OUTPUT_KIND_OCCLUSION},
       "gibbs flow first.png second.png -o motion.flo --picture look.png",
       Batching::kConsecutive,
       ".flo"},
      {"register",
       {"fixed", "moving"},
       {v1::OUTPUT_KIND_FLOW},
       "gibbs register fixed.png moving.png --model rigid -o aligned.png",
       Batching::kAgainstFirst},
      {"mrf",
       {},
       {v1::OUTPUT_KIND_CONFIDENCE},
       "gibbs mrf --unary U.npy --pairwise V.npy -o labels.npy",
       Batching::kTogether,
       ".npy"},
      {"label",
       {"bands"},
       {v1::OUTPUT_KIND_OVERLAY, v1::OUTPUT_KIND_CONFIDENCE},
       "gibbs label scan.png --classes 3 -o labels.png --overlay look.png"},
      {"grabcut",
       {"image"},
       {v1::OUTPUT_KIND_CUTOUT, v1::OUTPUT_KIND_CONFIDENCE},
       "gibbs grabcut photo.jpg --box 40,30,400,350 -o mask.png --cutout object.png"},
  };
  return commands;
}

}  // namespace gibbs::cli
