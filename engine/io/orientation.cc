#include "engine/io/orientation.h"

#include <libexif/exif-data.h>

#include <memory>
#include <utility>

namespace gibbs::io {

int ExifOrientation(std::string_view block) {
  if (block.empty()) return 1;
  constexpr std::string_view kHeader("Exif\0\0", 6);
  constexpr size_t kMostRead = 65535;  // By libexif.
  const std::string whole =
      std::string(block.starts_with(kHeader) ? "" : kHeader).append(block, 0, kMostRead);
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(reinterpret_cast<const uint8_t*>(whole.data()), whole.size()),
      exif_data_unref);
  if (!exif) return 1;
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
}

void ApplyOrientation(int orientation, Resolution& resolution) {
  if (orientation > 4 && orientation <= 8) std::swap(resolution.x, resolution.y);
}

void ApplyOrientation(int orientation, Array& array) {
  if (orientation < 1 || orientation > 8) return;
  ApplyOrientation(orientation, array.metadata.place.resolution);
  const int rows = array.info.spatial_rank == 3 ? 1 : 0;
  const int columns = rows + 1;
  const auto flip = [&array](int axis) {
    array.origin += (array.info.shape[axis] - 1) * array.strides[axis];
    array.strides[axis] = -array.strides[axis];
  };
  const bool transposed = orientation > 4;
  if (transposed) std::swap(array.info.shape[rows], array.info.shape[columns]);
  if (array.origin == nullptr) return;
  if (transposed) std::swap(array.strides[rows], array.strides[columns]);
  const int flips = (orientation - 1) % 4;  // None, left to right, both ways, top to bottom.
  if (flips == 1 || flips == 2) flip(columns);
  if (flips >= 2) flip(rows);
}

}  // namespace gibbs::io
