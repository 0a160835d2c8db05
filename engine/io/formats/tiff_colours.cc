#include "engine/io/formats/tiff_colours.h"

#include <cmath>
#include <cstring>

#include "engine/core/parallel.h"
#include "engine/io/axes.h"

namespace gibbs::io {
namespace {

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

}  // namespace

void Develop(const TiffSamples& samples, Array& array, std::optional<long double>& no_data) {
  const bool whole = !IsFloat(samples.type);
  const bool inverted = samples.photometric == PHOTOMETRIC_MINISWHITE && whole;
  const bool multiplied = samples.alpha == EXTRASAMPLE_ASSOCALPHA;
  if (!inverted && !multiplied && samples.bits >= 8) return;
  const int colours = samples.channels - (samples.has_alpha() ? 1 : 0);
  const bool is_signed =
      VisitSampleType(samples.type, []<class T>(T) { return std::is_signed_v<T>; });
  const long double full = whole ? std::ldexp(1.0L, samples.bits - (is_signed ? 1 : 0)) - 1 : 1;
  const auto shown = [&](long double value, bool colour, long double alpha) {
    if (colour && alpha > 0) value *= full / alpha;
    if (colour && inverted) value = full - value;
    return whole ? std::round(std::clamp<long double>(value, 0, full) *
                              (samples.bits < 8 ? 255 / full : 1))
                 : value;
  };
  const long double stored = no_data.value_or(NAN);
  if (stored >= 0 && stored <= full) no_data = shown(stored, true, full);
  ForEachPixel(array, [&]<class Sample>(Sample* pixel, int64_t step) {
    const long double alpha = multiplied ? pixel[colours * step] : full;
    for (int channel = 0; channel < samples.channels; ++channel) {
      Sample& sample = pixel[channel * step];
      sample = static_cast<Sample>(sample == stored && channel < colours
                                       ? *no_data
                                       : shown(sample, channel < colours, alpha));
    }
  });
}

void InksToRgb(const TiffSamples& samples, Array& array) {
  const int64_t full = (1 << samples.bits) - 1;
  ForEachPixel(array, [&]<class Sample>(Sample* pixel, int64_t step) {
    const int64_t light = full - static_cast<int64_t>(pixel[3 * step]);
    for (int ink = 0; ink < 3; ++ink) {
      const int64_t level =
          ((full - static_cast<int64_t>(pixel[ink * step])) * light + full / 2) / full;
      pixel[ink * step] = static_cast<Sample>(level);
    }
    for (int extra = 4; extra < samples.channels; ++extra)
      pixel[(extra - 1) * step] = pixel[extra * step];
  });
}

// The colour map has 16 bits, which nearly always repeat 8.
Array LookUpColours(TiffFile& tiff, Array indices, std::optional<long double> no_data) {
  std::array<const uint16_t*, 3> map{};
  tiff.Check(TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, map.data(), &map[1], &map[2]) != 0);
  ArrayInfo info{SampleType::kUint8, indices.info.shape};
  std::unique_ptr<Array> mask = std::move(indices.mask);
  if (no_data && !mask) {
    mask = std::make_unique<Array>(Array::Allocate(info));
    std::ranges::fill(mask->storage, 1);
  }
  info.shape.back() = 3;
  Array colours = Array::Allocate(info);
  const size_t size = SampleBytes(indices.info.type);
  for (size_t at = 0; at < colours.storage.size() / 3; ++at) {
    uint16_t index = 0;
    std::memcpy(&index, indices.origin + at * size, size);
    for (size_t part = 0; part < 3; ++part) colours.storage[3 * at + part] = map[part][index] >> 8;
    if (no_data == index) mask->storage[at] = 0;
  }
  colours.mask = std::move(mask);
  return colours;
}

}  // namespace gibbs::io
