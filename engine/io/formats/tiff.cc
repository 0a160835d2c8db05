#include "engine/io/formats/tiff.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "engine/core/parallel.h"
#include "engine/io/conversion.h"
#include "engine/io/formats/tiff_colours.h"
#include "engine/io/formats/tiff_stack.h"
#include "engine/io/orientation.h"

namespace gibbs::io {
namespace {

// Each has a handle and a block of its own.
constexpr int64_t kMostReaders = 8;

// Samples of fewer bits than their type lie packed, the highest bit first.
void Unpack(const uint8_t* from, int bits, int64_t count, uint8_t* to) {
  uint32_t window = 0;
  for (int held = 0; count > 0; --count) {
    for (; held < bits; held += 8) window = window << 8 | *from++;
    held -= bits;
    const uint32_t sample = window >> held & ((1U << bits) - 1);
    *to++ = sample & 255;
    if (bits > 8) *to++ = sample >> 8;
  }
}

// GDAL leaves out blocks that hold only the no-data value, or else only zeros.
void FillBlank(SampleType type, long double blank, int64_t count, uint8_t* to) {
  if (blank == 0) return;
  const std::optional<long double> stored = StoredAs(type, blank);
  VisitSampleType(type, [&]<class Sample>(Sample /*zero*/) {
    if constexpr (!std::is_class_v<Sample>) {
      if (stored)
        return void(
            std::fill_n(reinterpret_cast<Sample*>(to), count, static_cast<Sample>(*stored)));
    }
    throw CodecError("it leaves blocks out, but its samples cannot hold its no-data value");
  });
}

// A page's samples go to `to` as planes of rows, where a row has all channels or one, as stored.
void ReadBlock(TiffFile& tiff, const TiffPage& page, int64_t index, long double blank,
               Buffer<uint8_t>& scratch, uint8_t* to) {
  const auto& [offset, samples, blocks] = page;
  int damaged = 0;
  const bool left_out =
      TIFFGetStrileOffsetWithErr(tiff.get(), index, &damaged) == 0 && damaged == 0;
  const int64_t x = index % blocks.across * blocks.width;
  const int64_t y = index / blocks.across % blocks.down * blocks.height;
  const int64_t plane = index / blocks.across / blocks.down;
  const int64_t channels = samples.channels / blocks.planes;
  const int64_t rows = std::min<int64_t>(blocks.height, samples.height - y);
  const int64_t count = std::min<int64_t>(blocks.width, samples.width - x) * channels;
  const int64_t pitch = DivideRoundingUp<int64_t>(blocks.width * channels * samples.bits, 8);
  const auto read = TIFFIsTiled(tiff.get()) != 0 ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  tiff.Check(left_out || read(tiff.get(), index, scratch.data(), blocks.bytes) >= rows * pitch);
  const int size = SampleBytes(samples.type);
  for (int64_t row = 0; row < rows; ++row) {
    const uint8_t* from = scratch.data() + row * pitch;
    uint8_t* line = to + ((plane * samples.height + y + row) * samples.width + x) * channels * size;
    if (left_out) {
      FillBlank(samples.type, blank, count, line);
    } else if (samples.bits == 8 * size) {
      std::memcpy(line, from, count * size);
    } else {
      Unpack(from, samples.bits, count, line);
    }
  }
}

// For pages whose channels follow each other whole.
void ViewAsPlanar(Array& array) {
  const Shape& shape = array.info.shape;
  const int64_t size = array.strides[3];
  array.strides = {array.strides[0], size * shape[2], size, array.strides[0] / shape[3]};
}

// Pages x rows x columns x channels, as they are stored.
Array ReadStored(std::string_view file, const std::vector<TiffPage>& pages, long double blank) {
  const TiffSamples& samples = pages[0].samples;
  Array array = Array::Allocate({samples.converted ? SampleType::kUint8 : samples.type,
                                 {std::ssize(pages), samples.height, samples.width,
                                  samples.converted ? 4 : samples.channels}});
  const int planes = samples.converted ? 1 : pages[0].blocks.planes;
  std::vector<int64_t> starts = {0};  // Each page's first task.
  for (const TiffPage& page : pages) {
    if (page.blocks.planes != pages[0].blocks.planes)
      throw CodecError("only some pages are planar");
    starts.push_back(starts.back() + (samples.converted ? 1 : page.blocks.count()));
  }
  const int64_t readers = std::min({kMostReaders, int64_t{ThreadCount()}, starts.back()});
  ParallelFor(static_cast<int>(readers), [&](int reader) {
    TiffFile tiff(file);
    Buffer<uint8_t> scratch;
    const TiffPage* current = nullptr;
    for (int64_t task = starts.back() * reader / readers;
         task < starts.back() * (reader + 1) / readers; ++task) {
      ThrowIfCancelled();
      const auto index = std::ranges::upper_bound(starts, task) - starts.begin() - 1;
      const TiffPage& page = pages[index];
      if (std::exchange(current, &page) != &page) TurnTo(page, tiff);
      uint8_t* to = array.storage.data() + index * array.strides[0];
      if (samples.converted) {
        tiff.Check(TIFFReadRGBAImageOriented(tiff.get(), samples.width, samples.height,
                                             reinterpret_cast<uint32_t*>(to),
                                             tiff.Tag<uint16_t>(TIFFTAG_ORIENTATION), 1) != 0);
        continue;
      }
      if (std::cmp_less(scratch.size(), page.blocks.bytes))
        scratch = Buffer<uint8_t>(page.blocks.bytes);
      ReadBlock(tiff, page, task - starts[index], blank, scratch, to);
    }
  });
  if (planes > 1) ViewAsPlanar(array);
  return array;
}

// A stack behind one page, whose samples are uncompressed and lie in one run with the others'.
void CheckRun(TiffFile& tiff, const TiffPages& pages, int64_t planes, size_t file_bytes) {
  const TiffSamples& samples = pages.images[0].samples;
  const double bytes = static_cast<double>(planes) * samples.width * samples.height *
                       samples.channels * samples.bits / 8;
  if (pages.images.size() > 1 || static_cast<double>(TIFFGetStrileOffset(tiff.get(), 0)) + bytes >
                                     static_cast<double>(file_bytes))
    throw CodecError("the file is cut short: it lacks some of the ", planes,
                     " images that it describes");
}

bool CanHoldRun(TiffFile& tiff, const TiffPages& pages) {
  const TiffSamples& samples = pages.images[0].samples;
  return tiff.Tag<uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_NONE &&
         TIFFIsTiled(tiff.get()) == 0 && samples.bits == 8 * SampleBytes(samples.type) &&
         !samples.converted && pages.masks.empty();
}

Array ReadRun(std::string_view file, TiffFile& tiff, const TiffPage& page, int64_t planes) {
  const TiffSamples& samples = page.samples;
  Array array =
      Array::Allocate({samples.type, {planes, samples.height, samples.width, samples.channels}});
  Buffer<uint8_t>& bytes = array.storage;
  CopyBytes(file.data() + TIFFGetStrileOffset(tiff.get(), 0), bytes.size(), bytes.data());
  if (const int size = SampleBytes(samples.type); size > 1 && TIFFIsByteSwapped(tiff.get()) != 0) {
    for (uint8_t* sample = bytes.begin(); sample != bytes.end(); sample += size)
      std::reverse(sample, sample + size);
  }
  if (page.blocks.planes > 1) ViewAsPlanar(array);
  return array;
}

// Splits the first axis, of planes, into those that it stands for.
void SplitPages(const PageAxes& axes, Array& array) {
  Shape& shape = array.info.shape;
  shape.erase(shape.begin());
  shape.insert(shape.begin(), axes.sizes.begin(), axes.sizes.end());
  array.info.axes = axes.letters + "YXC";
  if (array.mask) SplitPages(axes, *array.mask);
  if (array.origin == nullptr) return;
  int64_t stride = array.strides[0];
  array.strides.erase(array.strides.begin());
  for (auto size = axes.sizes.rbegin(); size != axes.sizes.rend(); stride *= *size++)
    array.strides.insert(array.strides.begin(), stride);
}

std::vector<TiffPage> InOrder(const std::vector<TiffPage>& pages, const std::vector<int>& order) {
  std::vector<TiffPage> ordered = pages;
  for (size_t plane = 0; plane < order.size() && !pages.empty(); ++plane)
    ordered[plane] = pages.at(order[plane]);
  return ordered;
}

// A reader holds a block as stored, as decoded, and as the codec's own scratch.
double ReaderBytes(const std::vector<TiffPage>& pages) {
  double bytes = 0;
  for (const TiffPage& page : pages) {
    const auto readers =
        static_cast<double>(std::min(kMostReaders, page.blocks.count() * std::ssize(pages)));
    bytes = std::max(bytes, 3 * readers * static_cast<double>(page.blocks.bytes));
  }
  return bytes;
}

}  // namespace

bool IsTiff(std::string_view file) {
  using std::string_view_literals::operator""sv;
  return std::ranges::any_of(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
                             [&](std::string_view start) { return file.starts_with(start); });
}

Array ReadTiff(std::string_view file, const ReadOptions& options) {
  TiffFile tiff(file);
  const TiffPages pages = ListPages(tiff, file);
  const auto count = std::ssize(pages.images);
  TurnTo(pages.images[0], tiff);
  const TiffSamples& samples = pages.images[0].samples;
  Metadata metadata = tiff.ReadMetadata();
  const char* description = tiff.Tag<const char*>(TIFFTAG_IMAGEDESCRIPTION);
  PageAxes axes = ReadPageAxes(description != nullptr ? description : "", samples, count, metadata);
  // A program that saves one image of a stack anew may leave the stack's description on it.
  if (count == 1 && !CanHoldRun(tiff, pages)) axes = {"P", {1}};
  if (axes.planes() > count) CheckRun(tiff, pages, axes.planes(), file.size());
  if (metadata.geometry.stack.kind != StackConvention::kNone)
    std::erase_if(metadata.exif.main,
                  [](const IfdEntry& entry) { return entry.tag == TIFFTAG_IMAGEDESCRIPTION; });

  // Where channels are pages, a palette only tints them for display.
  const size_t channel_axis = axes.letters.find('C');
  const bool channel_pages = channel_axis != std::string::npos && axes.sizes[channel_axis] > 1;
  const bool palette =
      samples.photometric == PHOTOMETRIC_PALETTE && ShowsColours(options.content) && !channel_pages;
  const bool rgb = palette || samples.converted;
  const auto compression = tiff.Tag<uint16_t>(TIFFTAG_COMPRESSION);
  ArrayInfo info{.type = rgb ? SampleType::kUint8 : samples.type,
                 .shape = {axes.planes(), samples.height, samples.width,
                           rgb ? 3 : samples.channels - (samples.is_cmyk() ? 1 : 0)},
                 .has_alpha = !rgb && samples.has_alpha(),
                 .lossy = compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG};
  // Tags are copied: the large ones that are kept, and whatever the pixels do not account for.
  const double tags =
      2.0 * static_cast<double>(metadata.xmp.size() + metadata.photometric.profile.size()) +
      std::max(0.0, static_cast<double>(file.size()) - info.Bytes());
  info.decoder_bytes = std::max(ReaderBytes(pages.images), ReaderBytes(pages.masks)) +
                       (rgb || samples.is_cmyk() || !pages.masks.empty() ? 2.4 : 1) * info.Bytes() +
                       tags;
  if (rgb || samples.is_cmyk()) {
    metadata.photometric.rgb = true;
    if (!palette) metadata.photometric.profile.clear();
  } else if (!channel_pages) {
    metadata.photometric.rgb = samples.photometric == PHOTOMETRIC_RGB;
  }

  Array array;
  if (options.pixels) {
    std::optional<long double>& no_data = metadata.photometric.no_data;
    array = axes.planes() > count
                ? ReadRun(file, tiff, pages.images[0], axes.planes())
                : ReadStored(file, InOrder(pages.images, axes.pages), no_data.value_or(0));
    if (!pages.masks.empty())
      array.mask = std::make_unique<Array>(ReadStored(file, InOrder(pages.masks, axes.pages), 0));
    if (palette) array = LookUpColours(tiff, std::move(array), no_data);
    if (samples.is_cmyk()) InksToRgb(samples, array);
    if (rgb || samples.is_cmyk()) {
      no_data.reset();
    } else if (ShowsColours(options.content)) {
      Develop(samples, array, no_data);
    }
  }
  array.info = std::move(info);
  array.metadata = std::move(metadata);
  SplitPages(axes, array);
  Squeeze(array);
  // GeoTIFF's readers go by the georeference alone.
  if (!array.metadata.geometry.ground.is_located())
    ApplyOrientation(tiff.Tag<uint16_t>(TIFFTAG_ORIENTATION), array);
  return array;
}

}  // namespace gibbs::io
