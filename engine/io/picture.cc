#include "engine/io/picture.h"

#include <cmath>
#include <tuple>

#include "engine/io/conversion.h"
#include "engine/io/outliers.h"

namespace gibbs::io {
namespace {

// `letters` start with those of the array's axes.
Array ViewOfPart(const Array& array, const std::string& letters, Cuboid box) {
  Array part{.info = array.info,
             .origin = array.origin,
             .strides = array.strides,
             .big_endian = array.big_endian};
  for (const auto& [letter, start, size] : {std::tuple('X', box.corner.x, box.size.width),
                                            {'Y', box.corner.y, box.size.height},
                                            {'Z', box.corner.z, box.size.depth}}) {
    const size_t axis = letters.find(letter);
    if (axis == std::string::npos) continue;
    part.origin += start * part.strides[axis];
    part.info.shape[axis] = size;
  }
  if (array.mask) part.mask = std::make_unique<Array>(ViewOfPart(*array.mask, letters, box));
  return part;
}

}  // namespace

void Picture::Conceal() {
  if (SampleBytes(stored) > 1) {  // No byte is far enough from the others to do harm.
    validity.Level(pixels);
    // The extreme of unsigned words is as likely a saturated region as a fill value.
    MarkOutliers(pixels, stored != SampleType::kUint16, validity);
  }
  validity.Fill(pixels);
}

Picture ToPicture(const Array& array, const Axes& axes, std::optional<long double> no_data) {
  const int channels = axes.channels - (array.info.has_alpha ? axes.folded : 0);
  Picture picture{.pixels = Image(axes.extent, channels),
                  .stored = array.info.type,
                  .metadata = array.metadata};
  Image& pixels = picture.pixels;
  CopyToPlanes(array, axes, 0, channels, pixels);
  if (no_data) {
    MarkNoData(array, axes, *no_data, pixels);
    picture.validity.Mark(pixels, Validity::kNoData, [&](int row, int channel, int x) {
      return std::isnan(pixels.Row(row, channel)[x]);
    });
  }
  const auto mark_zeros = [&](const Image& marks, Validity::State state) {
    picture.validity.Mark(pixels, state, [&](int row, int channel, int x) {
      return marks.Row(row, channel % marks.channels())[x] == 0;
    });
  };
  if (array.mask) {
    // It has the array's axes, but for a last one of a pixel's samples.
    Axes own(array.mask->info.shape, axes.order.substr(0, array.mask->info.shape.size()));
    if (axes.folded > 1) own.FoldTime();
    own.time = axes.time;
    Image mask(axes.extent, own.channels);
    CopyToPlanes(*array.mask, own, 0, own.channels, mask);
    mark_zeros(mask, Validity::kMasked);
  }
  if (array.info.has_alpha) {
    picture.alpha = Image(axes.extent, 1);
    CopyToPlanes(array, axes, channels, 1, picture.alpha);
    mark_zeros(picture.alpha, Validity::kTransparent);
  }
  return picture;
}

Picture ToPicture(const Array& array, Axes axes, std::optional<long double> no_data, Cuboid box) {
  axes.extent = box.size;
  return ToPicture(ViewOfPart(array, axes.order, box), axes, no_data);
}

}  // namespace gibbs::io
