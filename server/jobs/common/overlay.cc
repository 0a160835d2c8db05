#include "server/jobs/common/overlay.h"

#include <array>

#include "engine/io/colouring.h"
#include "engine/labeling/samples.h"

namespace gibbs::jobs {
namespace {

constexpr float kOpacity = 0.55F;

}  // namespace

Labeling DrawOverlay(const Image& bands, const Labeling& labels) {
  const auto labelled = [&](int row, int x) { return labels.Row(row)[x] != 0; };
  const BandScale scale = labeling::EstimateBands(bands, labelled);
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
      if (label != 0 && std::exchange(colored, label) != label) color = io::ColourOfLabel(label);
      const float under = grey[x] > 0 ? std::min(grey[x], 255.0F) : 0;
      for (int channel = 0; channel < 3; ++channel) {
        picture.Row(row, channel)[x] =
            static_cast<Label>(label == 0 ? under : under + kOpacity * (color[channel] - under));
      }
    }
  });
  return picture;
}

}  // namespace gibbs::jobs
