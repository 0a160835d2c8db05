#include "client/cli/commands/command.h"

namespace gibbs::cli {

std::vector<JobCommand> RestorationCommands() {
  return {
      {.name = "denoise",
       .positional = {"image"},
       .usual = {"noise", "strength", "sigma", "prior", "mask"},
       .other_outputs = {v1::OUTPUT_KIND_EDGES},
       .example = "gibbs denoise noisy.png -o clean.png"},
      {.name = "inpaint",
       .positional = {"image"},
       .usual = {"mask", "prior"},
       .other_outputs = {v1::OUTPUT_KIND_EDGES},
       .example = "gibbs inpaint scratched.png --mask scratches.png -o mended.png",
       .variant = {.job = "denoise",
                   .help = "Fills in the pixels that a mask marks, and changes no others.",
                   .prepare = [](v1::Job& job) { job.mutable_denoise()->set_keep_known(true); },
                   .required = {"mask"}}},
      {.name = "deblur",
       .positional = {"image"},
       .usual = {"kernel", "gaussian", "disc", "motion"},
       .other_outputs = {v1::OUTPUT_KIND_EDGES, v1::OUTPUT_KIND_SAVE_KERNEL},
       .example = "gibbs deblur shaken.png -o sharp.png"},
      {.name = "superres",
       .positional = {"frames"},
       .usual = {"scale", "blur"},
       .other_outputs = {v1::OUTPUT_KIND_EDGES},
       .example = "gibbs superres frame*.png --scale 3 -o large.png",
       .batching = Batching::kTogether},
      {.name = "reconstruct",
       .positional = {"image"},
       .usual = {"modality", "angles", "flats", "darks", "mask"},
       .other_outputs = {v1::OUTPUT_KIND_EDGES, v1::OUTPUT_KIND_COMPLEX, v1::OUTPUT_KIND_SAVE_MAPS},
       .example = "gibbs reconstruct sinogram.npy --modality ct --angles 0:180:3 -o slice.npy",
       .extension = ".npy"},
      {.name = "dejpeg",
       .positional = {"image"},
       .usual = {"strength"},
       .other_outputs = {v1::OUTPUT_KIND_EDGES},
       .example = "gibbs dejpeg photo.jpg -o photo.png"},
  };
}

}  // namespace gibbs::cli
