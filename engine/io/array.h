#pragma once

#include <absl/strings/string_view.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "engine/core/buffer.h"
#include "engine/io/metadata.h"

namespace gibbs::io {

// In the order of the API's SampleType.
enum class SampleType {
  kUint8 = 1,
  kInt8,
  kUint16,
  kInt16,
  kUint32,
  kInt32,
  kUint64,
  kInt64,
  kFloat32,
  kFloat64,
  kFloat16,  // Only in files.
};

// IEEE half precision, as stored.
struct Float16 {
  uint16_t bits;
  explicit operator double() const;
};

// Calls `use` with a zero of the C++ type of a sample.
template <class Use>
decltype(auto) VisitSampleType(SampleType type, Use use) {
  switch (type) {
    case SampleType::kUint8:
      return use(uint8_t{});
    case SampleType::kInt8:
      return use(int8_t{});
    case SampleType::kUint16:
      return use(uint16_t{});
    case SampleType::kInt16:
      return use(int16_t{});
    case SampleType::kUint32:
      return use(uint32_t{});
    case SampleType::kInt32:
      return use(int32_t{});
    case SampleType::kUint64:
      return use(uint64_t{});
    case SampleType::kInt64:
      return use(int64_t{});
    case SampleType::kFloat32:
      return use(float{});
    case SampleType::kFloat64:
      return use(double{});
    case SampleType::kFloat16:
      break;
  }
  return use(Float16{});
}

template <class Sample>
Sample LoadSample(const uint8_t* from, bool big_endian) {
  std::array<uint8_t, sizeof(Sample)> bytes;
  std::memcpy(bytes.data(), from, sizeof(Sample));
  if (big_endian) std::ranges::reverse(bytes);
  return std::bit_cast<Sample>(bytes);
}

inline int SampleBytes(SampleType type) {
  return VisitSampleType(type, [](auto zero) { return static_cast<int>(sizeof(zero)); });
}

inline bool IsFloat(SampleType type) { return type >= SampleType::kFloat32; }

// As NumPy names it, such as "uint16".
absl::string_view SampleTypeName(SampleType type);

using Shape = std::vector<int64_t>;

// Such as "480 x 640 x 3".
std::string ShapeText(const Shape& shape);

// What a header tells.
struct ArrayInfo {
  SampleType type = SampleType::kUint8;
  Shape shape;
  bool has_alpha = false;  // The last channel is opacity.
  // A letter for each axis: T for time, Z for slices, Y for rows, X for columns and C for channels.
  // P stands for pages that do not say what they are, and Q for an axis that cannot be guessed.
  // Empty for a plain array, whose axes are up to the job.
  std::string axes;
  bool lossy = false;
  // An upper bound on the memory that decoding takes beyond the file itself.
  double decoder_bytes = 0;

  // A double, since a header's sizes may overflow any integer.
  double SampleCount() const;
  double Bytes() const { return SampleCount() * SampleBytes(type); }
};

// Samples in memory, in any order: a view of a request's bytes, or of its own storage.
struct Array {
  // A dense view, last axis fastest.
  static Array View(ArrayInfo info, const void* samples);
  static Array Allocate(ArrayInfo info);

  ArrayInfo info;
  const uint8_t* origin = nullptr;
  std::vector<int64_t> strides;  // In bytes, one an axis.
  bool big_endian = false;
  Buffer<uint8_t> storage;
  Metadata metadata;
  // Null, or uint8 on the same axes, which is 0 where the file masks a pixel out.
  std::unique_ptr<Array> mask;
};

// Strings of samples have this much to spare, so that a header can go in front without a copy.
inline constexpr size_t kHeaderRoom = 1024;

// The axes of a flat picture of this shape.
inline std::string PictureAxes(const Shape& shape) { return shape.size() > 2 ? "YXC" : "YX"; }

// Drops the axes of size 1, but for rows and columns.
void Squeeze(Array& array);

// Copies the samples densely, last axis fastest.
void CopyDensely(const Array& array, void* to);

// Puts dense samples in another order of the same axes.
void Rearrange(const std::string& axes, ArrayInfo& info, std::string& samples);

}  // namespace gibbs::io
