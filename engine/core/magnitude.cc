#include "engine/core/magnitude.h"

#include <bit>
#include <cmath>

#include "engine/core/parallel.h"

namespace gibbs {
namespace {

// Without their sign, the bits of floats order as their magnitudes do, with NaN on top.
struct MagnitudeBits {
  int32_t greatest = 0;
  void operator+=(MagnitudeBits other) { greatest = std::max(greatest, other.greatest); }
};

}  // namespace

absl::StatusOr<float> LargestMagnitude(const Image& image) {
  const MagnitudeBits bits = SumOverRows(
      image.extent(), image.channels(), MagnitudeBits{}, [&](int row, MagnitudeBits& all) {
        MagnitudeBits own;
        for (int channel = 0; channel < image.channels(); ++channel) {
          const float* values = image.Row(row, channel);
          for (int x = 0; x < image.width(); ++x)
            own += {std::bit_cast<int32_t>(std::abs(values[x]))};
        }
        all += own;
      });
  const auto largest = std::bit_cast<float>(bits.greatest);
  for (int row = 0; row < image.rows() && !std::isfinite(largest); ++row) {
    ThrowIfCancelled();
    for (int channel = 0; channel < image.channels(); ++channel) {
      for (int x = 0; x < image.width(); ++x) {
        const float value = image.Row(row, channel)[x];
        GIBBS_REQUIRE(std::isfinite(value), PixelName(image.extent(), row, x), " is ",
                      std::isnan(value) ? "NaN" : "infinite, or too large for single precision");
      }
    }
  }
  return largest;
}

}  // namespace gibbs
