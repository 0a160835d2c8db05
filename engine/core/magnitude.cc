#include "engine/core/magnitude.h"

#include <bit>
#include <cmath>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/core/magnitude.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::HWY_NAMESPACE {

ValueRange RangeOfRow(const float* values, int width) {
  Floats least = Splat(values[0]);
  Floats greatest = least;
  for (int x = 0; x < width; x += kFloatLanes) {
    const Floats own = hn::IfThenElse(hn::FirstN(kFloats, std::min(kFloatLanes, width - x)),
                                      Load(values + x), least);
    least = hn::Min(least, own);
    greatest = hn::Max(greatest, own);
  }
  return {hn::GetLane(hn::MinOfLanes(kFloats, least)),
          hn::GetLane(hn::MaxOfLanes(kFloats, greatest))};
}

}  // namespace gibbs::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs {
namespace {

HWY_EXPORT(RangeOfRow);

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

absl::StatusOr<float> CheckIntensities(absl::string_view field, const Image& image) {
  GIBBS_ASSIGN_OR_RETURN(const float magnitude,
                         Prefixed(absl::StrCat(field, ": "), LargestMagnitude(image)));
  GIBBS_REQUIRE(magnitude <= kMaxIntensity, field, ": it has a value beyond 1e30");
  return magnitude;
}

absl::Status CheckIntensity(absl::string_view field, std::optional<double> value) {
  GIBBS_REQUIRE(!value || (*value >= 0 && *value <= kMaxIntensity), field, ": ", *value,
                " is not from 0 to 1e30");
  return absl::OkStatus();
}

ValueRange RangeOf(const Image& image) {
  return SumOverRows(
      image.extent(), image.channels(), ValueRange{}, [&](int row, ValueRange& range) {
        for (int channel = 0; channel < image.channels(); ++channel)
          range += HWY_DYNAMIC_DISPATCH(RangeOfRow)(image.Row(row, channel), image.width());
      });
}

}  // namespace gibbs
#endif
