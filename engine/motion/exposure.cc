#include "engine/motion/exposure.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/checks.h"
#include "engine/core/magnitude.h"
#include "engine/core/statistics.h"

namespace gibbs::motion {
namespace {

constexpr int kSamples = 4096;   // Of each channel.
constexpr double kTail = 0.002;  // The share of values at either end that set no scale.

// value * gain + offset.
struct Tone {
  double gain = 1;
  double offset = 0;
};

// The tone that gives `values` the mean and deviation of `model`.
Tone Match(std::vector<float> values, std::vector<float> model) {
  // The two show slightly different parts of the scene, which alone moves the moments so much.
  constexpr double kSameGain = 0.08;
  constexpr double kSameMean = 0.15;  // In deviations.
  const auto [mean, deviation] = WinsorizedMoments(std::move(values));
  const auto [model_mean, model_deviation] = WinsorizedMoments(std::move(model));
  const double gain =
      deviation > 1e-6 * std::abs(mean) && model_deviation > 0 ? model_deviation / deviation : 1;
  if (std::abs(gain - 1) < kSameGain && std::abs(mean - model_mean) < kSameMean * model_deviation)
    return {};
  return {gain, model_mean - gain * mean};
}

Image Toned(const Image& image, const std::vector<Tone>& tones) {
  Image result(image.extent(), image.channels());
  ForEachRow(image.extent(), image.channels(), [&](int row) {
    for (int channel = 0; channel < image.channels(); ++channel) {
      const float* from = image.Row(row, channel);
      std::transform(from, from + image.width(), result.Row(row, channel),
                     [tone = tones[channel]](float value) {
                       return std::clamp(static_cast<float>(value * tone.gain + tone.offset),
                                         -255.0F, 510.0F);
                     });
    }
  });
  return result;
}

}  // namespace

Moments WinsorizedMoments(std::vector<float> values) {
  const ValueRange range = UsualRange(values, kTail);
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  for (float& value : values)
    mean += (value = std::clamp(value, range.least, range.greatest)) / count;
  double variance = 0;
  for (const float value : values) variance += (value - mean) * (value - mean) / count;
  return {mean, std::sqrt(variance)};
}

absl::Status CheckSizes(const Image& first, const Image& second, absl::string_view first_field,
                        absl::string_view second_field) {
  GIBBS_RETURN_IF_ERROR(CheckFlat(first_field, first));
  return CheckExtent(second_field, second, first.extent());
}

absl::Status CheckPair(const Image& first, const Image& second, absl::string_view first_field,
                       absl::string_view second_field) {
  GIBBS_RETURN_IF_ERROR(CheckSizes(first, second, first_field, second_field));
  GIBBS_RETURN_IF_ERROR(CheckIntensities(first_field, first).status());
  return CheckIntensities(second_field, second).status();
}

absl::StatusOr<PicturePair> CommonScale(const Image& first, const Image& second,
                                        absl::string_view first_field,
                                        absl::string_view second_field) {
  GIBBS_RETURN_IF_ERROR(CheckPair(first, second, first_field, second_field));
  if (first.channels() != second.channels() || (first.channels() != 1 && first.channels() != 3))
    return CommonGreyScale(first, second, first_field, second_field);
  std::vector<float> all;
  std::vector<Tone> second_tones;
  for (int channel = 0; channel < first.channels(); ++channel) {
    const std::vector<float> own = SampleValues(first, channel, {}, kSamples);
    second_tones.push_back(Match(SampleValues(second, channel, {}, kSamples), own));
    all.insert(all.end(), own.begin(), own.end());
  }
  ValueRange range = UsualRange(all, kTail);
  // The sample may miss all of a sparse picture.
  if (range.least == range.greatest) range = RangeOf(first);
  const double gain = 255 / std::max({double{range.greatest} - range.least,
                                      1e-6 * std::abs(range.greatest), 1e-30});
  for (Tone& tone : second_tones) tone = {gain * tone.gain, gain * (tone.offset - range.least)};
  return PicturePair{Toned(first, std::vector(first.channels(), Tone{gain, -gain * range.least})),
                     Toned(second, second_tones)};
}

absl::StatusOr<PicturePair> CommonGreyScale(const Image& first, const Image& second,
                                            absl::string_view first_field,
                                            absl::string_view second_field) {
  GIBBS_RETURN_IF_ERROR(CheckSizes(first, second, first_field, second_field));
  if (first.channels() + second.channels() == 2)
    return CommonScale(first, second, first_field, second_field);
  return CommonScale(Brightness(first), Brightness(second), first_field, second_field);
}

}  // namespace gibbs::motion
