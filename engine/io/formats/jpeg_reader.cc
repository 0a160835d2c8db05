#include "engine/io/formats/jpeg_reader.h"

#include <jerror.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <utility>

#include "engine/core/cancellation.h"
#include "engine/io/codec.h"

namespace gibbs::io {
namespace {

constexpr const char* kCutShort = "the file is cut short";

JpegReader& ReaderOf(j_common_ptr decoder) {
  return *static_cast<JpegReader*>(decoder->client_data);
}

}  // namespace

void ThrowJpegError(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  throw CodecError(message.data());
}

void JpegReader::OnError(j_common_ptr decoder) {
  if (ReaderOf(decoder).ran_out_) throw CodecError(kCutShort);
  ThrowJpegError(decoder);
}

// A Huffman decoder that needs bits beyond the end warns again; an arithmetic one does not.
void JpegReader::OnMessage(j_common_ptr decoder, int level) {
  JpegReader& reader = ReaderOf(decoder);
  const int code = decoder->err->msg_code;
  reader.ran_out_ = reader.ran_out_ || code == JWRN_JPEG_EOF;
  const bool harmless =
      code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
      code == JWRN_NOT_SEQUENTIAL || code == JWRN_BOGUS_ICC ||
      (code == JWRN_JPEG_EOF && reader->input_scan_number > 0 && reader->arith_code == FALSE);
  if (level < 0 && !harmless) OnError(decoder);
}

void JpegReader::OnProgress(j_common_ptr decoder) {
  ThrowIfCancelled();
  JpegReader& reader = ReaderOf(decoder);
  if (reader->input_scan_number > reader.max_scans_)
    throw CodecError("it has more than the limit of ", reader.max_scans_, " scans");
}

JpegReader::JpegReader(std::string_view file, int max_scans) : max_scans_(max_scans) {
  get()->client_data = this;
  get()->err = jpeg_std_error(&errors_);
  errors_.error_exit = OnError;
  errors_.emit_message = OnMessage;
  jpeg_create_decompress(get());
  progress_.progress_monitor = OnProgress;
  get()->progress = &progress_;
  jpeg_mem_src(get(), reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_save_markers(get(), JPEG_APP0 + 1, 0xffff);
  jpeg_save_markers(get(), JPEG_APP0 + 2, 0xffff);
  jpeg_read_header(get(), TRUE);
}

void JpegReader::RequireAllScans() const {
  const jpeg_decompress_struct& state = decoder_.state;
  for (int index = 0; ran_out_ && index < state.num_components; ++index) {
    // A progressive file notes how many bits each coefficient still lacks.
    if (state.comp_info[index].quant_table == nullptr ||
        (state.coef_bits != nullptr && std::ranges::count(state.coef_bits[index], 0) < DCTSIZE2))
      throw CodecError(kCutShort);
  }
}

Metadata JpegReader::ReadMetadata() {
  Metadata metadata;
  bool has_exif = false;
  for (const auto* marker = get()->marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with(kExifPrefix) && !std::exchange(has_exif, true))
      metadata.exif = Exif::Read(data);
    if (data.starts_with(kXmpPrefix)) metadata.xmp = data.substr(kXmpPrefix.size());
  }
  if (get()->density_unit <= Resolution::kCentimetre &&
      (get()->density_unit != Resolution::kNone || get()->X_density != get()->Y_density)) {
    metadata.geometry.resolution = {static_cast<double>(get()->X_density),
                                    static_cast<double>(get()->Y_density),
                                    static_cast<Resolution::Unit>(get()->density_unit)};
  }
  JOCTET* bytes = nullptr;
  unsigned size = 0;
  if (get()->num_components > 3 || jpeg_read_icc_profile(get(), &bytes, &size) == FALSE)
    return metadata;
  const std::unique_ptr<void, void (*)(void*)> release(bytes, std::free);
  if (size <= kMaxProfileBytes) metadata.photometric.profile.assign(bytes, bytes + size);
  return metadata;
}

}  // namespace gibbs::io
