#include "engine/motion/mismatch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "engine/core/parallel.h"
#include "engine/motion/interpolation.h"
#include "engine/variational/operators/blur.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/motion/mismatch.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"
#include "engine/motion/slopes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {
namespace {

constexpr float kValueShare = 0.3F;
constexpr float kBound = 12;

}  // namespace

void MismatchRow(const Image& first, const Image& warped, const Image& inside, float outside,
                 int row, float* costs) {
  const int channels = first.channels();
  for (int x = 0; x < first.width(); x += kFloatLanes) {
    Floats sum = Splat(0);
    for (int channel = 0; channel < channels; ++channel) {
      const Field a = CentralSlope(first, row, channel, x);
      const Field b = CentralSlope(warped, row, channel, x);
      sum = sum + hn::AbsDiff(a.x, b.x) + hn::AbsDiff(a.y, b.y) +
            Splat(kValueShare) *
                hn::AbsDiff(Load(first.Row(row, channel) + x), Load(warped.Row(row, channel) + x));
    }
    const Floats cost = hn::Min(sum * Splat(1.0F / static_cast<float>(channels)), Splat(kBound));
    Store(hn::IfThenElse(Load(inside.Row(row) + x) > Splat(0), cost, Splat(outside)), costs + x);
  }
}

// The three parts of the mismatch, with a margin that matches nothing.
Image MismatchFeatures(const Image& grey, int margin, float blank) {
  Image features(
      {RoundUp(grey.width(), kFloatLanes) + 2 * margin + kFloatLanes, grey.rows() + 2 * margin}, 3);
  Transform(features, [=](float /*zero*/) { return blank; });
  for (int row = 0; row < grey.rows(); ++row) {
    for (int x = 0; x < grey.width(); x += kFloatLanes) {
      const Field slope = CentralSlope(grey, row, 0, x);
      const std::array parts = {slope.x, slope.y, Splat(kValueShare) * Load(grey.Row(row) + x)};
      for (int part = 0; part < 3; ++part)
        Store(ZeroFrom(grey.width(), x, parts[part] - Splat(blank)) + Splat(blank),
              features.Row(margin + row, part) + margin + x);
    }
  }
  return features;
}

