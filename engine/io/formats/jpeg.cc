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

Array ReadJpeg(std::string_view file, Content /*content*/, bool pixels) {
  JpegReader reader(file);
  const bool cmyk = reader->out_color_space == JCS_CMYK;
  if (reader->out_color_space == JCS_UNKNOWN) {
    throw CodecError(reader->num_components, " components are neither grey, colour nor CMYK");
  }
  Array array{{.spatial_rank = 2, .lossy = true}};
  array.info.shape = {reader->image_height, reader->image_width};
  if (reader->num_components > 1) array.info.shape.push_back(3);
  // A progressive file keeps all its 16-bit coefficients.
  array.info.decoder_bytes = array.info.Bytes() + 2.0 * reader->num_components *
                                                      (reader->image_height + 64) *
                                                      (reader->image_width + 32);
  if (pixels) {
    array = Array::Allocate(array.info);
    array.metadata = reader.ReadMetadata();
    jpeg_start_decompress(reader.get());
    std::vector<uint8_t> inks(cmyk ? size_t{4} * reader->image_width : 0);
    while (reader->output_scanline < reader->output_height) {
      uint8_t* row = array.storage.data() + reader->output_scanline * array.strides[0];
      JSAMPROW target = cmyk ? inks.data() : row;
      jpeg_read_scanlines(reader.get(), &target, 1);
      InkToRgb(inks, row);
    }
  }
  ApplyOrientation(reader.Orientation(), array);
  return array;
}

}  // namespace gibbs::io
