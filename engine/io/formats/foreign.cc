#include "engine/io/formats/foreign.h"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "engine/io/ifd.h"

namespace gibbs::io {
namespace {

using std::string_view_literals::operator""sv;

bool HasAt(std::string_view file, size_t offset, std::initializer_list<std::string_view> marks) {
  return offset < file.size() && std::ranges::any_of(marks, [&](std::string_view mark) {
           return file.substr(offset).starts_with(mark);
         });
}

// Most raw files are TIFFs, whose first page is a preview that would pass for the photograph.
bool IsCameraRaw(std::string_view file) {
  constexpr uint16_t kSubfileType = 254;
  constexpr uint16_t kMake = 271;
  constexpr uint16_t kInnerDirectories = 330;
  constexpr uint16_t kDngVersion = 50706;
  if (HasAt(file, 0, {"IIRO", "IIRS", "MMOR", "IIU\0"sv, "FUJIFILMCCD-RAW", "FOVb"}) ||
      HasAt(file, 4, {"ftypcrx "}) || (file.starts_with("II*") && HasAt(file, 8, {"CR\x02"})))
    return true;
  const IfdReader reader(file);
  const Ifd tags = reader.Read(reader.first_offset(), [](uint16_t tag) {
    return tag == kSubfileType || tag == kMake || tag == kInnerDirectories || tag == kDngVersion;
  });
  const IfdEntry* type = FindEntry(tags, kSubfileType);
  return FindEntry(tags, kDngVersion) != nullptr ||
         (type != nullptr && type->Number() == 1 && FindEntry(tags, kMake) != nullptr &&
          FindEntry(tags, kInnerDirectories) != nullptr);
}

struct Foreign {
  const char* name;
  const char* advice;
  bool (*recognise)(std::string_view file);
};

// HEIC, raw files and JPEG 2000 come before video, whose boxes they share.
constexpr std::array kForeign = {
    Foreign{"DICOM", "convert it to NIfTI with dcm2niix",
            // Its 128 free bytes may hold the header of a TIFF that shares its pixels.
            [](std::string_view file) {
              return HasAt(file, 128, {"DICM"}) &&
                     !HasAt(file, 0, {"II", "MM", "\x93NUMPY", "P5", "P6", "BM"});
            }},
    Foreign{"HEIC or AVIF", "convert it to PNG with heif-convert",
            [](std::string_view file) {
              return HasAt(file, 4, {"ftyphei", "ftyphev", "ftypmif1", "ftypmsf1", "ftypavi"});
            }},
    Foreign{"a camera's raw file", "develop it to TIFF with LibRaw's dcraw_emu -T -6, or darktable",
            IsCameraRaw},
    Foreign{"HDF5 or NetCDF", "save the array as NPY with h5py, or as TIFF with gdal_translate",
            [](std::string_view file) {
              return HasAt(file, 0, {"\x89HDF\r\n", "CDF\x01", "CDF\x02", "MATLAB 7.3"});
            }},
    Foreign{"JPEG 2000", "convert it to TIFF with gdal_translate or opj_decompress",
            [](std::string_view file) {
              return HasAt(file, 4, {"jP  \r\n"}) || HasAt(file, 0, {"\xff\x4f\xff\x51"});
            }},
    Foreign{"a shapefile", "burn its polygons into a mask with gdal_rasterize",
            [](std::string_view file) { return HasAt(file, 0, {"\0\0\x27\x0a"sv}); }},
    Foreign{"a video or GIF", "save its frames as PNG with ffmpeg",
            [](std::string_view file) {
              return HasAt(file, 4, {"ftyp", "moov", "mdat"}) ||
                     HasAt(file, 0,
                           {"\x1a\x45\xdf\xa3", "\0\0\x01\xba"sv, "FLV\x01", "GIF87a", "GIF89a"}) ||
                     (file.starts_with("RIFF") && HasAt(file, 8, {"AVI "}));
            }},
};

}  // namespace

absl::Status RefuseForeignFormat(std::string_view file) {
  for (const Foreign& format : kForeign)
    GIBBS_REQUIRE(!format.recognise(file), "it is ", format.name, ", which is not read; ",
                  format.advice);
  return absl::OkStatus();
}

}  // namespace gibbs::io
