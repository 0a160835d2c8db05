#include "engine/restoration/blocks/patch_groups.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
#include <numbers>
#include <utility>
#include <vector>

#include "engine/core/cancellation.h"

#include "engine/core/parallel.h"
#include "engine/core/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/restoration/blocks/patch_groups.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::restoration::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

constexpr int kSide = 6;
constexpr int kPatch = kSide * kSide;
constexpr int kPaddedPatch = RoundUp(kPatch, kFloatLanes);
constexpr int kMostMembers = 48;
constexpr int kWindow = 48;  // Candidates along each axis.
constexpr int kStep = 4;     // Between the patches that start a group.
constexpr int kMargin = kWindow / 2 + kSide;

enum Plane { kNoisy, kPilot, kGains, kSums, kWeights, kPlanes };

template <int kColumns>
using Line = std::array<float, kColumns>;

// to += the sum over k < count of factor(k) rows[k].
template <size_t kColumns, class Factor>
HWY_INLINE void AddRows(const std::array<float, kColumns>* rows, int count, Factor factor,
                        std::array<float, kColumns>& to) {
  constexpr int kVectors = kColumns / kFloatLanes;
  std::array<Floats, kVectors> sums;
  for (int i = 0; i < kVectors; ++i) sums[i] = Load(&to[i * kFloatLanes]);
  for (int k = 0; k < count; ++k) {
    const Floats by = Splat(factor(k));
    for (int i = 0; i < kVectors; ++i)
      sums[i] = hn::MulAdd(by, Load(&rows[k][i * kFloatLanes]), sums[i]);
  }
  for (int i = 0; i < kVectors; ++i) Store(sums[i], &to[i * kFloatLanes]);
}

using PatchMatrix = std::array<Line<kPaddedPatch>, kPatch>;

// Between the pixels of a patch: the inverse cosine transform of the spectrum, by the trapezoid
// rule.
PatchMatrix NoiseCovariance(const Spectrum& spectrum) {
  const auto wave = [](int frequency, int distance) {
    const double weight = frequency == 0 || frequency == kSpectrumSide ? 0.5 : 1;
    return weight / kSpectrumSide *
           std::cos(std::numbers::pi * frequency * distance / kSpectrumSide);
  };
  std::array<double, kPatch> by_offset{};
  for (int at = 0; at < kPatch; ++at) {
    for (int v = 0; v <= kSpectrumSide; ++v) {
      for (int u = 0; u <= kSpectrumSide; ++u)
        by_offset[at] += wave(u, at % kSide) * wave(v, at / kSide) *
                         spectrum[std::min(v, kSpectrumSide - 1) * kSpectrumSide +
                                  std::min(u, kSpectrumSide - 1)];
    }
  }
  PatchMatrix covariance{};
  for (int a = 0; a < kPatch; ++a) {
    for (int b = 0; b < kPatch; ++b)
      covariance[a][b] = static_cast<float>(
          by_offset[std::abs(a / kSide - b / kSide) * kSide + std::abs(a % kSide - b % kSide)]);
  }
  return covariance;
}

class GroupSolver {
 public:
  GroupSolver(Image& planes, const BlockNoise& noise, float weight)
      : planes_(planes),
        pitch_(kPlanes * planes.stride()),
        white_(noise.spectrum == kWhite),
        varies_(!noise.gains.empty()),
        usual_weight_(weight),
        noise_(NoiseCovariance(noise.spectrum)) {}

  // Solves the group of the patch at this offset into the planes, and adds up its members' energy.
  void Solve(ptrdiff_t reference, Descent& energy) {
    weight_ = usual_weight_ * (varies_ ? planes_.Row(kSide / 2, kGains)[reference + kSide / 2] : 1);
    Match(reference);
    Gather(kPilot, pilot_);
    Gather(kNoisy, noisy_);
    Center();
    Factorize();
    // Each member loses weight N (C + weight N)^-1 (noisy - m).
    for (int at = 0; at < kPatch; ++at) {
      for (int member = 0; member < kMostMembers; ++member)
        centred_[at][member] = noisy_[member][at];
    }
    solved_ = centred_;
    float at_mean = 0;
    for (int at = 0; at < kPatch; ++at) at_mean += Product(solved_[at], solved_[at]);
    for (int at = 0; at < kPatch; ++at) {
      AddRows(
          solved_.data(), at, [&](int k) { return -factor_[k][at]; }, solved_[at]);
      for (float& value : solved_[at]) value /= factor_[at][at];
    }
    for (int at = kPatch - 1; at >= 0; --at) {
      AddRows(
          solved_.data() + at + 1, kPatch - 1 - at, [&](int k) { return -factor_[at][at + 1 + k]; },
          solved_[at]);
      for (float& value : solved_[at]) value /= factor_[at][at];
    }
    float misfit = 0;
    float minimum = 0;
    for (int at = 0; at < kPatch; ++at) {
      const int first = white_ ? at : 0;
      lost_[at].fill(0);
      AddRows(
          solved_.data() + first, white_ ? 1 : kPatch,
          [&](int k) { return weight_ * noise_[at][first + k]; }, lost_[at]);
      misfit += Product(lost_[at], lost_[at]);
      minimum += Product(lost_[at], centred_[at]);
    }
    energy.Add({.start = {at_mean, 0}, .end = {misfit, minimum - misfit}},
               1.0 / (2 * kMostMembers * kPatch));
    Scatter();
  }

