#include "engine/io/formats.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <array>
#include <filesystem>

#include "engine/io/formats/bmp.h"
#include "engine/io/formats/flo.h"
#include "engine/io/formats/foreign.h"
#include "engine/io/formats/jpeg.h"
#include "engine/io/formats/netpbm.h"
#include "engine/io/formats/nifti.h"
#include "engine/io/formats/npy.h"
#include "engine/io/formats/png.h"
#include "engine/io/formats/text_matrix.h"
#include "engine/io/formats/tiff.h"
#include "engine/io/formats/webp.h"

namespace gibbs::io {
namespace {

using enum FileFormat::Samples;

constexpr std::array kFormats = {
    FileFormat{.format = Format::kRaw, .name = "raw", .write = WriteRaw},
    FileFormat{.format = Format::kPng,
               .name = "PNG",
               .extensions = ".png",
               .recognise = IsPng,
               .read = ReadPng,
               .write = WritePng,
               .samples = kBytesOrWords,
               .channels = "1234",
               .writing_bytes = 3.1},
    FileFormat{.format = Format::kNpy,
               .name = "NPY",
               .extensions = ".npy",
               .recognise = IsNpy,
               .read = ReadNpy,
               .write = WriteNpy},
    FileFormat{.format = Format::kPfm,
               .name = "PFM",
               .extensions = ".pfm",
               .recognise = IsPfm,
               .read = ReadNetpbm,
               .write = WritePfm,
               .samples = kFloats,
               .channels = "13"},
    FileFormat{.format = Format::kFlo,
               .name = "FLO",
               .extensions = ".flo",
               .recognise = IsFlo,
               .read = ReadFlo,
               .write = WriteFlo,
               .samples = kFloats,
               .channels = "2"},
    // It holds no array, so stereo writes it itself.
    FileFormat{.format = Format::kPly, .name = "PLY", .extensions = ".ply"},
    FileFormat{.format = Format::kTiff,
               .name = "TIFF",
               .extensions = ".tif .tiff",
               .recognise = IsTiff,
               .read = ReadTiff,
               .write = WriteTiff,
               .samples = kInputType,
               .writing_bytes = 2.1},
    FileFormat{.format = Format::kJpeg,
               .name = "JPEG",
               .extensions = ".jpg .jpeg",
               .recognise = IsJpeg,
               .read = ReadJpeg,
               .write = WriteJpeg,
               .samples = kBytes,
               .channels = "13",
               .max_side = 65500,
               .lossy = true,
               .writing_bytes = 5},
    FileFormat{.format = Format::kPgm,
               .name = "PGM",
               .extensions = ".pgm",
               .recognise = IsPgm,
               .read = ReadNetpbm,
               .write = WriteNetpbm,
               .samples = kBytesOrWords,
               .channels = "1"},
    FileFormat{.format = Format::kPpm,
               .name = "PPM",
               .extensions = ".ppm",
               .recognise = IsPpm,
               .read = ReadNetpbm,
               .write = WriteNetpbm,
               .samples = kBytesOrWords,
               .channels = "3"},
    FileFormat{.format = Format::kNifti,
               .name = "NIfTI",
               .extensions = ".nii",
               .recognise = IsNifti,
               .read = ReadNifti,
               .write = WriteNifti,
               .samples = kInputType,
               .writing_bytes = 2.1},
    FileFormat{.format = Format::kNiftiGzip,
               .name = "NIfTI",
               .extensions = ".nii.gz",
               .write = WriteGzippedNifti,
               .samples = kInputType,
               .writing_bytes = 2.1},
    FileFormat{.format = Format::kWebp,
               .name = "WebP",
               .extensions = ".webp",
               .recognise = IsWebp,
               .read = ReadWebp,
               .write = WriteWebp,
               .samples = kBytes,
               .channels = "1234",
               .max_side = 16383,
               .writing_bytes = 48},
    FileFormat{.format = Format::kBmp, .name = "BMP", .recognise = IsBmp, .read = ReadBmp},
};

static_assert([] {
  for (size_t row = 0; row < kFormats.size(); ++row) {
    if (static_cast<size_t>(kFormats[row].format) != row) return false;
  }
  return true;
}());

std::vector<std::string> ExtensionsOf(const FileFormat& row) {
  return absl::StrSplit(std::string(row.extensions), ' ', absl::SkipEmpty());
}

// Such as "a, b or c".
std::string AsChoice(std::vector<std::string> items) {
  const std::string last = items.back();
  items.pop_back();
  return absl::StrCat(absl::StrJoin(items, ", "), " or ", last);
}

}  // namespace

const FileFormat& Describe(Format format) { return kFormats.at(static_cast<size_t>(format)); }

std::string ExtensionOf(const std::string& path) {
  const std::string name = absl::AsciiStrToLower(path);
  return name.ends_with(".nii.gz") ? ".nii.gz" : std::filesystem::path(name).extension().string();
}

absl::StatusOr<Format> FormatOf(const std::string& path) {
  for (const FileFormat& row : kFormats) {
    if (std::ranges::count(ExtensionsOf(row), ExtensionOf(path)) > 0) return row.format;
  }
  return Invalid("cannot tell a format from the name ", path, "; end it in ", OutputExtensions());
}

std::string OutputExtensions() {
  std::vector<std::string> usual;
  for (const FileFormat& row : kFormats) {
    if (!row.extensions.empty()) usual.push_back(ExtensionsOf(row)[0]);
  }
  return AsChoice(usual);
}

absl::StatusOr<Array> DecodeFile(std::string_view file, const ReadOptions& options) {
  GIBBS_REQUIRE(!file.empty(), "the file is empty");
  GIBBS_RETURN_IF_ERROR(RefuseForeignFormat(file));
  std::vector<std::string> names;
  for (const FileFormat& row : kFormats) {
    if (row.recognise == nullptr) continue;
    if (row.recognise(file))
      return CatchCodecError(row.name, [&] { return row.read(file, options); });
    names.emplace_back(row.name);
  }
  GIBBS_REQUIRE(options.content == Content::kMatrix || options.content == Content::kKernel,
                "not a ", AsChoice(names), " file");
  return CatchCodecError("text matrix", [&] { return ReadTextMatrix(file); });
}

absl::StatusOr<Array> ProbeFile(std::string_view file, ReadOptions options) {
  options.pixels = false;
  return DecodeFile(file, options);
}

}  // namespace gibbs::io
