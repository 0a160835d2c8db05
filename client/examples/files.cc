// files INPUT OUTPUT: denoises an image file in this process, keeping its metadata and invalid
// pixels.
#include <fstream>
#include <iostream>
#include <iterator>

#include "engine/io/encoder.h"
#include "engine/io/picture.h"
#include "engine/problems/denoise.h"

namespace {

absl::Status DenoiseFile(const std::string& input, const std::string& output) {
  namespace io = gibbs::io;
  std::ifstream source(input, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(source), {});
  GIBBS_ASSIGN_OR_RETURN(const io::Array array, io::DecodeFile(bytes));
  GIBBS_REQUIRE(array.info.axes.starts_with("YX"), "this example takes one flat picture");
  io::Picture picture =
      io::ToPicture(array, io::Axes(array.info), array.metadata.photometric.no_data);
  picture.Conceal();

  gibbs::RunControl control;
  GIBBS_ASSIGN_OR_RETURN(gibbs::DenoiseResult result,
                         gibbs::Denoise(picture.pixels, {}, {}, control));
  picture.validity.PutBack(result.image);

  GIBBS_ASSIGN_OR_RETURN(const io::Format format, io::FormatOf(output));
  GIBBS_RETURN_IF_ERROR(io::CheckWritable(format, array.info));
  picture.metadata.Prune(io::Metadata::Keep::kAllButLocation);
  io::Encoder encoder(format, {.info = array.info, .metadata = picture.metadata});
  encoder.Append(result.image, picture.alpha);
  GIBBS_ASSIGN_OR_RETURN(const std::string file, std::move(encoder).Finish());
  std::ofstream sink(output, std::ios::binary);
  GIBBS_REQUIRE(sink << file << std::flush, "cannot write ", output);
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 3 ? DenoiseFile(argv[1], argv[2]) : gibbs::Invalid("usage: files INPUT OUTPUT");
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
