#include "engine/motion/patch_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/parallel.h"
#include "engine/core/random.h"
#include "engine/motion/patch_descriptors.h"
#include "engine/motion/pyramid.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/motion/patch_search.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

#ifndef GIBBS_MOTION_PATCH_SEARCH_TYPES
#define GIBBS_MOTION_PATCH_SEARCH_TYPES
namespace gibbs::motion {
namespace {

// Fitted on the motion set. Lengths are in the pixels of the level at hand.
constexpr int kNearReach = 2;  // Of the random tries of a seed that returns.
constexpr int kFarShare = 16;  // The others reach so small a share of the picture, or at first all.
constexpr float kJumpHandicap = 1.25F;    // A random jump must be better by this factor,
constexpr float kReverseHandicap = 1.1F;  // and the reverse of another seed's match by this one.
constexpr int kMostMiss = 1;              // Of a match that returns, along each axis.
// A match has full weight if the distance rises in a pixel by this share of itself and the noise.
constexpr float kFullRise = 0.1F;
constexpr float kNoiseDistance = 500;

struct Seed {
  int u = 0;
  int v = 0;
  int cost = INT32_MAX;
  bool returns = false;  // The other picture's match leads back to it.
};

// One picture's seeds at one level. That of column i and row j is at pixel (i, j) * step.
struct SeedGrid {
  Seed& At(int i, int j) { return seeds.Row(j)[i]; }
  const Seed& At(int i, int j) const { return seeds.Row(j)[i]; }
  Point Nearest(int x, int y) const {
    return {std::clamp((x + step / 2) / step, 0, seeds.width() - 1),
            std::clamp((y + step / 2) / step, 0, seeds.rows() - 1)};
  }

  int step = 1;
  Planes<Seed> seeds;
};

struct PatchPair {
  const PatchDescriptors& own;
  const PatchDescriptors& other;
};

}  // namespace
}  // namespace gibbs::motion
#endif

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

// The sum of the absolute differences. The match is moved into the other picture.
HWY_INLINE int Distance(const PatchPair& pair, Point at, int u, int v) {
  const Extent extent = pair.own.extent();
  const uint8_t* a = pair.own.Patch(at.x, at.y);
  const uint8_t* b = pair.other.Patch(std::clamp(at.x + u, 0, extent.width - 1),
                                      std::clamp(at.y + v, 0, extent.height - 1));
  constexpr hn::CappedTag<uint8_t, PatchDescriptors::kRowBytes> kBytes;
  auto sum = hn::SumsOf8(hn::Zero(kBytes));
  for (int row = 0; row < PatchDescriptors::kRows; ++row) {
    for (int byte = 0; byte < PatchDescriptors::kRowBytes; byte += hn::MaxLanes(kBytes)) {
      const auto own = hn::LoadU(kBytes, a + row * pair.own.row_distance() + byte);
      const auto other = hn::LoadU(kBytes, b + row * pair.own.row_distance() + byte);
      sum = sum + hn::SumsOf8(hn::Max(own, other) - hn::Min(own, other));
    }
  }
  return static_cast<int>(hn::GetLane(hn::SumOfLanes(hn::DFromV<decltype(sum)>(), sum)));
}

HWY_INLINE void Try(const PatchPair& pair, Point at, int u, int v, Seed& seed, float handicap = 1) {
  u = std::clamp(u, -at.x, pair.own.extent().width - 1 - at.x);
  v = std::clamp(v, -at.y, pair.own.extent().height - 1 - at.y);
  if (u == seed.u && v == seed.v && seed.cost != INT32_MAX) return;
  const int cost = Distance(pair, at, u, v);
  if (handicap * static_cast<float>(cost) < static_cast<float>(seed.cost))
    seed = {u, v, cost, seed.returns};
}

// Each seed of a row starts from the nearest one of the coarser level, or else without motion.
void Inherit(const PatchPair& pair, const SeedGrid& coarser, int j, SeedGrid& grid) {
  for (int i = 0; i < grid.seeds.width(); ++i) {
    const Point at{i * grid.step, j * grid.step};
    const Point cell = coarser.Nearest(at.x / 2, at.y / 2);
    const Seed parent = coarser.At(cell.x, cell.y);
    grid.At(i, j) = {.returns = parent.returns};
    Try(pair, at, 2 * parent.u, 2 * parent.v, grid.At(i, j));
  }
}