// For the shifts (dx, dy) of one dy, lowers the sums of mismatches in channel 0 of `found` and
// keeps their dx in channel 1. `claimed` has the least sum that ends on each pixel of the second
// picture, moved right by the radius. The features' margins are `reach` and radius + reach.
void SearchAcross(const Image& first, const Image& second, int radius, int dy, Image& found,
                  Image& claimed) {
  constexpr int kSide = 7;
  const int width = found.width();
  const int rows = found.rows();
  Image columns({width + kSide + kFloatLanes, rows}, 1);
  for (int dx = -radius; dx <= radius; ++dx) {
    for (int x = 0; x < width + kSide - 1; x += kFloatLanes) {
      std::array<Floats, 8> recent;
      recent.fill(Splat(0));
      Floats sum = Splat(0);
      for (int y = 0; y < rows + kSide - 1; ++y) {
        const float* own = first.Row(y) + x;
        const float* other = second.Row(y + radius + dy) + x + radius + dx;
        Floats cost = hn::AbsDiff(Load(own), Load(other));
        for (const int part : {1, 2})
          cost = cost + hn::AbsDiff(Load(own + part * first.stride()),
                                    Load(other + part * second.stride()));
        recent[y & 7] = hn::Min(cost, Splat(kBound));
        sum = sum + (recent[y & 7] - recent[(y + 1) & 7]);
        if (y >= kSide - 1) Store(sum, columns.Row(y - kSide + 1) + x);
      }
    }
    for (int y = std::max(0, -dy); y < std::min(rows, rows - dy); ++y) {
      const float* sums = columns.Row(y);
      float* least = found.Row(y, 0);
      float* shift = found.Row(y, 1);
      float* target = claimed.Row(y + dy) + radius + dx;
      for (int x = 0; x < width; x += kFloatLanes) {
        Floats sum = Load(sums + x);
        for (int at = 1; at < kSide; ++at) sum = sum + Load(sums + x + at);
        Store(hn::IfThenElse(sum < Load(least + x), Splat(static_cast<float>(dx)), Load(shift + x)),
              shift + x);
        Store(hn::Min(sum, Load(least + x)), least + x);
        Store(hn::Min(sum, Load(target + x)), target + x);
      }
    }
  }
}

}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::motion {
namespace {

HWY_EXPORT(MismatchRow);
HWY_EXPORT(MismatchFeatures);
HWY_EXPORT(SearchAcross);

constexpr int kReach = 3;
constexpr float kNoMatch = 1e6;

struct Matches {
  Image best;     // Each pixel's least sum of mismatches, and its dx and dy.
  Image claimed;  // See SearchAcross.
};

Image Unmatched(Extent extent, int channels) {
  Image sums(extent, channels);
  Transform(sums, [](float /*zero*/) { return kNoMatch; });
  return sums;
}

// Keeps the better of each pixel's matches. `dy` stands in for a channel that `from` lacks.
void KeepBetter(const Image& from, int dy, Image& best) {
  for (int y = 0; y < best.rows(); ++y) {
    for (int x = 0; x < best.width(); ++x) {
      if (from.Row(y)[x] >= best.Row(y)[x]) continue;
      for (int channel = 0; channel < best.channels(); ++channel)
        best.Row(y, channel)[x] =
            channel < from.channels() ? from.Row(y, channel)[x] : static_cast<float>(dy);
    }
  }
}

Matches Search(const Image& first, const Image& second, int radius) {
  constexpr int kShares = 4;
  const Image own = HWY_DYNAMIC_DISPATCH(MismatchFeatures)(first, kReach, 1e3F);
  const Image other = HWY_DYNAMIC_DISPATCH(MismatchFeatures)(second, radius + kReach, -1e3F);
  std::array<Matches, kShares> shares;
  ParallelFor(kShares, [&](int share) {
    Matches& matches =
        shares[share] = {Unmatched(first.extent(), 3),
                         Unmatched({first.width() + 2 * radius + 16, first.rows()}, 1)};
    for (int dy = share - radius; dy <= radius; dy += kShares) {
      ThrowIfCancelled();
      Image found = Unmatched(first.extent(), 2);
      HWY_DYNAMIC_DISPATCH(SearchAcross)(own, other, radius, dy, found, matches.claimed);
      KeepBetter(found, dy, matches.best);
    }
  });
  for (int share = 1; share < kShares; ++share) {
    KeepBetter(shares[share].best, 0, shares[0].best);
    KeepBetter(shares[share].claimed, 0, shares[0].claimed);
  }
  return std::move(shares[0]);
}

}  // namespace

Image Mismatch(const Image& first, const Image& warped, const Image& inside, float outside) {
  Image costs(first.extent(), 1);
  ForEachRow(first.extent(), first.channels(), [&](int row) {
    HWY_DYNAMIC_DISPATCH(MismatchRow)(first, warped, inside, outside, row, costs.Row(row));
  });
  return costs;
}

void AdoptFarMatches(const Image& first, const Image& second, int radius, Image& flow) {
  constexpr float kArea = (2 * kReach + 1) * (2 * kReach + 1);
  Image inside;
  const Image warped = Interpolator(second).Warp(flow, &inside);
  // Nothing can be said against a flow that leaves the picture.
  const Image present = variational::BoxMean(Mismatch(first, warped, inside, 0), kReach);
  const Matches matches = Search(first, second, radius);
  const Image& best = matches.best;
  const Image& claimed = matches.claimed;

  ForEachRow(flow.extent(), 8, [&](int y) {
    for (int x = 0; x < flow.width(); ++x) {
      const float sum = best.Row(y, 0)[x];
      const float dx = best.Row(y, 1)[x];
      const float dy = best.Row(y, 2)[x];
      if (sum / kArea > 0.8F * present.Row(y)[x] - 0.3F ||
          std::abs(dx - flow.Row(y, 0)[x]) + std::abs(dy - flow.Row(y, 1)[x]) < 2 ||
          sum > 1.2F * claimed.Row(y + static_cast<int>(dy))[x + radius + static_cast<int>(dx)])
        continue;
      flow.Row(y, 0)[x] = dx;
      flow.Row(y, 1)[x] = dy;
    }
  });
}

}  // namespace gibbs::motion
#endif
