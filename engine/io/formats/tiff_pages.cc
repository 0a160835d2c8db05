#include "engine/io/formats/tiff_pages.h"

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
  samples.converted = samples.photometric > PHOTOMETRIC_SEPARATED;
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
  if (samples.is_cmyk() &&
      (samples.channels - extras != 4 || (samples.bits != 8 && samples.bits != 16) ||
       (samples.type != SampleType::kUint8 && samples.type != SampleType::kUint16)))
    throw CodecError("its inks are not CMYK of 8 or 16 bits; save it as RGB");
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

TiffPages ListPages(TiffFile& tiff, std::string_view file) {
  TiffPages pages;
  for (int seen = 1;; ++seen) {
    ThrowIfCancelled();
    const uint64_t offset = TIFFCurrentDirOffset(tiff.get());
    // libtiff takes a missing pointer to the next page for the end of the stack.
    if (!IfdReader(file).IsWhole(offset)) throw CodecError("the file is cut short at page ", seen);
    if (const auto type = tiff.Tag<uint32_t>(TIFFTAG_SUBFILETYPE);
        (type & FILETYPE_REDUCEDIMAGE) == 0) {
      std::vector<TiffPage>& kind = (type & FILETYPE_MASK) != 0 ? pages.masks : pages.images;
      const TiffSamples samples = ReadSamples(tiff);
      if (!kind.empty() && samples != kind[0].samples) {
        throw CodecError("page ", seen, " differs from the first in size or type, so they are no ",
                         "volume; save the page that you want on its own");
      }
      kind.push_back({offset, samples, ReadBlocks(tiff, samples)});
    }
    if (TIFFLastDirectory(tiff.get()) != 0) break;
    if (seen == kMaxPages) throw CodecError("it has more than the limit of ", kMaxPages, " pages");
    // Pages may share their tags, so that a small file could take long to read.
    if (tiff.bytes_read() > 4 * file.size() + (1 << 20)) throw CodecError("its pages overlap");
    tiff.Check(TIFFReadDirectory(tiff.get()) != 0);
  }
  if (pages.images.empty()) throw CodecError("it has only previews");
  if (pages.masks.empty()) return pages;
  const TiffSamples& mask = pages.masks[0].samples;
  const TiffSamples& image = pages.images[0].samples;
  if (pages.masks.size() != pages.images.size() || mask.width != image.width ||
      mask.height != image.height || mask.channels != 1 || mask.type != SampleType::kUint8 ||
      mask.converted)
    throw CodecError("its masks do not fit its images");
  return pages;
}

void TurnTo(const TiffPage& page, TiffFile& tiff) {
  if (TIFFCurrentDirOffset(tiff.get()) != page.offset)
    tiff.Check(TIFFSetSubDirectory(tiff.get(), page.offset) != 0);
  AskForRgb(tiff);
}

}  // namespace gibbs::io
