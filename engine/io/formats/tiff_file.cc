#include "engine/io/formats/tiff_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>

#include "engine/io/codec.h"

namespace gibbs::io {
namespace {

TiffFile& Self(void* pointer) { return *static_cast<TiffFile*>(pointer); }

// Calls `visit(tag, type, values)` for GeoTIFF's and GDAL's tags, which libtiff does not know.
template <class Visit>
void ForEachGeoTag(Metadata& metadata, std::string& no_data, Visit visit) {
  Georeference& ground = metadata.geometry.ground;
  visit(33550, TIFF_DOUBLE, ground.pixel_scale);
  visit(33922, TIFF_DOUBLE, ground.tie_points);
  visit(34264, TIFF_DOUBLE, ground.transformation);
  visit(34735, TIFF_SHORT, ground.keys);
  visit(34736, TIFF_DOUBLE, ground.key_numbers);
  visit(34737, TIFF_ASCII, ground.key_text);
  visit(42112, TIFF_ASCII, metadata.photometric.band_notes);
  visit(42113, TIFF_ASCII, no_data);
  visit(50844, TIFF_DOUBLE, ground.polynomials);
}

}  // namespace

// "O" reads the positions of strips only when they are needed.
TiffFile::TiffFile(std::string_view file) : bytes_(file) { Open("rmO"); }

TiffFile::TiffFile(std::string* file, const char* mode) : written_(file) { Open(mode); }

void TiffFile::Open(const char* mode) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), OnError, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), OnWarning, this);
  tiff_.reset(TIFFClientOpenExt(
      "file", mode, this, Read, Write, Seek, [](thandle_t /*self*/) { return 0; },
      [](thandle_t self) -> toff_t { return Self(self).bytes_.size(); }, nullptr, nullptr,
      options.get()));
  Check(tiff_ != nullptr);
}

void TiffFile::Check(bool succeeded) const {
  if (!succeeded || invented_) throw CodecError(complaint_);
}

int TiffFile::OnError(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                      va_list items) {
  std::array<char, 200> text{};
  std::vsnprintf(text.data(), text.size(), format, items);
  Self(self).complaint_ = absl::CEscape(text.data());
  return 1;
}

// These codecs only warn when they fill in for damaged data.
int TiffFile::OnWarning(TIFF* tiff, void* self, const char* module, const char* format,
                        va_list items) {
  const std::string_view source = module != nullptr ? module : "";
  if (source != "JPEGLib" && !source.starts_with("Fax")) return 1;
  Self(self).invented_ = true;
  return OnError(tiff, self, module, format, items);
}

tmsize_t TiffFile::Read(thandle_t self, void* to, tmsize_t count) {
  TiffFile& file = Self(self);
  if (file.position_ >= file.bytes_.size()) return 0;
  const size_t copied = file.bytes_.copy(static_cast<char*>(to), count, file.position_);
  file.position_ += copied;
  file.bytes_read_ += copied;
  return static_cast<tmsize_t>(copied);
}

tmsize_t TiffFile::Write(thandle_t self, void* from, tmsize_t count) {
  TiffFile& file = Self(self);
  if (file.written_ == nullptr) return 0;
  file.written_->resize(std::max(file.written_->size(), file.position_));
  file.written_->replace(file.position_, count, static_cast<const char*>(from), count);
  file.bytes_ = *file.written_;
  file.position_ += count;
  return count;
}

toff_t TiffFile::Seek(thandle_t self, toff_t offset, int origin) {
  TiffFile& file = Self(self);
  const toff_t start = origin == SEEK_SET   ? 0
                       : origin == SEEK_CUR ? file.position_
                                            : file.bytes_.size();
  return file.position_ = start + offset;
}

Metadata TiffFile::ReadMetadata() {
  Metadata metadata;
  const auto read = [this]<class Values>(uint32_t tag, TIFFDataType type, Values& values) {
    const TIFFField* field = TIFFFindField(get(), tag, type);
    uint32_t count = 0;
    typename Values::value_type* first = nullptr;
    if (field != nullptr && TIFFFieldSetGetCountSize(field) == sizeof(count) &&
        TIFFGetField(get(), tag, &count, &first) != 0 && count * sizeof(*first) <= kMaxProfileBytes)
      values.assign(first, first + count);
  };
  read(TIFFTAG_ICCPROFILE, TIFF_UNDEFINED, metadata.photometric.profile);
  metadata.geometry.resolution = {Tag<float>(TIFFTAG_XRESOLUTION), Tag<float>(TIFFTAG_YRESOLUTION),
                                  static_cast<Resolution::Unit>(std::clamp(
                                      Tag<uint16_t>(TIFFTAG_RESOLUTIONUNIT) - RESUNIT_NONE, 0, 2))};
  read(TIFFTAG_XMLPACKET, TIFF_BYTE, metadata.xmp);
  metadata.exif = Exif::Read(bytes_);
  std::string no_data;
  ForEachGeoTag(metadata, no_data, read);
  const absl::string_view text = absl::StripAsciiWhitespace(no_data.c_str());
  if (long double value = 0; std::from_chars(text.begin(), text.end(), value).ec == std::errc())
    metadata.photometric.no_data = value;
  return metadata;
}

void TiffFile::WriteExif(const Exif& exif) {
  for (const IfdEntry& entry : exif.main) {
    const TIFFField* field = TIFFFindField(get(), entry.tag, TIFF_ASCII);
    if (field != nullptr && entry.type == TIFF_ASCII && TIFFFieldPassCount(field) == 0)
      Check(TIFFSetField(get(), entry.tag, entry.values.c_str()) != 0);
  }
  // libtiff appends to the file, so these may go in before it does.
  for (const auto& [tag, inner] :
       {std::pair(Exif::kPhotoPointer, &exif.photo), {Exif::kGpsPointer, &exif.gps}}) {
    if (inner->empty()) continue;
    const uint64_t offset = RoundUp<uint64_t>(written_->size(), 2);
    written_->resize(offset);
    bytes_ = *written_ += EncodeIfd(*inner, offset, TIFFIsBigTIFF(get()) != 0);
    Check(TIFFSetField(get(), tag, offset) != 0);
  }
}

void TiffFile::WriteMetadata(Metadata metadata) {
  const auto write = [this](uint32_t tag, const auto& values) {
    Check(values.empty() ||
          TIFFSetField(get(), tag, static_cast<uint32_t>(values.size()), values.data()) != 0);
  };
  write(TIFFTAG_ICCPROFILE, metadata.photometric.profile);
  write(TIFFTAG_XMLPACKET, metadata.xmp);
  WriteExif(metadata.exif);
  if (const auto [x, y, unit] = metadata.geometry.resolution; x > 0 && y > 0) {
    Check(TIFFSetField(get(), TIFFTAG_XRESOLUTION, x) != 0 &&
          TIFFSetField(get(), TIFFTAG_YRESOLUTION, y) != 0 &&
          TIFFSetField(get(), TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE + unit) != 0);
  }
  std::string no_data;
  if (metadata.photometric.no_data)
    no_data = absl::StrFormat("%.20g", *metadata.photometric.no_data) + '\0';
  ForEachGeoTag(metadata, no_data, [&](uint32_t tag, TIFFDataType type, const auto& values) {
    static std::array<char, 4> name = {"geo"};
    const TIFFFieldInfo field{tag, TIFF_VARIABLE2, TIFF_VARIABLE2, type, FIELD_CUSTOM, 1,
                              1,   name.data()};
    Check(TIFFMergeFieldInfo(get(), &field, 1) == 0);
    write(tag, values);
  });
}

}  // namespace gibbs::io
