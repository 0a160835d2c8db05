#pragma once

#include <cstdio>  // jpeglib.h needs FILE.
#include <string>
#include <string_view>

// clang-format off
#include <jpeglib.h>
// clang-format on

#include "engine/io/metadata.h"

namespace gibbs::io {

// Throws libjpeg's last message as a CodecError.
[[noreturn]] void ThrowJpegError(j_common_ptr codec);

// A libjpeg decompressor that has read a file's header. It throws CodecError where libjpeg would
// exit or make up pixels, and Cancelled when the job is cancelled.
class JpegReader {
 public:
  explicit JpegReader(std::string_view file);
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;

  jpeg_decompress_struct* get() { return &decoder_.state; }
  jpeg_decompress_struct* operator->() { return get(); }
  // The EXIF orientation, 1 to 8.
  int Orientation() const;
  // Its resolution as stored, and any readable ICC profile of the grey or RGB that it is decoded
  // to.
  Metadata ReadMetadata();

 private:
  struct Decoder {
    jpeg_decompress_struct state{};
    ~Decoder() { jpeg_destroy_decompress(&state); }
  };

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  Decoder decoder_;
};

}  // namespace gibbs::io
