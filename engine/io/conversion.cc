#include "engine/io/conversion.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "engine/core/large_string.h"
#include "engine/core/parallel.h"

namespace gibbs::io {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class Sample>
Sample LoadSample(const uint8_t* from, bool big_endian) {
  std::array<uint8_t, sizeof(Sample)> bytes;
  std::memcpy(bytes.data(), from, sizeof(Sample));
  if (big_endian) std::ranges::reverse(bytes);
  return std::bit_cast<Sample>(bytes);
}

// Calls `use(stride)` with a constant for the common strides, which lets the compiler vectorise.
template <class Sample, class Use>
auto WithStride(ptrdiff_t stride, Use use) {
  constexpr ptrdiff_t kSize = sizeof(Sample);
  if (stride == kSize) return use(std::integral_constant<ptrdiff_t, kSize>());
  if (stride == 3 * kSize) return use(std::integral_constant<ptrdiff_t, 3 * kSize>());
  return use(stride);
}

template <class Sample, class T>
bool CopyRow(const uint8_t* from, ptrdiff_t stride, bool big_endian, int width, T* __restrict to) {
  const auto copy = [&](auto step, bool swap) {
    int inexact = 0;
    for (int x = 0; x < width; ++x) {
      const auto sample = LoadSample<Sample>(from + x * step, swap);
      if constexpr (std::is_class_v<Sample>) {
        to[x] = static_cast<T>(static_cast<double>(sample));
      } else {
        to[x] = static_cast<T>(sample);
        if constexpr (std::numeric_limits<Sample>::digits > std::numeric_limits<T>::digits) {
          using Exact = std::conditional_t<std::is_same_v<T, double>, long double, double>;
          inexact |= static_cast<Exact>(sample) != to[x] ? 1 : 0;
        }
      }
    }
    return inexact == 0;
  };
  if (big_endian) return copy(stride, true);
  return WithStride<Sample>(stride, [&](auto step) { return copy(step, false); });
}

template <class Sample, class T>
Sample ToSample(T value, double gain) {
  if constexpr (std::is_floating_point_v<Sample> || std::is_integral_v<T>) {
    return static_cast<Sample>(value);
  } else if constexpr (sizeof(Sample) <= 2) {
    // Shifted above zero, where truncation rounds down.
    constexpr float kLeast = std::numeric_limits<Sample>::min();
    constexpr float kRange = std::numeric_limits<Sample>::max() - kLeast;
    const float shifted = value * static_cast<float>(gain) + (0.5F - kLeast);
    const float low = shifted > 0 ? shifted : 0;
    return static_cast<Sample>(static_cast<int>(low < kRange ? low : kRange) +
                               static_cast<int>(kLeast));
  } else {
    return static_cast<Sample>(std::clamp<long double>(std::round(value * gain),
                                                       std::numeric_limits<Sample>::min(),
                                                       std::numeric_limits<Sample>::max()));
  }
}

// Of values that round to beyond an integer type's range.
template <class Sample, class T>
int CountClamped(const T* values, int width, double gain) {
  int count = 0;
  if constexpr (std::is_integral_v<Sample> && std::is_floating_point_v<T>) {
    const auto least =
        static_cast<T>((static_cast<double>(std::numeric_limits<Sample>::min()) - 0.5) / gain);
    const auto greatest =
        static_cast<T>((static_cast<double>(std::numeric_limits<Sample>::max()) + 0.5) / gain);
    for (int x = 0; x < width; ++x)
      count += (values[x] < least ? 1 : 0) + (values[x] > greatest ? 1 : 0);
  }
  return count;
}

// Moves the samples that rounding alone gave the no-data value. They lie `channels` apart.
template <class Sample, class T>
void AvoidNoData(const T* values, int width, Rounding rounding, char* to, int channels) {
  if constexpr (std::is_integral_v<Sample> && std::is_floating_point_v<T>) {
    using Limits = std::numeric_limits<Sample>;
    const double no_data = rounding.no_data.value_or(NAN);
    for (int x = 0; x < width; ++x) {
      auto sample = ToSample<Sample>(values[x], rounding.gain);
      if (static_cast<double>(sample) != no_data || values[x] == static_cast<T>(no_data)) continue;
      const bool up = sample == Limits::min() || (sample != Limits::max() && values[x] > no_data);
      up ? ++sample : --sample;
      std::memcpy(to + sizeof(Sample) * channels * x, &sample, sizeof(Sample));
    }
  }
}

}  // namespace

