#pragma once

#include <tiffio.h>

#include <cstdarg>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "engine/io/metadata.h"

namespace gibbs::io {

// A libtiff handle on bytes in memory. It throws CodecError.
class TiffFile {
 public:
  // At the first page of `file`.
  explicit TiffFile(std::string_view file);
  // Writes to `file`, in libtiff's `mode`.
  TiffFile(std::string* file, const char* mode);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* get() { return tiff_.get(); }

  // Throws libtiff's last complaint unless the call succeeded and made up no pixels.
  void Check(bool succeeded) const;

  // Of the current page: the value, else the standard's default, else zero.
  template <class T>
  T Tag(uint32_t tag) {
    T value{};
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }

  Metadata ReadMetadata();
  void WriteMetadata(Metadata metadata);

  uint64_t bytes_read() const { return bytes_read_; }

 private:
  void Open(const char* mode);
  void WriteExif(const Exif& exif);
  static int OnError(TIFF* tiff, void* self, const char* module, const char* format, va_list items);
  static int OnWarning(TIFF* tiff, void* self, const char* module, const char* format,
                       va_list items);
  static tmsize_t Read(thandle_t self, void* to, tmsize_t count);
  static tmsize_t Write(thandle_t self, void* from, tmsize_t count);
  static toff_t Seek(thandle_t self, toff_t offset, int origin);

  std::string_view bytes_;
  std::string* written_ = nullptr;
  uint64_t position_ = 0;
  uint64_t bytes_read_ = 0;
  std::string complaint_ = "it is damaged or cut short";
  bool invented_ = false;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace gibbs::io
