#include "engine/restoration/learnt/learnt_prior.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/restoration/blocks/components.h"
#include "engine/restoration/noise/spectrum_fit.h"

namespace gibbs::restoration {
namespace {

// No pixel moves by more deviations of its noise, whatever the network makes of a strange picture.
constexpr float kGreatestChange = 5;

}  // namespace

Image LearntChanges::Next(const Image& plane) {
  const int component = next_++;
  if (component == 2) return std::move(kept_);
  if (component == 0) {
    Image change = std::move(Predict(Network::kNoiseLuma, {&plane}, {noise_.data(), 1})[0]);
    if (noise_.size() > 1) {
      kept_ = plane.Clone();
      BlendInto(change, kAdd, kept_);
      Scale(kept_, std::min(1e3, 2 * noise_[0].unit / (noise_[1].unit + noise_[2].unit)));
    }
    return change;
  }
  const Image last = Component{2}.Extract(image_, 1 / noise_[2].unit);
  std::vector<Image> changes =
      Predict(Network::kNoiseChroma, {&plane, &last, &kept_}, std::span(noise_).subspan(1));
  kept_ = std::move(changes[1]);
  return std::move(changes[0]);
}

std::vector<Image> LearntChanges::Predict(Network network, std::vector<const Image*> planes,
                                          std::span<const ComponentNoise> noise) const {
  NetworkInput input{.planes = std::move(planes), .gains = &gains_};
  const auto strength = static_cast<float>(std::min(strength_, 1e6));
  for (size_t band = 0; band < kSubbands.size(); ++band) {
    float sum = 0;
    for (const ComponentNoise& own : noise) sum += kSubbands[band].MeanOf(own.spectrum);
    input.levels[band] = strength * std::sqrt(sum / static_cast<float>(noise.size()));
  }
  std::vector<Image> changes = PredictChanges(network, input, views_);
  const float usual = kGreatestChange * strength * std::sqrt(TotalOf(noise[0].spectrum));
  for (Image& change : changes) {
    ForEachRow(change.extent(), 1, [&](int row) {
      const float* gains = gains_.empty() ? nullptr : gains_.Row(row);
      float* values = change.Row(row);
      for (int x = 0; x < change.width(); ++x) {
        const float limit = gains == nullptr ? usual : usual * std::sqrt(std::abs(gains[x]));
        values[x] = std::min(std::max(values[x], -limit), limit);
      }
    });
  }
  return changes;
}

Descent LearntDescent(const Image& change) {
  const double squares = Dot(change, change);
  return {.start = {0, 2 * squares}, .end = {squares / 2, squares / 2}};
}

}  // namespace gibbs::restoration
