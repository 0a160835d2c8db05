#include "engine/restoration/noise/noise_profile.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/core/statistics.h"
#include "engine/restoration/blocks/components.h"
#include "engine/restoration/noise/bias.h"
#include "engine/restoration/noise/noise_level.h"
#include "engine/restoration/noise/processed_noise.h"
#include "engine/restoration/noise/spectrum_fit.h"

namespace gibbs::restoration {
namespace {

constexpr int kScales = 3;
// Coarser scales are looked at if the coarsest subband has this many times the finest one's power.
constexpr float kBlotchyRatio = 2;
// What is left of a variance that was measured in texture, for want of any flat place.
constexpr float kTextureShare = 0.08F;
// White components whose variances are within this ratio get one.
constexpr float kEqualRatio = 1.25F;
// Of the mean gain. It bounds the weight of a block that is said to have no noise.
constexpr float kLeastGain = 0.02F;
// A cell is clipped if this share of its values is at an end of the range.
constexpr float kClippedShare = 0.02F;

Spectrum Uniform(float variance) {
  Spectrum spectrum;
  spectrum.fill(variance);
  return spectrum;
}

// Everything is in multiples of `unit_` until Finish().
class Estimator {
 public:
  Estimator(const Image& image, const Image& weights)
      : image_(image),
        weights_(weights),
        range_(UsualRange(image, weights)),
        unit_(std::max({-range_.least, range_.greatest, 1e-30F})) {}

  NoiseProfile Run() {
    if (std::min(image_.width(), image_.extent().height) < kSpectrumSide) {
      const double sigma = EstimateNoise(image_, weights_).sigma / unit_;
      profile_.spectra.assign(image_.channels(), {Uniform(static_cast<float>(sigma * sigma))});
      return Finish();
    }
    const CellValues& sample = SampleAt(0);
    const Cells brightness(Component().Mean(sample.values), 0);
    const std::vector<int> known = KnownCells(sample.known, brightness.size(), known_share_);
    const std::vector<int> unclipped = Unclipped(brightness, known);
    const SpectrumFit plain = SpectrumFit::Of(brightness, unclipped, {}, HasEnough());
    FitCurve(brightness, known, unclipped, plain);
    const std::vector<float> gains = Gains(brightness);
    for (int frequency = 0; frequency < image_.channels(); ++frequency)
      profile_.spectra.push_back(FitComponent(frequency, unclipped, gains));
    if (HasEnough()) TryProcessed(brightness, known, plain);
    return Finish();
  }

 private:
  const CellValues& SampleAt(int scale) {
    if (!samples_[scale]) samples_[scale] = CellValues::Of(image_, weights_, unit_, 1 << scale);
    return *samples_[scale];
  }

  // Scattered filled-in values would make any noise look correlated.
  bool HasEnough() { return known_share_ > 0.98F && SampleAt(0).enough; }

  std::vector<int> Unclipped(const Cells& brightness, const std::vector<int>& known) {
    const Image& values = SampleAt(0).values;
    const auto scale = static_cast<float>(1 / double{unit_});
    std::array<std::vector<float>, 2> at_end;
    for (const int end : {0, 1}) {
      const float limit = scale * (end == 0 ? range_.least : range_.greatest);
      at_end[end].resize(values.width());
      float* __restrict counts = at_end[end].data();
      for (int row = 0; row < values.rows() * values.channels(); ++row) {
        const float* own = values.Row(0, row);
        for (int cell = 0; cell < values.width(); ++cell)
          counts[cell] += own[cell] == limit ? 1.0F : 0.0F;
      }
    }
    const float most = kClippedShare * static_cast<float>(values.rows() * values.channels());
    std::vector<int> others;
    for (const int cell : known) {
      for (const int end : {0, 1}) {
        if (at_end[end][cell] > most) clipped_[end].push_back(cell);
      }
      if (std::max(at_end[0][cell], at_end[1][cell]) <= most) others.push_back(cell);
    }
    // Noise that is clipped is noise all the same, so a few cells may speak for those.
    const bool enough = 16 * others.size() >= known.size() && others.size() >= 8;
    return WithoutBlanks(brightness, enough ? others : known);
  }

  void FitCurve(const Cells& brightness, std::vector<int> known, const std::vector<int>& unclipped,
                const SpectrumFit& plain) {
    if (!HasEnough()) return;
    const std::vector<float> fine = brightness.Whitened(kSubbands.back());
    if (!VarianceCurve::Of(brightness, unclipped).Varies() && plain.Steepness() == 0) {
      // Were the clipped cells so noisy that this noise, clipped, explains them?
      const double sigma = std::sqrt(plain.levels.back() * image_.channels());
      ValueRange limits{-std::numeric_limits<float>::infinity(),
                        std::numeric_limits<float>::infinity()};
      bool explained = true;
      for (const int end : {0, 1}) {
        if (clipped_[end].size() < 3) continue;
        const float limit = end == 0 ? range_.least : range_.greatest;
        std::vector<float> ratios(fine.size());
        for (const int cell : clipped_[end]) {
          const double expected =
              ClippedVariance(std::abs(brightness.mean(cell) - limit / unit_) / sigma);
          ratios[cell] =
              static_cast<float>(fine[cell] / plain.levels.back() / std::max(expected, 1e-3));
        }
        const float ratio = QuantileAmong(clipped_[end], ratios, 0.5);
        if (ratio > 0.7F) (end == 0 ? limits.least : limits.greatest) = limit;
        explained = explained && (ratio > 0.7F || ratio < 0.01F);  // Or they are blank.
      }
      if (explained && std::isfinite(std::min(-limits.least, limits.greatest)))
        profile_.clipped = limits;
      if (explained) return;
    }
    if (unclipped.size() < known.size())
      std::erase_if(known, [&](int cell) { return fine[cell] == 0; });
    VarianceCurve curve = VarianceCurve::Of(brightness, known);
    if (!curve.Varies()) return;
    float mean = 0;
    for (const int cell : unclipped)
      mean += curve.At(brightness.mean(cell)) / static_cast<float>(unclipped.size());
    if (!(mean > 0)) return;
    for (auto& knot : curve.knots) knot.variance = std::max(kLeastGain, knot.variance / mean);
    profile_.gain = std::move(curve);
  }

