#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/restoration/noise/cells.h"

namespace gibbs::restoration {

// From coarse to fine. The two lowest frequencies are left out, since smooth shading fills them.
inline constexpr std::array<Subband, 4> kSubbands = {{{2, 3}, {4, 5}, {6, 8}, {9, 14}}};

// What the flattest cells hold, and how much of that is noise.
//
// Cells are ranked by the frequencies of one parity and measured in the others, which noise fills
// independently, so the choice does not bias the result. Even the flattest cells hold some of the
// scene. But noise has the same power in the flattest cells as in the next flattest, while the
// scene's power rises. A subband counts as noise as far as its power stays the same.
struct SpectrumFit {
  Spectrum power{};
  std::array<float, kSubbands.size()> levels{};  // Mean power.
  std::array<float, kSubbands.size()> trust{};   // From 0 for the scene to 1 for noise.
  bool periodic = false;                         // The power has a peak, which is the scene's.

  // Of the cells `among`, each divided by its entry of `gains` unless that is empty. Without
  // `enough` cells, as in CellValues, nothing is trusted. The flattest `share` is measured.
  static SpectrumFit Of(const Cells& cells, const std::vector<int>& among,
                        const std::vector<float>& gains, bool enough, double share = 0.1);

  // From 0 if the finest subbands are equally strong, as white noise makes them, to 1 if the power
  // still falls steeply there.
  float Steepness() const;

  // The noise's spectrum. A subband that is not trusted gets no more than the next finer one, or
  // than `fallback` if given. All entries are equal if it is nearly white.
  Spectrum Noise(std::optional<float> fallback = std::nullopt) const;
};

inline bool IsWhite(const Spectrum& spectrum) {
  return std::ranges::count(spectrum, spectrum[0]) == std::ssize(spectrum);
}

// The variance at a pixel.
inline float TotalOf(const Spectrum& spectrum) {
  return Subband{0, 2 * kSpectrumSide}.MeanOf(spectrum);
}

// From 0 at `from` to 1 at `to`, and constant beyond.
inline float Ramp(float value, float from, float to) {
  return std::clamp((value - from) / (to - from), 0.0F, 1.0F);
}

// The cells that have the fewest filled-in values, which are smooth and carry no noise. `known` is
// as in CellValues. `share` is set to their mean weight.
std::vector<int> KnownCells(const Image& known, int count, float& share);

// Those of them that are not blank, unless that leaves too few to speak for the image.
std::vector<int> WithoutBlanks(const Cells& cells, const std::vector<int>& among);

}  // namespace gibbs::restoration
