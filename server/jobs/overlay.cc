#include "server/jobs/overlay.h"

#include <array>
#include <cmath>
#include <numbers>

#include "engine/learning/samples.h"

namespace gibbs {
namespace {

constexpr float kOpacity = 0.55F;

// Hues a golden angle apart stay distinct for any number of labels.
std::array<float, 3> ColorOf(int label) {
  const double hue = std::fmod(0.6 + (label - 1) * (std::numbers::phi - 1), 1.0);
  const double value = (label - 1) / 5 % 2 == 0 ? 255 : 170;
  std::array<float, 3> color{};
  for (int channel = 0; channel < 3; ++channel) {
    const double distance = std::abs(std::remainder(hue - channel / 3.0, 1.0));
    color[channel] = static_cast<float>(value * std::clamp(2 - 6 * distance, 0.1, 1.0));
  }
  return color;
}

}  // namespace

Labeling DrawOverlay(const Image& bands, const Labeling& labels) {
  const auto labelled = [&](int row, int x) { return labels.Row(row)[x] != 0; };
  const BandScale scale = EstimateBands(bands, labelled);
  Labeling picture(bands.extent(), 3);
  ForEachRow(bands.extent(), 4 + bands.channels(), [&](int row) {
    // Black to white spans 2.5 deviations either side of the mean.
    std::vector<float> grey(bands.width(), 127.5F);
    for (int band = 0; band < bands.channels(); ++band) {
      const auto mean = static_cast<float>(scale.mean[band]);
      const auto gain = static_cast<float>(255 / (5 * scale.deviation[band] * bands.channels()));
      for (int x = 0; x < bands.width(); ++x) grey[x] += gain * (bands.Row(row, band)[x] - mean);
    }
    std::array<float, 3> color{};
    for (int x = 0, colored = 0; x < bands.width(); ++x) {
      const int label = labels.Row(row)[x];
      if (label != 0 && std::exchange(colored, label) != label) color = ColorOf(label);
      const float under = grey[x] > 0 ? std::min(grey[x], 255.0F) : 0;
      for (int channel = 0; channel < 3; ++channel) {
        picture.Row(row, channel)[x] =
            static_cast<Label>(label == 0 ? under : under + kOpacity * (color[channel] - under));
      }
    }
  });
  return picture;
}

}  // namespace gibbs