// One sweep over some rows, forwards or backwards. A seed tries its neighbours' matches, and random
// ones at halving distances. Rows beyond these are read from `before`.
void Sweep(const PatchPair& pair, const Planes<Seed>& before, RowRange rows, int way, int far,
           RandomStream random, SeedGrid& grid) {
  const int width = grid.seeds.width();
  for (int j = way > 0 ? rows.begin : rows.end - 1; j >= rows.begin && j < rows.end; j += way) {
    const int previous = std::clamp(j - way, 0, before.rows() - 1);
    const Seed* done =
        (previous >= rows.begin && previous < rows.end ? grid.seeds : before).Row(previous);
    for (int i = way > 0 ? 0 : width - 1; i >= 0 && i < width; i += way) {
      const Point at{i * grid.step, j * grid.step};
      Seed seed = grid.At(i, j);
      const Seed& beside = grid.At(std::clamp(i - way, 0, width - 1), j);
      Try(pair, at, beside.u, beside.v, seed);
      if (done[i].u != beside.u || done[i].v != beside.v) Try(pair, at, done[i].u, done[i].v, seed);
      uint64_t bits = random.Bits(int64_t{j} * width + i);
      for (int reach = seed.returns ? kNearReach : far; reach > 0; reach /= 2) {
        bits = bits * 6364136223846793005U + 1442695040888963407U;  // Knuth's generator.
        const auto offset = [&](int shift) {
          return static_cast<int>((bits >> shift & 0xffff) * (2 * reach + 1) >> 16) - reach;
        };
        Try(pair, at, seed.u + offset(48), seed.v + offset(32), seed,
            reach > 1 ? kJumpHandicap : 1);
      }
      grid.At(i, j) = seed;
    }
  }
}

// Offers the reverse of each match that does not return to the seed that it ends at.
void OfferReversed(const PatchPair& pair, const SeedGrid& from, SeedGrid& grid) {
  for (int j = 0; j < from.seeds.rows(); ++j) {
    for (int i = 0; i < from.seeds.width(); ++i) {
      const Seed& seed = from.At(i, j);
      if (seed.returns) continue;
      const Point cell = grid.Nearest(i * from.step + seed.u, j * from.step + seed.v);
      Try(pair, {cell.x * grid.step, cell.y * grid.step}, -seed.u, -seed.v, grid.At(cell.x, cell.y),
          kReverseHandicap);
    }
  }
}

