#include "engine/restoration/blur/exposure.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/core/magnitude.h"
#include "engine/restoration/observation.h"
#include "engine/variational/operators/diagonal.h"
#include "engine/variational/penalties/group_penalty.h"

namespace gibbs::restoration {
namespace {

// Below this share of the brightest, values count as proportional to light, as in sRGB.
constexpr float kToe = 0.08F;
// Noise that was added after clipping leaves values this many deviations below white.
constexpr float kClippedWithin = 3;
// Fitted on photographs with lights, under measured shake.
constexpr float kOutlierMisfit = 3;  // c.
// A place is taken for a light at first if this share of its blur is clipped, and gets so much
// light.
constexpr float kClippedShare = 0.9F;
constexpr float kFirstLight = 3;

// The iteration's result is taken where this share of the blur is clipped.
constexpr float kTouchedShare = 0.05F;

// Calls `use(a, b, row, channel)` with the rows of two images of one size.
template <class Use>
void ForEachRowOf(Image& a, const Image& b, Use use) {
  ForEachRow(a.extent(), 4 * a.channels(), [&](int row) {
    for (int channel = 0; channel < a.channels(); ++channel)
      use(a.Row(row, channel), b.Row(row, channel), row, channel);
  });
}

// a = combine(a, b), value by value.
template <class Function>
void Combine(Image& a, const Image& b, Function combine) {
  ForEachRowOf(a, b, [&](float* own, const float* other, int /*row*/, int /*channel*/) {
    std::transform(own, own + a.width(), other, own, combine);
  });
}

}  // namespace

std::optional<float> FindClipping(const Image& image) {
  constexpr int kFewestClipped = 12;
  const float greatest = RangeOf(image).greatest;
  const bool full = greatest >= 255 && greatest <= 65535 &&
                    std::has_single_bit(static_cast<unsigned>(greatest) + 1) &&
                    greatest == std::floor(greatest);
  if (!full && greatest != 1) return std::nullopt;
  // Noise alone seldom clips three neighbours.
  const int64_t runs =
      SumOverRows(image.extent(), image.channels(), int64_t{0}, [&](int row, int64_t& count) {
        for (int channel = 0; channel < image.channels(); ++channel) {
          const float* values = image.Row(row, channel);
          int own = 0;
          for (int x = 2; x < image.width(); ++x)
            own += std::min({values[x - 2], values[x - 1], values[x]}) == greatest ? 1 : 0;
          count += own;
        }
      });
  return runs >= kFewestClipped ? std::optional(greatest) : std::nullopt;
}

ExposedBlur::ExposedBlur(variational::Operator blur, Exposure exposure, float brightest,
                         Image observed, Image known)
    : blur_(std::move(blur)),
      gamma_(static_cast<float>(exposure.gamma)),
      clipped_(exposure.white ? std::max(0.9F * *exposure.white, *exposure.white - kClippedWithin)
                              : std::numeric_limits<float>::max()),
      brightest_(exposure.white.value_or(std::max(brightest, 1.0F))),
      known_(std::move(known)),
      fidelity_(GaussianFidelity(std::move(observed), blur_->range().Zeros())),
      before_(std::make_shared<Image>(blur_->domain().Zeros())),
      after_(std::make_shared<Image>(blur_->range().Zeros())) {}

variational::Term ExposedBlur::Linearized() const {
  if (gamma_ == 1) return {blur_, fidelity_};
  return {Compose(variational::Diagonal(after_), Compose(blur_, variational::Diagonal(before_))),
          fidelity_};
}

Image ExposedBlur::Predict(const Image& u, Image& before, Image& after) const {
  if (gamma_ == 1) return (*blur_)(u);
  before = variational::Powers(u, brightest_, kToe, gamma_ - 1);
  Image light = u.Clone();
  Combine(light, before, std::multiplies());
  Image predicted = (*blur_)(light);
  after = variational::Powers(predicted, brightest_, std::pow(kToe, gamma_), 1 / gamma_ - 1);
  Combine(predicted, after, std::multiplies());
  return predicted;
}

void ExposedBlur::LinearizeAt(const Image& u, double roughness) {
  const Image predicted = Predict(u, *before_, *after_);
  const auto per_square = static_cast<float>(std::pow(kOutlierMisfit * roughness, -2));
  ForEachRowOf(
      fidelity_->weights(), predicted,
      [&, clipped = clipped_](float* __restrict weights, const float* own, int row, int channel) {
        const float* observed = fidelity_->observed().values.Row(row, channel);
        for (int x = 0, width = predicted.width(); x < width; ++x) {
          const float misfit = own[x] - observed[x];
          const float counts = std::min(own[x], observed[x]) >= clipped ? 0 : 1;
          weights[x] = counts / (1 + per_square * misfit * misfit);
        }
        if (!known_.empty())
          std::transform(weights, weights + predicted.width(),
                         known_.Row(row, channel % known_.channels()), weights, std::multiplies());
      });
}

double ExposedBlur::Value(const Image& u) const {
  Image before;
  Image after;
  Image ratios = Predict(u, before, after);
  Combine(ratios, fidelity_->observed().values, [clipped = clipped_](float own, float observed) {
    return std::abs(std::min(own, clipped) - std::min(observed, clipped)) / kOutlierMisfit;
  });
  variational::ApplyPotential({variational::Potential::Kind::kHebertLeahy}, ratios);
  const double sum =
      SumOverRows(ratios.extent(), ratios.channels(), 0.0, [&](int row, double& total) {
        for (int channel = 0; channel < ratios.channels(); ++channel) {
          const float* costs = ratios.Row(row, channel);
          total += known_.empty()
                       ? std::reduce(costs, costs + ratios.width())
                       : std::transform_reduce(costs, costs + ratios.width(),
                                               known_.Row(row, channel % known_.channels()), 0.0F);
        }
      });
  return kOutlierMisfit * kOutlierMisfit * sum / 2;
}

void ExposedBlur::FindLights(int iterations, Image& u) const {
  // Light counts in whites here.
  constexpr float kDark = 1e-3F;
  static constexpr float kGreatestChange = 5;
  const float limit = std::pow(clipped_ / brightest_, gamma_);
  const Image seen = variational::Powers(fidelity_->observed().values, brightest_, kDark, gamma_);
  Image light = variational::Powers(u, brightest_, kDark, gamma_);
  Image ratios = seen.Clone();
  Transform(ratios, [=](float own) { return own >= limit ? 1.0F : 0.0F; });
  const Image shares = blur_->Adjoint(ratios);
  Image factors = Space::Of(u).Zeros();
  Combine(light, shares,
          [](float own, float share) { return share >= kClippedShare ? kFirstLight : own; });
  for (int iteration = 0; iteration < iterations && !IsInterrupted(); ++iteration) {
    blur_->Apply(light, {}, ratios);
    Combine(ratios, seen, [=](float predicted, float own) {
      const float excess = own / std::max(predicted, kDark * kDark) - 1;
      return own >= limit ? std::max(excess, 0.0F) : excess;
    });
    blur_->ApplyAdjoint(ratios, {}, factors);
    Combine(light, factors, [](float own, float factor) {
      return own * std::clamp(1 + factor, 1 / kGreatestChange, kGreatestChange);
    });
  }
  // Elsewhere the iteration has only added noise.
  Image values = variational::Powers(light, 1, kDark * kDark, 1 / gamma_);
  Scale(values, brightest_);
  BlendInto(u, kSubtract, values);
  Combine(values, shares, [](float change, float share) {
    return change * std::clamp(share / kTouchedShare, 0.0F, 1.0F);
  });
  BlendInto(values, kAdd, u);
}

}  // namespace gibbs::restoration
