#include "engine/core/statistics.h"

#include <cmath>

#include "engine/core/quantile.h"
#include "engine/core/random.h"

namespace gibbs {

std::vector<float> SampleValues(const Image& image, int channel, const Image& known, int most) {
  const int64_t pixels = image.extent().pixels();
  const int64_t count = std::min<int64_t>(pixels, most);
  const RandomStream random(channel);
  std::vector<float> values;
  values.reserve(count);
  for (int64_t index = 0; index < count; ++index) {
    // One from each of `count` equal runs, at a random place, so that no column is favoured.
    const int64_t begin = index * pixels / count;
    const auto length = static_cast<uint64_t>((index + 1) * pixels / count - begin);
    const int64_t at = begin + static_cast<int64_t>(random.Bits(index) % length);
    const auto row = static_cast<int>(at / image.width());
    const int64_t x = at % image.width();
    const float value = image.Row(row, channel)[x];
    if (std::isfinite(value) &&
        (known.empty() || known.Row(row, channel % known.channels())[x] > 0))
      values.push_back(value);
  }
  return values;
}

ValueRange UsualRange(std::vector<float>& values, double tail) {
  if (values.empty()) return {0, 0};
  const auto count = static_cast<double>(values.size());
  tail = std::min(0.5, std::max(tail, 1.5 / count));
  ValueRange range{Quantile(values, tail), Quantile(values, 1 - tail)};
  if (range.least < range.greatest) return range;
  const auto median_of = [&, centre = range.least](auto order) {
    std::vector<float> others;
    std::ranges::copy_if(values, std::back_inserter(others),
                         [&](float value) { return order(value, centre); });
    return others.empty() ? centre : Quantile(others, 0.5);
  };
  return {median_of(std::less()), median_of(std::greater())};
}

ValueRange UsualRange(const Image& image, const Image& known, double tail) {
  constexpr int kSamples = 8192;
  std::vector<float> values;
  for (int channel = 0; channel < image.channels(); ++channel) {
    const std::vector<float> own =
        SampleValues(image, channel, known, DivideRoundingUp(kSamples, image.channels()));
    values.insert(values.end(), own.begin(), own.end());
  }
  return UsualRange(values, tail);
}

}  // namespace gibbs
