#include "engine/io/formats/tiff.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "engine/core/large_string.h"
#include "engine/core/parallel.h"
#include "engine/io/conversion.h"
#include "engine/io/formats/tiff_pages.h"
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
void FillBlank(SampleType type, double blank, int64_t count, uint8_t* to) {
  if (blank == 0) return;
  VisitSampleType(type, [&]<class Sample>(Sample /*zero*/) {
    if constexpr (!std::is_class_v<Sample>) {
      const auto exact = static_cast<long double>(blank);
      if (std::is_floating_point_v<Sample> || (exact >= std::numeric_limits<Sample>::lowest() &&
                                               exact <= std::numeric_limits<Sample>::max()))
        return void(std::fill_n(reinterpret_cast<Sample*>(to), count, static_cast<Sample>(blank)));
    }
    throw CodecError("it leaves blocks out, but its samples cannot hold its no-data value");
  });
}

// A page's samples go to `to` as planes of rows, where a row has all channels or one, as stored.
void ReadBlock(TiffFile& tiff, const TiffPage& page, int64_t index, double blank,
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

// Pages x rows x columns x channels, as they are stored.
Array ReadStored(std::string_view file, const std::vector<TiffPage>& pages, double blank) {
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
  if (planes > 1) {
    const int64_t size = array.strides[3];
    array.strides = {array.strides[0], size * samples.width, size, array.strides[0] / planes};
  }
  return array;
}

// Calls `change(first, step)` for each pixel of stored pages, with its channels `step` apart.
template <class Change>
void ForEachPixel(Array& array, Change change) {
  const Axes axes(array.info.shape, 3);
  VisitSampleType(array.info.type, [&]<class Sample>(Sample /*zero*/) {
    if constexpr (!std::is_class_v<Sample>) {
      ForEachRow(axes.extent, axes.channels, [&](int row) {
        uint8_t* start = array.storage.data() + row / axes.extent.height * array.strides[0] +
                         row % axes.extent.height * array.strides[1];
        for (int x = 0; x < axes.extent.width; ++x)
          change(reinterpret_cast<Sample*>(start + x * array.strides[2]),
                 array.strides[3] / static_cast<int64_t>(sizeof(Sample)));
      });
    }
  });
}

// Makes a picture's samples what a viewer shows: 0 black, few bits stretched, colour not multiplied
// by alpha.
void Develop(const TiffSamples& samples, Array& array) {
  const bool whole = !IsFloat(samples.type);
  const bool inverted = samples.photometric == PHOTOMETRIC_MINISWHITE && whole;
  const bool multiplied = samples.alpha == EXTRASAMPLE_ASSOCALPHA;
  if (!inverted && !multiplied && samples.bits >= 8) return;
  const int colours = samples.channels - (samples.alpha != EXTRASAMPLE_UNSPECIFIED ? 1 : 0);
  ForEachPixel(array, [&]<class Sample>(Sample* pixel, int64_t step) {
    const long double full = whole ? std::min<long double>(std::numeric_limits<Sample>::max(),
                                                           std::ldexp(1.0L, samples.bits) - 1)
                                   : 1;
    const long double alpha = multiplied ? pixel[colours * step] : full;
    for (int channel = 0; channel < samples.channels; ++channel) {
      long double value = pixel[channel * step];
      if (channel < colours && alpha > 0 && multiplied) value *= full / alpha;
      if (channel < colours && inverted) value = full - value;
      if (whole)
        value = std::round(std::clamp<long double>(value, 0, full) *
                           (samples.bits < 8 ? 255 / full : 1));
      pixel[channel * step] = static_cast<Sample>(value);
    }
  });
}

// The colour map has 16 bits, which nearly always repeat 8.
Array LookUpColours(TiffFile& tiff, const Array& indices) {
  std::array<const uint16_t*, 3> map{};
  tiff.Check(TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, map.data(), &map[1], &map[2]) != 0);
  ArrayInfo info{SampleType::kUint8, indices.info.shape};
  info.shape.back() = 3;
  Array colours = Array::Allocate(info);
  const size_t size = SampleBytes(indices.info.type);
  for (size_t at = 0; at < colours.storage.size() / 3; ++at) {
    uint16_t index = 0;
    std::memcpy(&index, indices.origin + at * size, size);
    for (size_t part = 0; part < 3; ++part) colours.storage[3 * at + part] = map[part][index] >> 8;
  }
  return colours;
}

// Drops the axes of pages and of channels where there is only one.
void Squeeze(Array& array) {
  for (const int axis : {3, 0}) {
    if (array.info.shape[axis] != 1) continue;
    array.info.shape.erase(array.info.shape.begin() + axis);
    if (array.origin != nullptr) array.strides.erase(array.strides.begin() + axis);
  }
}

}  // namespace

