#include "engine/io/validity.h"

#include <algorithm>

#include "engine/core/arithmetic.h"
#include "engine/core/holes.h"
#include "engine/core/quantile.h"
#include "engine/core/statistics.h"

namespace gibbs::io {

template <class Visit>
void Validity::ForEachMarked(Visit visit) const {
  if (empty()) return;
  ForEachRow(states_.extent(), states_.channels(), [&](int row) {
    for (int channel = 0; channel < states_.channels(); ++channel) {
      const uint8_t* states = states_.Row(row, channel);
      for (int x = 0, width = states_.width(); x < width; ++x) {
        if (states[x] != kValid) visit(row, channel, x);
      }
    }
  });
}

void Validity::Forget(const Labeling& wanted) {
  if (wanted.empty()) return;
  ForEachMarked([&](int row, int channel, int x) {
    if (wanted.Row(row)[x] != 0) states_.Row(row, channel)[x] = kValid;
  });
}

void Validity::ForgetOutliers() {
  ForEachMarked([&](int row, int channel, int x) {
    if (At(row, channel, x) == kOutlier) states_.Row(row, channel)[x] = kValid;
  });
}

Image Validity::Below(State least) const {
  if (empty()) return {};
  std::atomic<bool> any = false;
  std::atomic<bool> bands_differ = false;
  const int width = states_.width();
  ForEachRow(states_.extent(), states_.channels(), [&](int row) {
    const uint8_t* first = states_.Row(row);
    if (std::any_of(first, first + width, [=](uint8_t state) { return state >= least; }))
      any = true;
    for (int channel = 1; channel < states_.channels(); ++channel) {
      if (!std::equal(first, first + width, states_.Row(row, channel),
                      [=](uint8_t one, uint8_t other) { return (one < least) == (other < least); }))
        bands_differ = true;
    }
  });
  if (!any && !bands_differ) return {};
  Image below(states_.extent(), bands_differ ? states_.channels() : 1);
  ForEachRow(below.extent(), below.channels(), [&](int row) {
    for (int channel = 0; channel < below.channels(); ++channel)
      std::transform(states_.Row(row, channel), states_.Row(row, channel) + width,
                     below.Row(row, channel),
                     [=](uint8_t state) { return state < least ? 1.0F : 0.0F; });
  });
  return below;
}

void Validity::Level(Image& pixels) const {
  const Image kept = Below(kOutlier);
  if (kept.empty()) return;
  std::vector<float> medians(pixels.channels());
  for (int channel = 0; channel < pixels.channels(); ++channel) {
    std::vector<float> values = SampleValues(pixels, channel, kept);
    medians[channel] = Quantile(values, 0.5);
  }
  ForEachMarked(
      [&](int row, int channel, int x) { pixels.Row(row, channel)[x] = medians[channel]; });
}

void Validity::Fill(Image& pixels) const {
  if (const Image kept = Below(kOutlier); !kept.empty()) FillHoles(kept, pixels);
}

void Validity::PutBack(Image& pixels) const {
  ForEachMarked([&](int row, int channel, int x) {
    pixels.Row(row, channel)[x] = values_.Row(row, channel)[x];
  });
}

Image Validity::Known() const {
  Image known = Below(kFill);
  return known.empty() || Mean(known) == 0 ? Image() : std::move(known);
}

Planes<uint8_t> Validity::MaskOf(State least, State greatest) const {
  if (empty()) return {};
  Planes<uint8_t> mask(states_.extent(), 1);
  ForEachRow(mask.extent(), 1, [&](int row) { std::fill_n(mask.Row(row), mask.width(), 1); });
  std::atomic<bool> any = false;
  ForEachMarked([&](int row, int channel, int x) {
    if (At(row, channel, x) < least || At(row, channel, x) > greatest) return;
    mask.Row(row)[x] = 0;
    if (!any.load(std::memory_order_relaxed)) any = true;
  });
  return any ? std::move(mask) : Planes<uint8_t>();
}

Validity Validity::Resampled(Extent extent, Source source) const {
  Validity result;
  if (empty()) return result;
  result.states_ = Planes<uint8_t>(extent, states_.channels());
  result.values_ = Image(extent, states_.channels());
  ForEachRow(extent, 4 * states_.channels(), [&](int row) {
    for (int x = 0; x < extent.width; ++x) {
      const std::optional<Point> from = source(row, x);
      for (int channel = 0; from && channel < states_.channels(); ++channel) {
        const State state = At(from->y, channel, from->x);
        if (state == kValid || state == kTransparent) continue;
        result.states_.Row(row, channel)[x] = state;
        result.values_.Row(row, channel)[x] = values_.Row(from->y, channel)[from->x];
      }
    }
  });
  return result;
}

}  // namespace gibbs::io
