#include "engine/motion/exposure.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/magnitude.h"
#include "engine/core/quantile.h"

namespace gibbs::motion {
namespace {

// Of a few thousand pixels of a channel.
std::vector<float> Sample(const Image& image, int channel) {
  const int step =
      1 + static_cast<int>(std::sqrt(static_cast<double>(image.extent().pixels()) / 4000));
  std::vector<float> values;
  for (int row = std::min(step, image.rows()) / 2; row < image.rows(); row += step) {
    for (int x = row % std::min(step, image.width()); x < image.width(); x += step)
      values.push_back(image.Row(row, channel)[x]);
  }
  return values;
}

// value * gain + offset.
struct Tone {
  double gain = 1;
  double offset = 0;
};

// The tone that gives `values` the mean and deviation of `model`.
Tone Match(const std::vector<float>& values, const std::vector<float>& model) {
  const auto moments = [](const std::vector<float>& of) {
    const auto count = static_cast<double>(of.size());
    const double mean = std::reduce(of.begin(), of.end(), 0.0) / count;
    double variance = 0;
    for (const float value : of) variance += (value - mean) * (value - mean) / count;
    return std::pair(mean, std::sqrt(variance));
  };
  const auto [mean, deviation] = moments(values);
  const auto [model_mean, model_deviation] = moments(model);
  const double gain =
      deviation > 1e-6 * std::abs(mean) && model_deviation > 0 ? model_deviation / deviation : 1;
  // The two show slightly different parts of the scene, which alone moves the moments a little.
  if (std::abs(gain - 1) < 0.08 && std::abs(mean - model_mean) < 0.15 * model_deviation) return {};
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

absl::StatusOr<PicturePair> CommonScale(const Image& first, const Image& second,
                                        absl::string_view first_field,
                                        absl::string_view second_field) {
  GIBBS_RETURN_IF_ERROR(CheckIntensities(first_field, first).status());
  GIBBS_RETURN_IF_ERROR(CheckIntensities(second_field, second).status());
  if (first.channels() != second.channels() || (first.channels() != 1 && first.channels() != 3))
    return CommonScale(Brightness(first), Brightness(second), first_field, second_field);
  std::vector<float> all;
  std::vector<Tone> second_tones;
  for (int channel = 0; channel < first.channels(); ++channel) {
    const std::vector<float> own = Sample(first, channel);
    second_tones.push_back(Match(Sample(second, channel), own));
    all.insert(all.end(), own.begin(), own.end());
  }
  ValueRange range{Quantile(all, 0.002), Quantile(all, 0.998)};
  if (range.least == range.greatest) range = RangeOf(first);
  const double gain = 255 / std::max({double{range.greatest} - range.least,
                                      1e-6 * std::abs(range.greatest), 1e-30});
  for (Tone& tone : second_tones) tone = {gain * tone.gain, gain * (tone.offset - range.least)};
  return PicturePair{Toned(first, std::vector(first.channels(), Tone{gain, -gain * range.least})),
                     Toned(second, second_tones)};
}

}  // namespace gibbs::motion
