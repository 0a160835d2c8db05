#pragma once

#include <cstdio>  // jpeglib.h needs FILE.
#include <string>
#include <string_view>

// clang-format off
#include <jpeglib.h>
// clang-format on

#include "engine/io/metadata.h"

namespace gibbs::io {

// What starts the APP1 segments of each kind.
inline constexpr std::string_view kExifPrefix("Exif\0\0", 6);
inline constexpr std::string_view kXmpPrefix("http://ns.adobe.com/xap/1.0/\0", 29);

// Throws libjpeg's last message as a CodecError.
[[noreturn]] void ThrowJpegError(j_common_ptr codec);

// A libjpeg decompressor that has read a file's header. It throws CodecError where libjpeg would
// exit or make up pixels, and Cancelled when the job is cancelled.
class JpegReader {
 public:
  JpegReader(std::string_view file, int max_scans);
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;

  jpeg_decompress_struct* get() { return &decoder_.state; }
  jpeg_decompress_struct* operator->() { return get(); }
  // Once the scans have been read. A file may lack its end marker, but nothing more.
  void RequireAllScans() const;
  // As stored, with any readable ICC profile of the grey or RGB that it is decoded to.
  Metadata ReadMetadata();

 private:
  static void OnMessage(j_common_ptr decoder, int level);
  static void OnError(j_common_ptr decoder);
  static void OnProgress(j_common_ptr decoder);

  struct Decoder {
    jpeg_decompress_struct state{};
    ~Decoder() { jpeg_destroy_decompress(&state); }
  };

  int max_scans_;
  bool ran_out_ = false;  // libjpeg has made up an end marker.
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  Decoder decoder_;
};

}  // namespace gibbs::io
