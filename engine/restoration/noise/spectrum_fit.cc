#include "engine/restoration/noise/spectrum_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/core/arithmetic.h"
#include "engine/core/quantile.h"

namespace gibbs::restoration {
namespace {

constexpr int kSize = kWhite.size();
constexpr float kTiny = 1e-20F;
constexpr size_t kFewestMeasured = 16;

// The next flattest cells reach to this many times the flattest ones' number.
constexpr size_t kNextReach = 3;
// Their power over the flattest ones': microscopes' noise and film grain stay below the first, and
// photographed textures lie above the second.
constexpr float kNoiseRise = 1.1F;
constexpr float kSceneRise = 1.35F;
// Of a subband's power. Less would magnify chance.
constexpr float kLeastAboveFloor = 0.3F;
// A cell with this many times the median power of the chosen ones holds an edge.
constexpr float kEdgeRatio = 5;
// A peak of a weave is this many times the median of its subband.
constexpr float kPeakRatio = 2.5F;
// The lowest frequencies get at most this many times the coarsest subband's power.
constexpr float kLowestRise = 1.7F;

// Ratios of the two finest subbands' power. Photographs with faint white noise stay below the
// first.
constexpr float kLevelRatio = 1.55F;
constexpr float kSteepRatio = 2.2F;
// A spectrum whose subbands are within this factor of the finest counts as white.
constexpr float kWhiteRatio = 2.6F;
// Its level is the mean of all but the coarsest subband, up to this many times the finest.
constexpr float kWhiteLeeway = 1.06F;

// Noise is strongest at the lowest frequencies; or, after sharpening and tomographic filters, in a
// ring.
bool HasPeak(const Spectrum& power) {
  const auto peak = static_cast<int>(std::ranges::max_element(power) - power.begin());
  std::vector<float> ring;
  for (const Subband subband : kSubbands) {
    for (int at = 0; at < kSize && subband.Has(peak); ++at) {
      if (subband.Has(at)) ring.push_back(power[at]);
    }
  }
  return !ring.empty() && power[peak] > kPeakRatio * Quantile(ring, 0.4);
}

void AddMeanPower(const Cells& cells, const std::vector<int>& chosen,
                  const std::vector<float>& gains, int parity, Spectrum& power) {
  std::vector<float> weights(chosen.size(), 1 / static_cast<float>(chosen.size()));
  for (size_t index = 0; index < chosen.size() && !gains.empty(); ++index)
    weights[index] /= gains[chosen[index]];
  for (int at = 1; at < kSize; ++at) {
    if ((at / kSpectrumSide + at % kSpectrumSide) % 2 != parity) continue;
    power[at] += std::transform_reduce(
        chosen.begin(), chosen.end(), weights.begin(), 0.0F, std::plus(),
        [own = cells.Power(at)](int cell, float weight) { return weight * own[cell]; });
  }
}

}  // namespace

SpectrumFit SpectrumFit::Of(const Cells& cells, const std::vector<int>& among,
                            const std::vector<float>& gains, bool enough, double share) {
  const size_t count =
      std::max(kFewestMeasured, static_cast<size_t>(share * static_cast<double>(among.size())));
  SpectrumFit fit{.power = kWhite};
  Spectrum next{};
  // The first round ranks by plain power, and the second by power over what the first found.
  for (int round = 0; round < 2; ++round) {
    Spectrum power{};
    std::array<std::vector<float>, 2> keys;
    for (const int parity : {0, 1}) {
      keys[parity] = cells.Whitened({1, 8}, fit.power, parity);
      if (!gains.empty())
        std::ranges::transform(keys[parity], gains, keys[parity].begin(), std::divides());
    }
    for (const int parity : {0, 1}) {
      std::vector<int> wider =
          Least(among, keys[1 - parity], round == 0 ? count : kNextReach * count);
      // An edge through a cell's middle shows in one parity alone.
      std::erase_if(wider, [&, most = kEdgeRatio * QuantileAmong(wider, keys[parity], 0.5)](
                               int cell) { return keys[parity][cell] > most; });
      AddMeanPower(cells, Least(wider, keys[1 - parity], count), gains, parity, power);
      if (round == 1) AddMeanPower(cells, wider, gains, parity, next);
    }
    const float floor = kTiny + 1e-4F * TotalOf(power);
    std::ranges::transform(power, fit.power.begin(), [=](float own) { return own + floor; });
  }
  fit.periodic = HasPeak(fit.power);
  for (size_t index = 0; index < kSubbands.size(); ++index) {
    fit.levels[index] = kSubbands[index].MeanOf(fit.power);
    const float rise =
        (kNextReach * kSubbands[index].MeanOf(next) / fit.levels[index] - 1) / (kNextReach - 1);
    // A white floor dilutes the rise of what lies above it.
    const float above_floor =
        index + 1 == kSubbands.size()
            ? 1
            : std::max(kLeastAboveFloor,
                       1 - kSubbands.back().MeanOf(fit.power) / fit.levels[index]);
    if (enough && !fit.periodic)
      fit.trust[index] = Ramp(1 + (rise - 1) / above_floor, kSceneRise, kNoiseRise);
  }
  return fit;
}

float SpectrumFit::Steepness() const {
  return periodic ? 0 : Ramp(levels[2] / levels[3], kLevelRatio, kSteepRatio);
}

Spectrum SpectrumFit::Noise(std::optional<float> fallback) const {
  Spectrum noise{};
  bool white = true;
  float finer = levels.back();
  for (int index = kSubbands.size() - 1; index >= 0; --index) {
    const float level = levels[index];
    const float safe = std::min(level, fallback.value_or(finer));
    finer = safe * std::pow(level / safe, trust[index]);
    white = white && std::max(finer / levels.back(), levels.back() / finer) < kWhiteRatio;
    for (int at = 0; at < kSize; ++at) {
      if (kSubbands[index].Has(at)) noise[at] = finer * std::pow(power[at] / level, trust[index]);
    }
  }
  for (const int at : {1, kSpectrumSide})
    noise[at] = std::min(power[at], finer * std::pow(kLowestRise, trust[0]));
  noise[0] = std::max(noise[1], noise[kSpectrumSide]);
  if (white)
    noise.fill(std::min(kWhiteLeeway * levels.back(),
                        Subband{kSubbands[1].first, kSubbands.back().last}.MeanOf(power)));
  return noise;
}

std::vector<int> KnownCells(const Image& known, int count, float& share) {
  std::vector<int> cells(count);
  std::iota(cells.begin(), cells.end(), 0);
  share = 1;
  if (known.empty()) return cells;
  const Image mean = Brightness(known);
  const std::vector<float> shares(mean.Row(0), mean.Row(0) + count);
  const float enough = QuantileAmong(cells, shares, 0.75);
  std::erase_if(cells, [&](int cell) { return shares[cell] < enough || shares[cell] == 0; });
  if (cells.empty()) cells.push_back(0);
  share = std::max(0.01F, QuantileAmong(cells, shares, 0.5));
  return cells;
}

std::vector<int> WithoutBlanks(const Cells& cells, const std::vector<int>& among) {
  std::vector<int> others = among;
  std::erase_if(others, [&](int cell) { return cells.blank(cell); });
  return 6 * others.size() >= among.size() ? others : among;
}

}  // namespace gibbs::restoration
