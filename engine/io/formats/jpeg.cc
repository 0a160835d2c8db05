#include "engine/io/formats/jpeg.h"

#include "engine/io/formats/jpeg_reader.h"
#include "engine/io/orientation.h"

namespace gibbs::io {
namespace {

// Files store the share of light that each ink lets through, as Adobe's programs do.
void InkToRgb(const std::vector<uint8_t>& inks, uint8_t* rgb) {
  for (size_t at = 0; at < inks.size(); at += 4) {
    for (size_t ink = 0; ink < 3; ++ink) *rgb++ = (inks[at + ink] * inks[at + 3] + 127) / 255;
  }
}

}  // namespace

Array ReadJpeg(std::string_view file, const ReadOptions& options) {
  JpegReader reader(file, options.max_jpeg_scans);
  const bool cmyk = reader->out_color_space == JCS_CMYK;
  if (reader->out_color_space == JCS_UNKNOWN) {
    throw CodecError(reader->num_components, " components are neither grey, colour nor CMYK");
  }
  Array array{{.lossy = true}};
  array.info.shape = {reader->image_height, reader->image_width};
  if (reader->num_components > 1) array.info.shape.push_back(3);
  array.info.axes = PictureAxes(array.info.shape);
  // A progressive file keeps all its 16-bit coefficients.
  array.info.decoder_bytes = array.info.Bytes() + 2.0 * reader->num_components *
                                                      (reader->image_height + 64) *
                                                      (reader->image_width + 32);
  Metadata metadata = reader.ReadMetadata();
  if (options.pixels) {
    array = Array::Allocate(array.info);
    jpeg_start_decompress(reader.get());
    reader.RequireAllScans();
    std::vector<uint8_t> inks(cmyk ? size_t{4} * reader->image_width : 0);
    while (reader->output_scanline < reader->output_height) {
      uint8_t* row = array.storage.data() + reader->output_scanline * array.strides[0];
      JSAMPROW target = cmyk ? inks.data() : row;
      jpeg_read_scanlines(reader.get(), &target, 1);
      InkToRgb(inks, row);
    }
  }
  array.metadata = std::move(metadata);
  ApplyOrientation(array.metadata.exif.orientation, array);
  return array;
}

}  // namespace gibbs::io
