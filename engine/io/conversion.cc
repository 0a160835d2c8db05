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
    if (std::isnan(value)) return 0;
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

// Gives NaN the no-data value, and moves other samples off it. They lie `channels` apart.
template <class Sample>
void PlaceNoData(const float* values, int width, Sample no_data, char* to, int channels) {
  using Limits = std::numeric_limits<Sample>;
  for (int x = 0; x < width; ++x, to += sizeof(Sample) * channels) {
    Sample sample;
    std::memcpy(&sample, to, sizeof(Sample));
    if (std::isnan(values[x])) {
      sample = no_data;
    } else if (sample == no_data) {
      const bool up = sample == Limits::lowest() ||
                      (sample != Limits::max() && values[x] > static_cast<float>(no_data));
      if constexpr (std::is_integral_v<Sample>) {
        up ? ++sample : --sample;
      } else {
        sample = std::nextafter(sample, up ? Limits::max() : Limits::lowest());
      }
    }
    std::memcpy(to, &sample, sizeof(Sample));
  }
}

// Lowers the values above `greatest`, and returns how many would have rounded to more.
template <class T>
int Cap(int greatest, std::vector<T>& values) {
  const auto count =
      std::ranges::count_if(values, [=](T value) { return value > greatest + 0.5F; });
  for (T& value : values) value = value > greatest ? greatest : value;
  return static_cast<int>(count);
}

// Finds the rows of one time point in an array.
class RowFinder {
 public:
  RowFinder(const Array& array, const Axes& axes) : array_(array), axes_(axes) {}

  const uint8_t* Start(int row, int channel) const {
    return array_.origin + (axes_.time + channel % axes_.folded) * Stride('T') +
           row / axes_.extent.height * Stride('Z') + row % axes_.extent.height * Stride('Y') +
           channel / axes_.folded * Stride('C');
  }

  int64_t Stride(char letter) const {
    const size_t axis = axes_.order.find(letter);
    return axis < array_.strides.size() ? array_.strides[axis] : 0;
  }

 private:
  const Array& array_;
  const Axes& axes_;
};

}  // namespace

std::optional<long double> StoredAs(SampleType type, long double no_data) {
  return VisitSampleType(type, [=]<class Sample>(Sample /*zero*/) -> std::optional<long double> {
    using Limits = std::numeric_limits<Sample>;
    if constexpr (std::is_integral_v<Sample>) {
      if (no_data >= Limits::min() && no_data <= Limits::max() && no_data == std::floor(no_data))
        return no_data;
      return std::nullopt;
    } else if constexpr (std::is_floating_point_v<Sample>) {
      // Programs print the ends of the range with as few as six digits.
      if (std::isfinite(no_data) && std::abs(no_data) > (1 - 1e-5L) * Limits::max())
        return no_data < 0 ? Limits::lowest() : Limits::max();
      return static_cast<Sample>(no_data);
    } else {
      return no_data;
    }
  });
}

void MarkNoData(const Array& array, const Axes& axes, long double no_data, Image& planes) {
  const std::optional<long double> stored = StoredAs(array.info.type, no_data);
  if (!stored || std::isnan(*stored)) return;
  const RowFinder rows(array, axes);
  const int64_t step = rows.Stride('X');
  VisitSampleType(array.info.type, [&]<class Sample>(Sample /*zero*/) {
    using Number = std::conditional_t<std::is_class_v<Sample>, double, Sample>;
    const auto blank = static_cast<Number>(*stored);
    ForEachRow(axes.extent, planes.channels(), [&](int row) {
      for (int channel = 0; channel < planes.channels(); ++channel) {
        const uint8_t* from = rows.Start(row, channel);
        float* to = planes.Row(row, channel);
        for (int x = 0; x < axes.extent.width; ++x) {
          if (static_cast<Number>(LoadSample<Sample>(from + x * step, array.big_endian)) == blank)
            to[x] = NAN;
        }
      }
    });
  });
}

template <class T>
bool CopyToPlanes(const Array& array, const Axes& axes, int first, int count, Planes<T>& planes,
                  int to_channel, int to_row) {
  const RowFinder rows(array, axes);
  const auto copy_row =
      VisitSampleType(array.info.type, [](auto zero) { return &CopyRow<decltype(zero), T>; });
  std::atomic<bool> exact = true;
  ForEachRow(axes.extent, count, [&](int row) {
    for (int channel = 0; channel < count; ++channel) {
      ThrowIfCancelled();
      if (!copy_row(rows.Start(row, first + channel), rows.Stride('X'), array.big_endian,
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
  if (bytes.capacity() < end) ReserveLarge(bytes, end + kHeaderRoom);
  while (bytes.size() < end) {
    ThrowIfCancelled();  // Touching gigabytes of new memory takes a while.
    bytes.resize(std::min(end, bytes.size() + (size_t{8} << 20)));
  }
  const std::optional<long double> no_data =
      rounding.no_data ? StoredAs(type, *rounding.no_data) : std::nullopt;
  std::atomic<int64_t> clamped = 0;
  VisitSampleType(type, [&](auto zero) {
    using Sample = decltype(zero);
    if constexpr (!std::is_class_v<Sample>) {
      ForEachRow(planes.extent(), channels, [&](int row) {
        for (int channel = 0; channel < channels; ++channel) {
          const T* line = channel < planes.channels() ? planes.Row(row, channel) : alpha.Row(row);
          std::vector<T> capped;
          if (rounding.greatest) {
            capped.assign(line, line + width);
            clamped += Cap(*rounding.greatest, capped);
          }
          const T* __restrict from = rounding.greatest ? capped.data() : line;
          char* __restrict to = &bytes[start + row * row_bytes + channel * sizeof(Sample)];
          if (const int count = CountClamped<Sample>(from, width, gain); count > 0)
            clamped += count;
          WithStride<Sample>(channels * sizeof(Sample), [=](auto step) {
            for (int x = 0; x < width; ++x) {
              const auto sample = ToSample<Sample>(from[x], gain);
              std::memcpy(to + x * step, &sample, sizeof(Sample));
            }
          });
          if constexpr (std::is_same_v<T, float>) {
            if (no_data && channel < planes.channels())
              PlaceNoData(from, width, static_cast<Sample>(*no_data), to, channels);
          }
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