 private:
  static HWY_INLINE float Product(const Line<kMostMembers>& a, const Line<kMostMembers>& b) {
    Floats sum = Splat(0);
    for (int x = 0; x < kMostMembers; x += kFloatLanes)
      sum = hn::MulAdd(Load(&a[x]), Load(&b[x]), sum);
    return SumOf(sum);
  }

  // Keeps the nearest patches. A key holds a distance's leading bits and then the candidate.
  void Match(ptrdiff_t reference) {
    constexpr int kVectors = kWindow / kFloatLanes;
    constexpr uint32_t kIndexMask = std::bit_ceil(uint32_t{kWindow * kWindow}) - 1;
    const float* own = planes_.Row(0, kPilot) + reference;
    const ptrdiff_t corner = -kWindow / 2 * (pitch_ + 1);
    for (int y = 0; y < kWindow; ++y) {
      std::array<Floats, kVectors> sums;
      sums.fill(Splat(0));
      for (int at = 0; at < kPatch; ++at) {
        const float* pixel = own + at / kSide * pitch_ + at % kSide;
        for (int i = 0; i < kVectors; ++i) {
          const Floats difference =
              Load(pixel + corner + y * pitch_ + i * kFloatLanes) - Splat(*pixel);
          sums[i] = hn::MulAdd(difference, difference, sums[i]);
        }
      }
      Line<kWindow> distances;
      for (int i = 0; i < kVectors; ++i) Store(sums[i] + Splat(1e-3F), &distances[i * kFloatLanes]);
      for (int x = 0; x < kWindow; ++x)
        keys_[y * kWindow + x] =
            (std::bit_cast<uint32_t>(distances[x]) & ~kIndexMask) | (y * kWindow + x);
    }
    keys_[kWindow / 2 * (kWindow + 1)] &= kIndexMask;  // The reference is always a member.
    // Keys differ, so bisection finds a bound with exactly so many below it.
    uint32_t bound = 0;
    for (uint32_t bit = 1U << 30; bit > 0; bit >>= 1) {
      int below = 0;
      for (const uint32_t key : keys_) below += key < (bound | bit) ? 1 : 0;
      if (below <= kMostMembers) bound |= bit;
      if (below == kMostMembers) break;
    }
    int count = 0;
    for (const uint32_t key : keys_) {
      if (key < bound)
        members_[count++] = reference + corner + (key & kIndexMask) / kWindow * pitch_ +
                            (key & kIndexMask) % kWindow;
    }
  }

  using Patches = std::array<Line<kPaddedPatch>, kMostMembers>;

  void Gather(Plane plane, Patches& patches) const {
    for (int member = 0; member < kMostMembers; ++member) {
      for (int y = 0; y < kSide; ++y)
        std::memcpy(&patches[member][y * kSide],
                    planes_.Row(0, plane) + members_[member] + y * pitch_, kSide * sizeof(float));
    }
  }

  void Center() {
    Line<kPaddedPatch> mean{};
    AddRows(
        pilot_.data(), kMostMembers, [](int /*member*/) { return 1.0F / kMostMembers; }, mean);
    for (int member = 0; member < kMostMembers; ++member) {
      AddRows(
          &mean, 1, [](int /*row*/) { return -1.0F; }, pilot_[member]);
      AddRows(
          &mean, 1, [](int /*row*/) { return -1.0F; }, noisy_[member]);
    }
  }

