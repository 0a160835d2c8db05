#include "engine/io/formats/jpeg_reader.h"

#include <jerror.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>

#include "engine/core/cancellation.h"
#include "engine/io/codec.h"
#include "engine/io/formats/jpeg.h"
#include "engine/io/orientation.h"

namespace gibbs::io {
namespace {

// Each scan is a pass over the image, and takes only a few bytes of the file.
std::atomic<int> max_scans = 100;

void FailOnLostData(j_common_ptr decoder, int level) {
  const int code = decoder->err->msg_code;
  const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                        code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL ||
                        code == JWRN_BOGUS_ICC;
  if (level < 0 && !harmless) ThrowJpegError(decoder);
}

void CheckProgress(j_common_ptr decoder) {
  ThrowIfCancelled();
  if (reinterpret_cast<j_decompress_ptr>(decoder)->input_scan_number > max_scans) {
    throw CodecError("it has more than the limit of ", max_scans.load(), " scans");
  }
}

}  // namespace

void ThrowJpegError(j_common_ptr codec) {
  if (codec->err->msg_code == JWRN_JPEG_EOF) throw CodecError("the file is cut short");
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  throw CodecError(message.data());
}

void LimitJpegScans(int most) { max_scans = most; }

JpegReader::JpegReader(std::string_view file) {
  get()->err = jpeg_std_error(&errors_);
  errors_.error_exit = ThrowJpegError;
  errors_.emit_message = FailOnLostData;
  jpeg_create_decompress(get());
  progress_.progress_monitor = CheckProgress;
  get()->progress = &progress_;
  jpeg_mem_src(get(), reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_save_markers(get(), JPEG_APP0 + 1, 0xffff);
  jpeg_save_markers(get(), JPEG_APP0 + 2, 0xffff);
  jpeg_read_header(get(), TRUE);
}

int JpegReader::Orientation() const {
  for (const auto* marker = decoder_.state.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with("Exif")) return ExifOrientation(data);
  }
  return 1;
}

Metadata JpegReader::ReadMetadata() {
  Metadata metadata;
  if (get()->density_unit <= Resolution::kCentimetre &&
      (get()->density_unit != Resolution::kNone || get()->X_density != get()->Y_density)) {
    metadata.place.resolution = {static_cast<double>(get()->X_density),
                                 static_cast<double>(get()->Y_density),
                                 static_cast<Resolution::Unit>(get()->density_unit)};
  }
  JOCTET* bytes = nullptr;
  unsigned size = 0;
  if (get()->num_components > 3 || jpeg_read_icc_profile(get(), &bytes, &size) == FALSE)
    return metadata;
  const std::unique_ptr<void, void (*)(void*)> release(bytes, std::free);
  if (size <= kMaxProfileBytes) metadata.meaning.profile.assign(bytes, bytes + size);
  return metadata;
}

}  // namespace gibbs::io
