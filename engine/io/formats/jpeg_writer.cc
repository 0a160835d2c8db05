#include <absl/cleanup/cleanup.h>

#include <array>

#include "engine/core/cancellation.h"
#include "engine/io/formats/jpeg.h"
#include "engine/io/formats/jpeg_reader.h"

namespace gibbs::io {
namespace {

// Lets libjpeg write to a string, which doubles when it is full.
struct Destination : jpeg_destination_mgr {
  static boolean Grow(j_compress_ptr encoder) {
    auto& self = static_cast<Destination&>(*encoder->dest);
    const size_t used = self.file.size();
    self.file.resize(2 * used + 4096);
    self.next_output_byte = reinterpret_cast<JOCTET*>(&self.file[used]);
    self.free_in_buffer = self.file.size() - used;
    return TRUE;
  }

  std::string file;
};

// Leaves out what is empty, or too long for one APP1 segment.
void WriteSegment(std::string_view prefix, const std::string& content,
                  jpeg_compress_struct& encoder) {
  constexpr size_t kMostBytes = 65533;
  const std::string segment = std::string(prefix) + content;
  if (content.empty() || segment.size() > kMostBytes) return;
  jpeg_write_marker(&encoder, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(segment.data()),
                    segment.size());
}

}  // namespace

std::string WriteJpeg(Raster raster) {
  constexpr int kDefaultQuality = 95;
  const ArrayInfo& info = raster.info;
  const Metadata& metadata = raster.metadata;
  std::string& samples = raster.samples;
  jpeg_error_mgr errors{};
  jpeg_compress_struct encoder{.err = jpeg_std_error(&errors)};
  errors.error_exit = ThrowJpegError;
  const absl::Cleanup release = [&] { jpeg_destroy_compress(&encoder); };
  jpeg_create_compress(&encoder);
  Destination destination{{.init_destination = [](j_compress_ptr self) { Destination::Grow(self); },
                           .empty_output_buffer = Destination::Grow,
                           .term_destination = [](j_compress_ptr /*self*/) {}}};
  encoder.dest = &destination;
  encoder.image_height = info.shape[0];
  encoder.image_width = info.shape[1];
  encoder.input_components = info.shape.size() > 2 ? static_cast<int>(info.shape[2]) : 1;
  encoder.in_color_space = encoder.input_components == 3 ? JCS_RGB : JCS_GRAYSCALE;
  jpeg_set_defaults(&encoder);
  jpeg_set_quality(&encoder, raster.quality.value_or(kDefaultQuality), TRUE);
  encoder.comp_info[0].h_samp_factor = encoder.comp_info[0].v_samp_factor = 1;
  if (const Resolution stored = metadata.geometry.resolution.In(Resolution::kInch);
      stored.Fits(UINT16_MAX)) {
    encoder.density_unit = stored.unit;
    encoder.X_density = std::lround(stored.x);
    encoder.Y_density = std::lround(stored.y);
  }
  jpeg_start_compress(&encoder, TRUE);
  WriteSegment(kExifPrefix, metadata.exif.Encode(), encoder);
  WriteSegment(kXmpPrefix, metadata.xmp, encoder);
  if (const std::string& profile = metadata.photometric.profile; !profile.empty()) {
    jpeg_write_icc_profile(&encoder, reinterpret_cast<const JOCTET*>(profile.data()),
                           profile.size());
  }
  for (size_t at = 0; at < samples.size(); at += samples.size() / info.shape[0]) {
    ThrowIfCancelled();
    auto* row = reinterpret_cast<JSAMPROW>(&samples[at]);
    jpeg_write_scanlines(&encoder, &row, 1);
  }
  jpeg_finish_compress(&encoder);
  destination.file.resize(destination.file.size() - destination.free_in_buffer);
  return std::move(destination.file);
}

}  // namespace gibbs::io