  // Cholesky's upper factor of C + weight N, row by row. Entries below the diagonal are never read.
  void Factorize() {
    for (int at = 0; at < kPatch; ++at) {
      Line<kPaddedPatch>& row = factor_[at];
      row.fill(0);
      AddRows(
          pilot_.data(), kMostMembers,
          [&](int member) { return pilot_[member][at] * (1.0F / kMostMembers); }, row);
      // Rounding must not make it indefinite, however little noise there is.
      const float floor = 1e-4F * (row[at] + weight_);
      row[at] += floor;
      AddRows(
          &noise_[at], 1, [&](int /*row*/) { return weight_; }, row);
      AddRows(
          factor_.data(), at, [&](int k) { return -factor_[k][at]; }, row);
      row[at] = std::max(row[at], white_ ? floor + weight_ : floor);
      const float scale = 1 / std::sqrt(row[at]);
      for (int x = 0; x < kPaddedPatch; ++x) row[x] = x < at ? 0 : row[x] * scale;
    }
  }

  void Scatter() {
    for (int member = 0; member < kMostMembers; ++member) {
      float* sums = planes_.Row(0, kSums) + members_[member];
      for (int y = 0; y < kSide; ++y) {
        for (int x = 0; x < kSide; ++x) sums[y * pitch_ + x] += lost_[y * kSide + x][member];
      }
      planes_.Row(0, kWeights)[members_[member]] += 1;
    }
  }

  Image& planes_;
  ptrdiff_t pitch_;
  bool white_;
  bool varies_;
  float usual_weight_;
  float weight_ = 0;  // Of this group.
  PatchMatrix noise_;
  std::array<uint32_t, size_t{kWindow} * kWindow> keys_{};
  std::array<ptrdiff_t, kMostMembers> members_{};
  alignas(kVectorBytes) Patches pilot_{};
  Patches noisy_{};
  PatchMatrix factor_{};
  // By pixel, then member.
  std::array<Line<kMostMembers>, kPatch> centred_{};
  std::array<Line<kMostMembers>, kPatch> solved_{};
  std::array<Line<kMostMembers>, kPatch> lost_{};
};

}  // namespace

Descent ShrinkGroupsOfTile(const Image& noisy, const Image& pilot, const BlockNoise& noise,
                           float weight, Tile tile, Image& result) {
  Image planes({tile.size.width + 2 * kMargin, tile.size.height + 2 * kMargin}, kPlanes);
  CopyMirrored(noisy, 0, tile, kMargin, planes, kNoisy);
  CopyMirrored(pilot, 0, tile, kMargin, planes, kPilot);
  if (!noise.gains.empty()) CopyMirrored(noise.gains, 0, tile, kMargin, planes, kGains);
  const auto solver = std::make_unique<GroupSolver>(planes, noise, weight);
  Descent energy;
  int groups = 0;
  for (int y = 1 - kSide; y < tile.size.height; y += kStep) {
    for (int x = 1 - kSide; x < tile.size.width; x += kStep, ++groups) {
      ThrowIfCancelled();
      solver->Solve(planes.Row(kMargin + y) + kMargin + x - planes.Row(0), energy);
    }
  }
  // kWeights counts the members that start at each pixel.
  for (int y = 0; y < tile.size.height; ++y) {
    for (int x = 0; x < tile.size.width; ++x) {
      float cover = 0;
      for (int at = 0; at < kPatch; ++at)
        cover += planes.Row(kMargin + y - at / kSide, kWeights)[kMargin + x - at % kSide];
      result.Row(tile.top + y)[tile.left + x] = planes.Row(kMargin + y, kNoisy)[kMargin + x] -
                                                planes.Row(kMargin + y, kSums)[kMargin + x] / cover;
    }
  }
  Descent scaled;
  scaled.Add(energy, static_cast<double>(tile.size.pixels()) / groups);
  return scaled;
}

}  // namespace gibbs::restoration::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::restoration {

HWY_EXPORT(ShrinkGroupsOfTile);

Descent ShrinkPatchGroups(const Image& noisy, const BlockNoise& noise, float weight,
                          Image& estimate, int rounds) {
  Descent energy;
  Image next(noisy.extent(), 1);
  // A better pilot leaves less of the noise in the covariance, and so needs more weight.
  for (int round = 0; round < rounds; ++round, weight *= 1.5F) {
    energy = DescendByTiles(noisy.extent(), [&](Tile tile) {
      return HWY_DYNAMIC_DISPATCH(ShrinkGroupsOfTile)(noisy, estimate, noise, weight, tile, next);
    });
    std::swap(next, estimate);
  }
  return energy;
}

}  // namespace gibbs::restoration
#endif
