#include "engine/io/array.h"

#include <absl/strings/str_join.h>

#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace gibbs::io {

Float16::operator double() const {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  double magnitude = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? std::numeric_limits<double>::infinity() : NAN;
  return (bits >> 15) != 0 ? -magnitude : magnitude;
}

absl::string_view SampleTypeName(SampleType type) {
  constexpr std::array kNames = {"uint8",  "int8",  "uint16",  "int16",   "uint32", "int32",
                                 "uint64", "int64", "float32", "float64", "float16"};
  return kNames.at(static_cast<int>(type) - 1);
}

std::string ShapeText(const Shape& shape) { return absl::StrJoin(shape, " x "); }

double ArrayInfo::SampleCount() const {
  double count = 1;
  for (const int64_t size : shape) count *= static_cast<double>(size);
  return count;
}

Array Array::View(ArrayInfo info, const void* samples) {
  Array array{std::move(info), static_cast<const uint8_t*>(samples)};
  array.strides.resize(array.info.shape.size());
  int64_t stride = SampleBytes(array.info.type);
  for (size_t axis = array.strides.size(); axis-- > 0;) {
    array.strides[axis] = stride;
    stride *= array.info.shape[axis];
  }
  return array;
}

Array Array::Allocate(ArrayInfo info) {
  Buffer<uint8_t> storage(static_cast<size_t>(info.Bytes()));
  Array array = View(std::move(info), storage.data());
  array.storage = std::move(storage);
  return array;
}

}  // namespace gibbs::io
