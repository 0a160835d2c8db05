#include "engine/io/formats/tiff_pages.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <bit>

#include "engine/io/codec.h"

namespace gibbs::io {
namespace {

constexpr int kMaxPages = 16384;

SampleType TypeOf(int format, int bits) {
  using enum SampleType;
  const bool whole_bytes = bits >= 8 && bits <= 64 && std::has_single_bit<unsigned>(bits);
  if (format == SAMPLEFORMAT_IEEEFP && whole_bytes && bits >= 16)
    return bits == 16 ? kFloat16 : bits == 32 ? kFloat32 : kFloat64;
  if (format == SAMPLEFORMAT_INT && whole_bytes)
    return bits == 8 ? kInt8 : bits == 16 ? kInt16 : bits == 32 ? kInt32 : kInt64;
  if ((format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID) && (whole_bytes || bits < 16))
    return bits <= 8 ? kUint8 : bits <= 16 ? kUint16 : bits == 32 ? kUint32 : kUint64;
  throw CodecError("its samples, of ", bits, " bits in format ", format,
                   ", are not integers or real numbers of a common size; use NPY");
}

// libtiff gives a page of JPEG data as RGB, if asked each time that it comes to one.
bool AskForRgb(TiffFile& tiff) {
  return tiff.Tag<uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
         tiff.Tag<uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR &&
         tiff.Tag<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG &&
         TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) != 0;
}

TiffSamples ReadSamples(TiffFile& tiff) {
  TiffSamples samples{
      tiff.Tag<uint32_t>(TIFFTAG_IMAGEWIDTH), tiff.Tag<uint32_t>(TIFFTAG_IMAGELENGTH),
      tiff.Tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL), tiff.Tag<uint16_t>(TIFFTAG_BITSPERSAMPLE)};
  samples.type = TypeOf(tiff.Tag<uint16_t>(TIFFTAG_SAMPLEFORMAT), samples.bits);
  uint16_t photometric = PHOTOMETRIC_MINISBLACK;
  TIFFGetField(tiff.get(), TIFFTAG_PHOTOMETRIC, &photometric);
  samples.photometric = AskForRgb(tiff) ? PHOTOMETRIC_RGB : photometric;
  samples.converted = samples.photometric > PHOTOMETRIC_MASK;
  if (samples.photometric == PHOTOMETRIC_PALETTE &&
      (samples.channels != 1 ||
       (samples.type != SampleType::kUint8 && samples.type != SampleType::kUint16)))
    throw CodecError("a palette needs one channel of up to 16 bits");
  if (tiff.Tag<uint32_t>(TIFFTAG_IMAGEDEPTH) > 1)
    throw CodecError("its tiles have depth; save one page for each slice");
  uint16_t extras = 0;
  const uint16_t* roles = nullptr;
  if (TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &roles) != 0 && extras > 0 &&
      extras < samples.channels)
    samples.alpha = roles[extras - 1];
  return samples;
}

TiffBlocks ReadBlocks(TiffFile& tiff, const TiffSamples& samples) {
  const bool tiled = TIFFIsTiled(tiff.get()) != 0;
  TiffBlocks blocks{
      .planes =
          tiff.Tag<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? samples.channels : 1,
      .width = tiled ? tiff.Tag<uint32_t>(TIFFTAG_TILEWIDTH) : samples.width,
      .height = tiled ? tiff.Tag<uint32_t>(TIFFTAG_TILELENGTH)
                      : std::min(samples.height, tiff.Tag<uint32_t>(TIFFTAG_ROWSPERSTRIP)),
      .bytes = tiled ? TIFFTileSize(tiff.get()) : TIFFStripSize(tiff.get())};
  tiff.Check(blocks.bytes > 0 && blocks.width > 0 && blocks.height > 0 && samples.height > 0);
  blocks.across = DivideRoundingUp<int64_t>(samples.width, blocks.width);
  blocks.down = DivideRoundingUp<int64_t>(samples.height, blocks.height);
  // A tile is decoded whole, however little of it the image covers.
  if (blocks.width > std::max<int64_t>(1024, int64_t{2} * samples.width) ||
      blocks.height > std::max<int64_t>(1024, int64_t{2} * samples.height))
    throw CodecError("its tiles are far larger than the image");
  return blocks;
}

}  // namespace

std::vector<TiffPage> ListPages(TiffFile& tiff, size_t file_bytes) {
  std::vector<TiffPage> pages;
  for (int seen = 1;; ++seen) {
    const bool overview =
        (tiff.Tag<uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
    if (!overview) {
      const TiffSamples samples = ReadSamples(tiff);
      if (!pages.empty() && samples != pages[0].samples) {
        throw CodecError("page ", seen, " differs from the first in size or type, so they are no ",
                         "volume; save the page that you want on its own");
      }
      pages.push_back({TIFFCurrentDirOffset(tiff.get()), samples, ReadBlocks(tiff, samples)});
    }
    if (TIFFLastDirectory(tiff.get()) != 0) break;
    if (seen == kMaxPages) throw CodecError("it has more than the limit of ", kMaxPages, " pages");
    // Pages may share their tags, so that a small file could take long to read.
    if (tiff.bytes_read() > 4 * file_bytes + (1 << 20)) throw CodecError("its pages overlap");
    tiff.Check(TIFFReadDirectory(tiff.get()) != 0);
  }
  if (pages.empty()) throw CodecError("it has only previews");
  return pages;
}

void TurnTo(const TiffPage& page, TiffFile& tiff) {
  if (TIFFCurrentDirOffset(tiff.get()) != page.offset)
    tiff.Check(TIFFSetSubDirectory(tiff.get(), page.offset) != 0);
  AskForRgb(tiff);
}

int PagesPerSlice(TiffFile& tiff, const std::vector<TiffPage>& pages) {
  const char* description = tiff.Tag<const char*>(TIFFTAG_IMAGEDESCRIPTION);
  if (description == nullptr || !absl::StartsWith(description, "ImageJ=")) return 1;
  const auto number = [description](absl::string_view key) {
    int value = 1;
    for (absl::string_view line : absl::StrSplit(description, '\n')) {
      if (absl::ConsumePrefix(&line, key) && absl::SimpleAtoi(line, &value)) break;
    }
    return std::max(1, value);
  };
  if (number("images=") > std::ssize(pages))
    throw CodecError("ImageJ gave pages to only ", pages.size(),
                     " of its images; save it as BigTIFF");
  if (number("slices=") > 1 && number("frames=") > 1)
    throw CodecError("it has both slices and frames; save each frame on its own");
  const int channels = number("channels=");
  const TiffSamples& samples = pages[0].samples;
  return samples.channels == 1 && samples.photometric == PHOTOMETRIC_MINISBLACK &&
                 pages.size() % channels == 0
             ? channels
             : 1;
}

}  // namespace gibbs::io