  std::vector<float> Gains(const Cells& brightness) const {
    std::vector<float> gains(profile_.gain.knots.empty() ? 0 : brightness.size());
    for (int cell = 0; cell < std::ssize(gains); ++cell)
      gains[cell] = profile_.gain.At(brightness.mean(cell));
    return gains;
  }

  std::vector<Spectrum> FitComponent(int frequency, const std::vector<int>& among,
                                     const std::vector<float>& gains) {
    const Cells cells(Component{frequency}.Extract(SampleAt(0).values), 0);
    const SpectrumFit fit = SpectrumFit::Of(cells, among, gains, HasEnough());
    std::vector<Spectrum> scales = {fit.Noise()};
    const float texture =
        !HasEnough() ? 0
                     : fit.Steepness() * (1 - std::max({fit.trust[0], fit.trust[1], fit.trust[2]}));
    for (float& variance : scales[0]) variance *= std::pow(kTextureShare, texture) / known_share_;
    const bool blotchy = texture < 0.5F && kSubbands[0].MeanOf(scales[0]) >
                                               kBlotchyRatio * kSubbands.back().MeanOf(scales[0]);
    for (int scale = 1; blotchy && scale < kScales && !SampleAt(scale).values.empty(); ++scale) {
      const CellValues& sample = SampleAt(scale);
      const Cells brightness(Component().Mean(sample.values), 0);
      float share = 1;
      const std::vector<int> known =
          WithoutBlanks(brightness, KnownCells(sample.known, brightness.size(), share));
      // A mean of four pixels has a quarter of the variance that their coarse frequencies have.
      scales.push_back(SpectrumFit::Of(Cells(Component{frequency}.Extract(sample.values), 0), known,
                                       Gains(brightness), sample.enough)
                           .Noise(kSubbands[0].MeanOf(scales.back()) / 4));
    }
    return scales;
  }

  void TryProcessed(const Cells& brightness, const std::vector<int>& known,
                    const SpectrumFit& plain) {
    const float steepness = plain.Steepness();
    if (steepness == 0) return;
    const float variance =
        steepness * ProcessedVariance(brightness, known, image_.channels(),
                                      WhiteLevel(image_, weights_, unit_) / unit_);
    if (variance <= kSubbands[1].MeanOf(profile_.spectra[0][0])) return;
    profile_ = {.processed = true};
    for (int frequency = 0; frequency < image_.channels(); ++frequency) {
      std::vector<Spectrum>& scales = profile_.spectra.emplace_back();
      for (const float share : ProcessedShares(frequency == 0))
        scales.push_back(Uniform(share * variance));
    }
  }

  NoiseProfile Finish() {
    std::vector<float> totals;
    bool white = true;
    for (const std::vector<Spectrum>& scales : profile_.spectra) {
      totals.push_back(TotalOf(scales[0]));
      white = white && scales.size() == 1 && IsWhite(scales[0]);
    }
    const float variance =
        std::reduce(totals.begin(), totals.end()) / static_cast<float>(totals.size());
    const auto [least, greatest] = std::ranges::minmax(totals);
    // Below this, the noise is single precision's own.
    profile_.sigma = variance > 1e-13F ? unit_ * std::sqrt(double{variance}) : 0;
    for (std::vector<Spectrum>& scales : profile_.spectra) {
      for (Spectrum& spectrum : scales) {
        for (float& own : spectrum) own /= std::max(variance, 1e-13F);
      }
      if (profile_.sigma == 0 || (white && greatest <= kEqualRatio * least)) scales = {kWhite};
    }
    for (auto& knot : profile_.gain.knots) knot.brightness *= unit_;
    return std::move(profile_);
  }

  const Image& image_;
  const Image& weights_;
  ValueRange range_;
  float unit_;
  float known_share_ = 1;
  std::array<std::optional<CellValues>, kScales> samples_;
  std::array<std::vector<int>, 2> clipped_;  // The cells at the low and at the high end.
  NoiseProfile profile_;
};

}  // namespace

NoiseProfile NoiseProfile::Of(const Image& image, const Image& weights) {
  return Estimator(image, weights).Run();
}

void NoiseProfile::SetSigma(double given) {
  if (given > sigma) {
    const auto kept = static_cast<float>(std::pow(sigma / given, 2));
    for (std::vector<Spectrum>& scales : spectra) {
      for (float white = 1; Spectrum & spectrum : scales) {
        for (float& variance : spectrum) variance = std::lerp(white, variance, kept);
        white /= 4;
      }
    }
    for (auto& knot : gain.knots) knot.variance = std::lerp(1.0F, knot.variance, kept);
  }
  sigma = given;
}

double NoiseProfile::WhiteEquivalent() const {
  double sum = 0;
  for (const std::vector<Spectrum>& scales : spectra) sum += kSubbands[1].MeanOf(scales[0]);
  return sigma * std::sqrt(sum / static_cast<double>(spectra.size()));
}

}  // namespace gibbs::restoration
