#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/io/codec.h"

namespace gibbs::io {

// In the order of the API's Format; those after kWebp are only read.
enum class Format {
  kRaw,
  kPng,
  kNpy,
  kPfm,
  kFlo,
  kPly,
  kTiff,
  kJpeg,
  kPgm,
  kPpm,
  kNifti,
  kNiftiGzip,
  kWebp,
  kBmp,
};

// One row of the table of formats. A new format is an adapter in formats/ and a row.
struct FileFormat {
  // Which samples it is written with.
  enum class Samples {
    kOnRequest,  // Unrounded, or in the input's type if that is asked for.
    kInputType,
    kBytes,
    kBytesOrWords,  // uint8 or uint16.
    kFloats,
  };

  Format format;
  const char* name;
  std::string_view extensions;  // Of outputs, with spaces between.
  bool (*recognise)(std::string_view file) = nullptr;
  // The result may point into `file`. Both throw CodecError.
  Array (*read)(std::string_view file, const ReadOptions& options) = nullptr;
  std::string (*write)(Raster raster) = nullptr;
  Samples samples = Samples::kOnRequest;
  // The channel counts of the one flat picture that it holds, such as "13". Empty: any array.
  std::string_view channels;
  int64_t max_side = INT32_MAX;
  bool lossy = false;
  double writing_bytes = 1;  // The memory that writing takes, for each byte of samples.

  bool holds_only_integers() const {
    return samples == Samples::kBytes || samples == Samples::kBytesOrWords;
  }
};

const FileFormat& Describe(Format format);

// In lower case, with its dot; ".nii.gz" counts as one.
std::string ExtensionOf(const std::string& path);
// The format that an output's name asks for.
absl::StatusOr<Format> FormatOf(const std::string& path);
// As a list for people.
std::string OutputExtensions();

// Recognises a file by its content, and reads it upright. The result may point into `file`.
absl::StatusOr<Array> DecodeFile(std::string_view file, const ReadOptions& options = {});
// Only its `info` and geometry, allocating nothing for pixels.
absl::StatusOr<Array> ProbeFile(std::string_view file, ReadOptions options = {});

}  // namespace gibbs::io
