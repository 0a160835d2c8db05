#include "engine/restoration/blocks/patch_groups.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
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

enum Plane { kNoisy, kPilot, kSums, kWeights, kPlanes };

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

class GroupSolver {
 public:
  GroupSolver(Image& planes, float weight)
      : planes_(planes), pitch_(kPlanes * planes.stride()), weight_(weight) {}

  // Solves the group of the patch at this offset into the planes, and adds up its members' energy.
  void Solve(ptrdiff_t reference, Measurement& energy) {
    Match(reference);
    Gather(kPilot, pilot_);
    Gather(kNoisy, noisy_);
    Center();
    Factorize();
    // Each member loses weight (C + weight)^-1 (noisy - m).
    for (int at = 0; at < kPatch; ++at) {
      for (int member = 0; member < kMostMembers; ++member) lost_[at][member] = noisy_[member][at];
      AddRows(
          lost_.data(), at, [&](int k) { return -factor_[k][at]; }, lost_[at]);
      for (float& value : lost_[at]) value /= factor_[at][at];
    }
    float minimum = 0;
    float misfit = 0;
    for (int at = kPatch - 1; at >= 0; --at) {
      minimum += SumOfSquares(lost_[at]) * weight_;
      AddRows(
          lost_.data() + at + 1, kPatch - 1 - at, [&](int k) { return -factor_[at][at + 1 + k]; },
          lost_[at]);
      for (float& value : lost_[at]) value /= factor_[at][at];
      misfit += SumOfSquares(lost_[at]) * weight_ * weight_;
    }
    energy.AddEnergy(
        {misfit / (2 * kMostMembers * kPatch), (minimum - misfit) / (2 * kMostMembers * kPatch)});
    Scatter();
  }

 private:
  static HWY_INLINE float SumOfSquares(const Line<kMostMembers>& line) {
    Floats sum = Splat(0);
    for (int x = 0; x < kMostMembers; x += kFloatLanes)
      sum = hn::MulAdd(Load(&line[x]), Load(&line[x]), sum);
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

  // Cholesky's upper factor of C + weight, row by row. Entries below the diagonal are never read.
  void Factorize() {
    for (int at = 0; at < kPatch; ++at) {
      Line<kPaddedPatch>& row = factor_[at];
      row.fill(0);
      AddRows(
          pilot_.data(), kMostMembers,
          [&](int member) { return pilot_[member][at] * (1.0F / kMostMembers); }, row);
      // Rounding must not make it indefinite, however little noise there is.
      const float floor = weight_ + 1e-4F * row[at];
      row[at] += floor;
      AddRows(
          factor_.data(), at, [&](int k) { return -factor_[k][at]; }, row);
      row[at] = std::max(row[at], floor);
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
  float weight_;
  std::array<uint32_t, size_t{kWindow} * kWindow> keys_{};
  std::array<ptrdiff_t, kMostMembers> members_{};
  alignas(kVectorBytes) Patches pilot_{};
  Patches noisy_{};
  std::array<Line<kPaddedPatch>, kPatch> factor_{};
  std::array<Line<kMostMembers>, kPatch> lost_{};  // Divided by the weight.
};

}  // namespace

Measurement ShrinkGroupsOfTile(const Image& noisy, const Image& pilot, float weight, Tile tile,
                               Image& result) {
  Image planes({tile.size.width + 2 * kMargin, tile.size.height + 2 * kMargin}, kPlanes);
  CopyMirrored(noisy, 0, tile, kMargin, planes, kNoisy);
  CopyMirrored(pilot, 0, tile, kMargin, planes, kPilot);
  const auto solver = std::make_unique<GroupSolver>(planes, weight);
  Measurement energy;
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
      result.Row(tile.top + y)[tile.left + x] =
          planes.Row(kMargin + y, kNoisy)[kMargin + x] -
          weight * planes.Row(kMargin + y, kSums)[kMargin + x] / cover;
    }
  }
  const double scale = static_cast<double>(tile.size.pixels()) / groups;
  return {scale * energy.data_energy, scale * energy.prior_energy};
}

}  // namespace gibbs::restoration::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::restoration {

HWY_EXPORT(ShrinkGroupsOfTile);

Measurement ShrinkPatchGroups(const Image& noisy, float weight, Image& estimate) {
  Measurement energy;
  Image next(noisy.extent(), 1);
  // A better pilot leaves less of the noise in the covariance, and so needs more weight.
  for (const float gain : {1.0F, 1.5F}) {
    const std::vector<Tile> tiles = Tiles(noisy.extent());
    std::vector<Measurement> parts(tiles.size());
    ParallelFor(static_cast<int>(tiles.size()), [&](int index) {
      parts[index] = HWY_DYNAMIC_DISPATCH(ShrinkGroupsOfTile)(noisy, estimate, weight * gain,
                                                              tiles[index], next);
    });
    std::swap(next, estimate);
    energy = {};
    for (const Measurement& part : parts) energy.AddEnergy(part);
  }
  return energy;
}

}  // namespace gibbs::restoration
#endif
