#include "server/codecs/orientation.h"

#include <libexif/exif-data.h>

#include <memory>
#include <utility>

namespace gibbs {

int ExifOrientation(std::span<const uint8_t> block) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(block.data(), block.size()), exif_data_unref);
  if (!exif) return 1;
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

void ApplyOrientation(int orientation, Array& array) {
  const auto flip = [&array](int axis) {
    array.origin += (array.info.shape[axis] - 1) * array.strides[axis];
    array.strides[axis] = -array.strides[axis];
  };
  const bool transposed = orientation > 4;
  if (transposed) std::swap(array.info.shape[0], array.info.shape[1]);
  if (array.origin == nullptr) return;
  if (transposed) std::swap(array.strides[0], array.strides[1]);
  const int flips = (orientation - 1) % 4;  // None, left to right, both ways, top to bottom.
  if (flips == 1 || flips == 2) flip(1);
  if (flips >= 2) flip(0);
}

}  // namespace gibbs
