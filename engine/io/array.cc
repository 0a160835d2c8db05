#include "engine/io/array.h"

#include <absl/strings/str_join.h>

#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "engine/core/large_string.h"
#include "engine/core/parallel.h"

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

void Squeeze(Array& array) {
  ArrayInfo& info = array.info;
  for (auto axis = std::ssize(info.axes); axis-- > 0;) {
    if (info.shape[axis] != 1 || info.axes[axis] == 'Y' || info.axes[axis] == 'X') continue;
    info.shape.erase(info.shape.begin() + axis);
    info.axes.erase(axis, 1);
    if (array.origin != nullptr) array.strides.erase(array.strides.begin() + axis);
  }
  if (array.mask) Squeeze(*array.mask);
}

void CopyDensely(const Array& array, void* to) {
  const Shape& shape = array.info.shape;
  const int64_t length = shape.back();
  const int64_t step = array.strides.back();
  const auto lines = static_cast<int>(array.info.SampleCount() / static_cast<double>(length));
  VisitSampleType(array.info.type, [&](auto zero) {
    constexpr int64_t kSize = sizeof(zero);
    ForEachRow({static_cast<int>(length), lines}, 1, [&](int line) {
      const uint8_t* from = array.origin;
      for (int64_t axis = std::ssize(shape) - 2, rest = line; axis >= 0; rest /= shape[axis--])
        from += rest % shape[axis] * array.strides[axis];
      uint8_t* start = static_cast<uint8_t*>(to) + line * length * kSize;
      for (int64_t at = 0; at < length; ++at)
        std::memcpy(start + at * kSize, from + at * step, kSize);
    });
  });
}

void Rearrange(const std::string& axes, ArrayInfo& info, std::string& samples) {
  if (axes == info.axes) return;
  const Array before = Array::View(info, samples.data());
  Array after = Array::View(info, samples.data());
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    after.info.shape[axis] = info.shape[info.axes.find(axes[axis])];
    after.strides[axis] = before.strides[info.axes.find(axes[axis])];
  }
  std::string moved;
  ReserveLarge(moved, samples.size() + kHeaderRoom);
  moved.resize(samples.size());
  CopyDensely(after, moved.data());
  samples = std::move(moved);
  info.shape = after.info.shape;
  info.axes = axes;
}

}  // namespace gibbs::io
