#include "engine/restoration/noise/variance_curve.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

namespace gibbs::restoration {
namespace {

// The ranges, as shares of the cells. Bright structures are often rare, so the last are narrow.
constexpr std::array kRangeEnds = {0.1, 0.25, 0.45, 0.65, 0.8, 0.9, 0.96, 1.0};
constexpr size_t kFewestCells = 8;
constexpr Subband kCoarse{2, 5};
constexpr Subband kFine{6, 14};
// A range is textured if its ratio of coarse to fine power is this many times the flattest range's.
// Knots that rise with the brightness, as those of counts do, are believed more readily.
constexpr float kTexturedRatio = 1.4F;
constexpr float kTexturedRatioIfRising = 4;
// Photographs under steady noise give knots within these ratios.
constexpr float kSteadyRatio = 3.5F;
constexpr float kSteadyRatioIfRising = 1.6F;

// Up to chance, and but for the last knot, which may be saturated.
bool Rises(const std::vector<VarianceCurve::Knot>& knots) {
  constexpr float kChance = 0.85F;
  if (knots.size() < 4) return false;
  float highest = 0;
  for (const auto& knot : std::span(knots).first(knots.size() - 1)) {
    if (knot.variance < kChance * highest) return false;
    highest = std::max(highest, knot.variance);
  }
  return std::max(highest, knots.back().variance) > kSteadyRatioIfRising * knots.front().variance;
}

}  // namespace

VarianceCurve VarianceCurve::Of(const Cells& cells, const std::vector<int>& among) {
  const std::vector<float> coarse = cells.Whitened(kCoarse);
  const std::vector<float> fine = cells.Whitened(kFine);
  std::vector<int> sorted = among;
  std::ranges::stable_sort(sorted, {}, [&](int cell) { return cells.mean(cell); });
  std::vector<std::pair<Knot, float>> ranges;
  auto begin = sorted.begin();
  for (const double share : kRangeEnds) {
    const auto end = sorted.begin() + std::lround(share * static_cast<double>(sorted.size()));
    if (end - begin < 2 * static_cast<int>(kFewestCells)) continue;
    const std::vector<int> flat =
        Least({begin, end}, coarse, std::max<size_t>(kFewestCells, (end - begin) / 4));
    begin = end;
    float brightness = 0;
    for (const int cell : flat) brightness += cells.mean(cell) / static_cast<float>(flat.size());
    const float variance = QuantileAmong(flat, fine, 0.5);
    ranges.emplace_back(Knot{brightness, variance},
                        variance > 0 ? QuantileAmong(flat, coarse, 0.5) / variance : 1);
  }
  constexpr float kRatioOfNoise = 0.7F;  // In the flattest cells of white noise.
  float least = std::numeric_limits<float>::max();
  for (const auto& range : ranges) least = std::min(least, std::max(kRatioOfNoise, range.second));
  const auto flat_within = [&](float tolerance) {
    VarianceCurve curve;
    for (const auto& [knot, ratio] : ranges) {
      if (ratio <= tolerance * least &&
          (curve.knots.empty() || knot.brightness > curve.knots.back().brightness))
        curve.knots.push_back(knot);
    }
    return curve;
  };
  const VarianceCurve lenient = flat_within(kTexturedRatioIfRising);
  return Rises(lenient.knots) ? lenient : flat_within(kTexturedRatio);
}

bool VarianceCurve::Varies() const {
  if (knots.empty()) return false;
  const auto [least, greatest] = std::ranges::minmax(knots, {}, &Knot::variance);
  return Rises(knots) || greatest.variance > kSteadyRatio * least.variance;
}

float VarianceCurve::At(float brightness) const {
  const auto next = std::ranges::upper_bound(knots, brightness, {}, &Knot::brightness);
  if (next == knots.begin()) return knots.front().variance;
  const Knot& before = next[-1];
  const auto towards = [&](const Knot& other) {
    return std::lerp(before.variance, other.variance,
                     (brightness - before.brightness) / (other.brightness - before.brightness));
  };
  if (next != knots.end()) return towards(*next);
  return Rises(knots) ? towards(knots.front()) : before.variance;
}

}  // namespace gibbs::restoration