Axes::Axes(const Shape& shape, int rank) : spatial_rank(rank) {
  const auto size = [&](int axis) {
    return axis >= 0 && axis < std::ssize(shape) ? static_cast<int>(shape[axis]) : 1;
  };
  extent = {size(rank - 1), size(rank - 2), size(rank - 3)};
  channels = size(rank);
}

Shape Axes::SpatialShape() const {
  const Shape all = {extent.depth, extent.height, extent.width};
  return {all.end() - spatial_rank, all.end()};
}

template <class T>
bool CopyToPlanes(const Array& array, const Axes& axes, int first, int count, Planes<T>& planes,
                  int to_channel, int to_row) {
  const auto stride = [&](int axis_after_columns) {
    const int axis = axes.spatial_rank - 1 + axis_after_columns;
    return axis >= 0 && axis < std::ssize(array.strides) ? array.strides[axis] : 0;
  };
  const auto copy_row =
      VisitSampleType(array.info.type, [](auto zero) { return &CopyRow<decltype(zero), T>; });
  std::atomic<bool> exact = true;
  ForEachRow(axes.extent, count, [&](int row) {
    const uint8_t* start = array.origin + row / axes.extent.height * stride(-2) +
                           row % axes.extent.height * stride(-1);
    for (int channel = 0; channel < count; ++channel) {
      ThrowIfCancelled();
      if (!copy_row(start + (first + channel) * stride(1), stride(0), array.big_endian,
                    axes.extent.width, planes.Row(to_row + row, to_channel + channel))) {
        exact.store(false, std::memory_order_relaxed);
      }
    }
  });
  return exact;
}

template <class T>
int64_t AppendSamples(const Planes<T>& planes, const Planes<T>& alpha, SampleType type,
                      Rounding rounding, std::string& bytes) {
  const double gain = rounding.gain;
  const int channels = planes.channels() + alpha.channels();
  const int width = planes.width();
  const size_t start = bytes.size();
  const size_t row_bytes = static_cast<size_t>(width) * channels * SampleBytes(type);
  const size_t end = start + row_bytes * planes.rows();
  ReserveLarge(bytes, end);
  while (bytes.size() < end) {
    ThrowIfCancelled();  // Touching gigabytes of new memory takes a while.
    bytes.resize(std::min(end, bytes.size() + (size_t{8} << 20)));
  }
  std::atomic<int64_t> clamped = 0;
  VisitSampleType(type, [&](auto zero) {
    using Sample = decltype(zero);
    if constexpr (!std::is_class_v<Sample>) {
      ForEachRow(planes.extent(), channels, [&](int row) {
        for (int channel = 0; channel < channels; ++channel) {
          const T* __restrict from =
              channel < planes.channels() ? planes.Row(row, channel) : alpha.Row(row);
          char* __restrict to = &bytes[start + row * row_bytes + channel * sizeof(Sample)];
          if (const int count = CountClamped<Sample>(from, width, gain); count > 0)
            clamped += count;
          WithStride<Sample>(channels * sizeof(Sample), [=](auto step) {
            for (int x = 0; x < width; ++x) {
              const auto sample = ToSample<Sample>(from[x], gain);
              std::memcpy(to + x * step, &sample, sizeof(Sample));
            }
          });
          if (rounding.no_data && channel < planes.channels())
            AvoidNoData<Sample>(from, width, rounding, to, channels);
        }
      });
    }
  });
  return clamped;
}

template bool CopyToPlanes(const Array&, const Axes&, int, int, Planes<float>&, int, int);
template bool CopyToPlanes(const Array&, const Axes&, int, int, Planes<double>&, int, int);
template int64_t AppendSamples(const Image&, const Image&, SampleType, Rounding, std::string&);
template int64_t AppendSamples(const Planes<uint16_t>&, const Planes<uint16_t>&, SampleType,
                               Rounding, std::string&);

}  // namespace gibbs::io