Array ReadTiff(std::string_view file, Content content, bool pixels) {
  TiffFile tiff(file);
  const std::vector<TiffPage> pages = ListPages(tiff, file.size());
  TurnTo(pages[0], tiff);
  const TiffSamples& samples = pages[0].samples;
  const bool palette = samples.photometric == PHOTOMETRIC_PALETTE && ShowsColours(content);
  const bool rgb = palette || samples.converted;
  const int per_slice = PagesPerSlice(tiff, pages);
  const int64_t slices = std::ssize(pages) / per_slice;
  ArrayInfo info{
      .type = rgb ? SampleType::kUint8 : samples.type,
      .shape = {slices, samples.height, samples.width, rgb ? 3 : samples.channels * per_slice},
      .has_alpha = !rgb && samples.alpha != EXTRASAMPLE_UNSPECIFIED,
      .spatial_rank = slices > 1 ? 3 : 2};
  // A reader holds a block as stored, as decoded, and as the codec's own scratch.
  for (const TiffPage& page : pages) {
    const auto readers =
        static_cast<double>(std::min(kMostReaders, page.blocks.count() * std::ssize(pages)));
    info.decoder_bytes =
        std::max(info.decoder_bytes, 3 * readers * static_cast<double>(page.blocks.bytes));
  }
  info.decoder_bytes += (rgb ? 2 : 1) * info.Bytes() + static_cast<double>(file.size());

  Array array;
  Metadata metadata = tiff.ReadMetadata();
  // GeoTIFF's readers go by the georeference alone.
  const int orientation = metadata.place.is_located() ? 1 : tiff.Tag<uint16_t>(TIFFTAG_ORIENTATION);
  if (pixels) {
    array = ReadStored(file, pages, metadata.meaning.no_data.value_or(0));
    if (palette) array = LookUpColours(tiff, array);
    if (!rgb && ShowsColours(content)) Develop(samples, array);
    if (per_slice > 1)
      array.strides[3] = std::exchange(array.strides[0], array.strides[0] * per_slice);
    if (samples.converted) metadata.meaning.profile.clear();
    array.metadata = std::move(metadata);
  }
  array.info = std::move(info);
  Squeeze(array);
  ApplyOrientation(orientation, array);
  return array;
}

std::string EncodeTiff(const ArrayInfo& info, std::string_view samples, const Metadata& metadata) {
  constexpr int64_t kStripBytes = 1 << 18;
  const Axes axes(info.shape, info.spatial_rank);
  const int64_t row_bytes = std::ssize(samples) / axes.extent.rows();
  const int strip_rows = static_cast<int>(std::max<int64_t>(1, kStripBytes / row_bytes));
  const int colours = axes.channels - (info.has_alpha ? 1 : 0) == 3 ? 3 : 1;
  std::vector<uint16_t> extras(axes.channels - colours, EXTRASAMPLE_UNSPECIFIED);
  if (info.has_alpha) extras.back() = EXTRASAMPLE_UNASSALPHA;
  const bool is_signed = VisitSampleType(info.type, []<class T>(T) { return std::is_signed_v<T>; });
  const int format = IsFloat(info.type) ? SAMPLEFORMAT_IEEEFP
                     : is_signed        ? SAMPLEFORMAT_INT
                                        : SAMPLEFORMAT_UINT;
  std::string file;
  ReserveLarge(file, samples.size() + samples.size() / 1024 + metadata.meaning.profile.size() +
                         (4096 + 6 * axes.channels) * static_cast<size_t>(axes.extent.depth));
  {
    TiffFile tiff(&file, file.capacity() < 4'000'000'000 ? "wl" : "wl8");
    const auto set = [&tiff](uint32_t tag, auto... values) {
      tiff.Check(TIFFSetField(tiff.get(), tag, values...) != 0);
    };
    for (int slice = 0; slice < axes.extent.depth; ++slice) {
      set(TIFFTAG_IMAGEWIDTH, axes.extent.width);
      set(TIFFTAG_IMAGELENGTH, axes.extent.height);
      set(TIFFTAG_SAMPLESPERPIXEL, axes.channels);
      set(TIFFTAG_BITSPERSAMPLE, 8 * SampleBytes(info.type));
      set(TIFFTAG_SAMPLEFORMAT, format);
      set(TIFFTAG_PHOTOMETRIC, colours == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
      set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
      set(TIFFTAG_ROWSPERSTRIP, strip_rows);
      if (!extras.empty())
        set(TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
      if (slice == 0) tiff.WriteMetadata(metadata);
      for (int row = 0; row < axes.extent.height; row += strip_rows) {
        ThrowIfCancelled();
        const int64_t bytes = std::min(strip_rows, axes.extent.height - row) * row_bytes;
        tiff.Check(TIFFWriteRawStrip(tiff.get(), row / strip_rows,
                                     const_cast<char*>(samples.data()), bytes) == bytes);
        samples.remove_prefix(bytes);
      }
      tiff.Check(TIFFWriteDirectory(tiff.get()) != 0);
    }
  }
  return file;
}

}  // namespace gibbs::io
