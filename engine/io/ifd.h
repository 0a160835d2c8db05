#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gibbs::io {

// TIFF's image file directories, in which EXIF is stored too. libexif reads none past 64 KiB, where
// a TIFF file has them, and libtiff cannot copy entries without knowing each one's type.

struct IfdEntry {
  // The first value, if it is a whole number.
  uint64_t Number() const;

  uint16_t tag = 0;
  uint16_t type = 0;
  uint64_t count = 0;
  std::string values;  // Little-endian.
};

using Ifd = std::vector<IfdEntry>;

// Null if there is none.
const IfdEntry* FindEntry(const Ifd& directory, uint16_t tag);

// Reads from bytes that start with a TIFF or BigTIFF header. What is damaged reads as absent.
class IfdReader {
 public:
  explicit IfdReader(std::string_view bytes);

  uint64_t first_offset() const { return Number(wide_ ? 8 : 4, offset_bytes()); }
  // The wanted entries of the directory at an offset, up to 30,000 bytes of them.
  Ifd Read(uint64_t offset, absl::FunctionRef<bool(uint16_t tag)> wanted) const;
  // Whether that directory is there up to the end of its pointer to the next.
  bool IsWhole(uint64_t offset) const;

 private:
  uint64_t Number(uint64_t at, int size) const;
  int offset_bytes() const { return wide_ ? 8 : 4; }
  int count_bytes() const { return wide_ ? 8 : 2; }
  int entry_bytes() const { return 4 + 2 * offset_bytes(); }

  std::string_view bytes_;
  bool big_endian_;
  bool wide_ = false;  // BigTIFF.
};

// A little-endian directory and its values, for this even offset in a file.
std::string EncodeIfd(Ifd directory, uint64_t offset, bool big_tiff);

}  // namespace gibbs::io