// A row's matches that return, refined to the tip of a V through the distances along each axis. A
// match weighs less where the V is shallow.
std::vector<Match> Collect(const PatchPair& pair, const SeedGrid& grid, int j) {
  std::vector<Match> matches;
  for (int i = 0; i < grid.seeds.width(); ++i) {
    const auto [u, v, cost, returns] = grid.At(i, j);
    if (!returns) continue;
    Match match{i * grid.step, j * grid.step, Eigen::Vector2f(u, v)};
    float least_rise = INFINITY;
    for (const int axis : {0, 1}) {
      const int less = Distance(pair, {match.x, match.y}, u + axis - 1, v - axis);
      const int more = Distance(pair, {match.x, match.y}, u + 1 - axis, v + axis);
      const auto rise = static_cast<float>(std::max(1, std::max(less, more) - cost));
      const float most =
          std::min(0.5F, static_cast<float>(cost) / rise);  // The tip is not below zero.
      match.value[axis] += std::clamp(static_cast<float>(less - more) / (2 * rise), -most, most);
      least_rise = std::min(least_rise, rise);
    }
    match.weight =
        static_cast<float>(grid.step * grid.step) *
        std::min(1.0F, least_rise / (kFullRise * (static_cast<float>(cost) + kNoiseDistance)));
    matches.push_back(match);
  }
  return matches;
}

}  // namespace
}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::motion {
namespace {

HWY_EXPORT(Inherit);
HWY_EXPORT(Sweep);
HWY_EXPORT(OfferReversed);
HWY_EXPORT(Collect);

// Between seeds: above the plan's level, at it, and below it.
constexpr int kLeastStep = 2;
constexpr int kStep = 3;
constexpr int kFinerStep = 5;
constexpr int kSweeps = 2;
constexpr float kSharedWeight = 0.6F;  // Of each level's matches, if there are two.

// One level, in both directions. An iteration is one sweep.
class LevelSearch final : public Solver {
 public:
  LevelSearch(const Image& first, const Image& second, const std::array<SeedGrid, 2>& coarser,
              int step, int far, RandomStream random)
      : descriptors_{PatchDescriptors(Brightness(first)), PatchDescriptors(Brightness(second))},
        random_(random),
        far_(far) {
    const Extent size{DivideRoundingUp(first.width(), step), DivideRoundingUp(first.rows(), step)};
    for (const int side : {0, 1}) {
      grids_[side] = {step, {size, 1}};
      ForEachRow(size, 16, [&](int j) {
        HWY_DYNAMIC_DISPATCH(Inherit)(Pair(side), coarser[side], j, grids_[side]);
      });
    }
  }

  int Step(int /*most*/) override {
    constexpr int kBandRows = 32;
    const int rows = grids_[0].seeds.rows();
    const std::array before = {grids_[0].seeds.Clone(), grids_[1].seeds.Clone()};
    const int way = ++sweeps_ % 2 == 1 ? 1 : -1;
    ParallelFor(2 * DivideRoundingUp(rows, kBandRows), [&](int index) {
      const int side = index % 2;
      const RowRange band{index / 2 * kBandRows, (index / 2 + 1) * kBandRows};
      HWY_DYNAMIC_DISPATCH(Sweep)
      (Pair(side), before[side], band.Within(rows), way, far_, random_.Fork(2 * sweeps_ + side),
       grids_[side]);
    });
    CheckReturns();
    if (way > 0) {
      for (const int side : {0, 1})
        HWY_DYNAMIC_DISPATCH(OfferReversed)(Pair(side), grids_[1 - side], grids_[side]);
    }
    return 1;
  }

  Measurement Measure() override {
    constexpr double kPerByte = 1.0 / (255 * PatchDescriptors::kRows * PatchDescriptors::kRowBytes);
    int64_t sum = 0;
    for (const SeedGrid& grid : grids_) {
      for (int j = 0; j < grid.seeds.rows(); ++j) {
        for (int i = 0; i < grid.seeds.width(); ++i) sum += grid.At(i, j).cost;
      }
    }
    return {.data_energy = kPerByte * static_cast<double>(sum)};
  }

  Image Preview() const override {
    Image flow(grids_[0].seeds.extent(), 2);
    for (int j = 0; j < flow.rows(); ++j) {
      for (int i = 0; i < flow.width(); ++i) {
        flow.Row(j, 0)[i] = static_cast<float>(grids_[0].At(i, j).u);
        flow.Row(j, 1)[i] = static_cast<float>(grids_[0].At(i, j).v);
      }
    }
    return Thumbnail(flow, std::identity());
  }

  std::vector<Match> Matches() const {
    std::vector<std::vector<Match>> rows(grids_[0].seeds.rows());
    ForEachRow(grids_[0].seeds.extent(), 64,
               [&](int j) { rows[j] = HWY_DYNAMIC_DISPATCH(Collect)(Pair(0), grids_[0], j); });
    std::vector<Match> matches;
    for (const std::vector<Match>& row : rows)
      matches.insert(matches.end(), row.begin(), row.end());
    return matches;
  }

  std::array<SeedGrid, 2>& grids() { return grids_; }

 private:
  PatchPair Pair(int side) const { return {descriptors_[side], descriptors_[1 - side]}; }

  void CheckReturns() {
    ParallelFor(2, [&](int side) {
      SeedGrid& grid = grids_[side];
      for (int j = 0; j < grid.seeds.rows(); ++j) {
        for (int i = 0; i < grid.seeds.width(); ++i) {
          Seed& seed = grid.At(i, j);
          const Point cell = grid.Nearest(i * grid.step + seed.u, j * grid.step + seed.v);
          const Seed& back = grids_[1 - side].At(cell.x, cell.y);
          seed.returns =
              std::max(std::abs(seed.u + back.u), std::abs(seed.v + back.v)) <= kMostMiss;
        }
      }
    });
  }

  std::array<PatchDescriptors, 2> descriptors_;
  std::array<SeedGrid, 2> grids_;
  RandomStream random_;
  int far_;
  int sweeps_ = 0;
};

}  // namespace

std::vector<Match> SearchPatches(const std::vector<Image>& firsts,
                                 const std::vector<Image>& seconds, const SearchPlan& plan,
                                 RunControl& control) {
  const int finest = std::max(0, plan.level - (plan.finer ? 1 : 0));
  std::vector<Match> matches;
  std::array<SeedGrid, 2> grids;
  for (SeedGrid& grid : grids) grid.seeds = {{1, 1}, 1};
  for (int level = static_cast<int>(firsts.size()) - 1;; --level) {
    const JobShare share(control, LevelShare(level - finest));
    const int step = level > plan.level ? kLeastStep : level == plan.level ? kStep : kFinerStep;
    const int longest = std::max(firsts[level].width(), firsts[level].rows());
    const int far =
        level + 1 == std::ssize(firsts) ? longest : std::max(2 * kNearReach, longest / kFarShare);
    LevelSearch search(firsts[level], seconds[level], grids, step, far,
                       RandomStream(plan.seed).Fork(level));
    // Small levels are cheap, and have the most to find.
    const int sweeps = level > plan.level + 1 ? 3 * kSweeps : kSweeps;
    Drive(search, {.max_iterations = sweeps, .measure_interval = sweeps},
          "search " + std::to_string(level), control);
    if (level <= plan.level) {
      const int shrink = 1 << (plan.level - level);
      const float scale = 1 / static_cast<float>(shrink);
      const float weight = scale * scale * (finest == plan.level ? 1 : kSharedWeight);
      for (const Match& match : search.Matches())
        matches.push_back(
            {match.x / shrink, match.y / shrink, scale * match.value, weight * match.weight});
    }
    if (level == finest) return matches;
    grids = std::move(search.grids());
  }
}

double SearchPatchesBytes(Extent extent) {
  const Extent seeds{extent.width / kLeastStep + 1, extent.height / kLeastStep + 1};
  return 2 * PatchDescriptors::Bytes(extent) + Planes<Seed>::Bytes(seeds, 6) +
         4.0 * sizeof(Match) * static_cast<double>(seeds.pixels());
}

}  // namespace gibbs::motion
#endif
