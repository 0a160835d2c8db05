// Push-relabel (Goldberg and Tarjan 1988) on a grid, a vector of pixels at a time. Neighbours are
// implicit: each quantity is a plain row-major plane. Phases of local pushes alternate with a
// search that sets every height to the true distance from a deficit, and finds the excess that is
// stranded.
#include <atomic>
#include <cstring>
#include <limits>

#include "engine/mrf/bit_flood.h"
#include "engine/mrf/row_bands.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/mrf/grid_flow.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::mrf::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

// A tile is one word wide; it is revisited while it stays in the first-level cache.
constexpr int kTileRows = 16;
constexpr int kSweepsPerVisit = 6;

template <class C, Topology kTopology>
class GridFlow final : public FlowNetwork<C> {
  using Flood = BitFlood<kTopology>;
  using Tag = hn::ScalableTag<C>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag kTag{};
  static constexpr int kLanes = hn::MaxLanes(kTag);
  static constexpr int kArcs = Flood::kArcs;
  static constexpr int kWordBits = Flood::kWordBits;
  static constexpr int kExcess = kArcs;  // The planes after the arcs' residuals.
  static constexpr int kHeight = kArcs + 1;
  static constexpr C kStranded = std::numeric_limits<C>::max() - 1;

 public:
  explicit GridFlow(Extent extent)
      : extent_(extent),
        reach_(RowReach(extent, kTopology)),
        flood_(extent),
        planes_({RoundUp(extent.width, kWordBits), extent.rows() + 2 * reach_}, kArcs + 2),
        tile_margin_(DivideRoundingUp(reach_, kTileRows) * flood_.words_per_row() + 1),
        tiles_(DivideRoundingUp(extent.rows(), kTileRows) * flood_.words_per_row() +
               2 * tile_margin_) {
    for (int arc = 0; arc < kArcs; ++arc) {
      const Offset offset = ArcOffset(kTopology, arc);
      neighbor_[arc] =
          (offset.dy + ptrdiff_t{offset.dz} * extent.height) * (kArcs + 2) * planes_.stride() +
          offset.dx;
    }
  }

  C* Excess(int row) override { return At(row, kExcess); }
  C* Forward(int row, int direction) override { return At(row, 2 * direction); }
  C* Backward(int row, int direction) override {
    return At(row, 2 * direction + 1) + neighbor_[2 * static_cast<size_t>(direction)];
  }
  const uint64_t* SourceSide(int row) const override { return flood_.Unvisited(row); }

  bool Solve(RowRange rows) override {
    rows_ = rows;
    for (int distance = 0; distance < reach_; ++distance) {
      std::fill_n(At(rows.begin - 1 - distance, kHeight), planes_.width(), kStranded);
      std::fill_n(At(rows.end + distance, kHeight), planes_.width(), kStranded);
    }
    for (Tile& tile : tiles_) tile = {.changed = true};
    while (Scan()) {
      bool too_far = false;
      bool active = false;
      const int64_t steps = flood_.template Search<false>(
          rows, [&](int row, int word, uint64_t bits, int64_t distance) HWY_ATTR {
            too_far |= distance >= kStranded;
            SetHeights(At(row, kHeight) + word * ptrdiff_t{kWordBits}, bits,
                       static_cast<C>(distance));
            if ((bits & flood_.Row(row)[word].excess) == 0) return;
            TileAt(row, word).active = active = true;
          });
      if (too_far) return false;
      if (!active) break;
      // Pushing for about as long as a search takes keeps either from dominating.
      const int64_t words = (rows.end - rows.begin) * flood_.words_per_row();
      Discharge((steps + words) * kWordBits / kLanes / 2 + 1);
    }
    flood_.template Search<true>(rows, [](auto... /*pixels*/) {});
    for (uint64_t* word = flood_.Unvisited(rows.begin); word < flood_.Unvisited(rows.end); ++word)
      *word = ~*word;
    return true;
  }

 private:
  struct Tile {
    bool active = false;   // It may hold excess that can move.
    bool changed = false;  // The search's bits are out of date.
  };

  C* At(int row, int plane) { return planes_.Row(row + reach_, plane); }
  Tile& TileAt(int row, int word) {
    return tiles_[tile_margin_ + (row - rows_.begin) / kTileRows * flood_.words_per_row() + word];
  }
  static HWY_INLINE Vector Get(const C* from) { return hn::LoadU(kTag, from); }
  static HWY_INLINE void Put(Vector values, C* to) { hn::StoreU(values, kTag, to); }

  // Sets the bits of `word` from `lane` on. Whole bytes go straight to memory, because g++ 12 can
  // leave stale upper bits when it widens a spilled AVX-512 mask.
  static HWY_INLINE void SetBits(hn::Mask<Tag> mask, int lane, uint64_t& word) {
    uint8_t* byte = reinterpret_cast<uint8_t*>(&word) + lane / 8;
    const int earlier = lane % 8 == 0 ? 0 : *byte;
    hn::StoreMaskBits(kTag, mask, byte);
    if constexpr (kLanes < 8) *byte = (*byte << lane % 8) | earlier;
  }

  static HWY_INLINE void SetHeights(C* heights, uint64_t bits, C height) {
    for (int lane = 0; lane < kWordBits; lane += kLanes) {
      const uint64_t part = (bits >> lane) & ((uint64_t{1} << kLanes) - 1);
      if (kLanes < kWordBits / 4 && part == 0) continue;
      const auto mask = hn::LoadMaskBits(kTag, reinterpret_cast<const uint8_t*>(&part));
      hn::BlendedStore(hn::Set(kTag, height), mask, kTag, heights + lane);
    }
  }

  // Resets the heights and brings the search's bits up to date. Returns whether any excess is left.
  bool Scan() {
    std::atomic<bool> any_excess = false;
    const Vector zero = hn::Zero(kTag);
    ForEachRowIn(rows_, extent_, 1, [&](int row) HWY_ATTR {
      uint64_t excess = 0;
      const Tile* tiles = &TileAt(row, 0);
      for (int index = 0; index < flood_.words_per_row(); ++index) {
        C* pixels = At(row, 0) + index * ptrdiff_t{kWordBits};
        const ptrdiff_t stride = planes_.stride();
        const bool changed = tiles[index].changed;
        typename Flood::Word& word = flood_.Row(row)[index];
        for (int lane = 0; lane < kWordBits; lane += kLanes) {
          const Vector balance = Get(pixels + kExcess * stride + lane);
          Put(hn::IfThenZeroElse(balance < zero, hn::Set(kTag, kStranded)),
              pixels + kHeight * stride + lane);
          if (!changed) continue;
          SetBits(balance > zero, lane, word.excess);
          SetBits(balance < zero, lane, word.deficit);
#pragma GCC unroll 8
          for (int arc = 0; arc < kArcs; ++arc)
            SetBits(Get(pixels + arc * stride + lane) > zero, lane, word.open[arc]);
        }
        excess |= word.excess;
      }
      if (excess != 0) any_excess.store(true, std::memory_order_relaxed);
    });
    std::fill(tiles_.begin(), tiles_.end(), Tile{});
    return any_excess;
  }

  // Visits the active tiles until none is left or `budget` vectors have been discharged.
  void Discharge(int64_t budget) {
    const int words = static_cast<int>(flood_.words_per_row());
    for (bool leftwards = false; budget > 0; leftwards = !leftwards) {
      std::atomic<int64_t> work = 0;
      ForAlternateBands(rows_, RoundUp(2 * reach_, kTileRows), [&](RowRange band) HWY_ATTR {
        int64_t band_work = 0;
        for (int top = band.begin; top < band.end; top += kTileRows) {
          for (int i = 0; i < words; ++i) {
            band_work += VisitTile({top, std::min(band.end, top + kTileRows)},
                                   leftwards ? words - 1 - i : i);
          }
        }
        work += band_work;
      });
      if (work == 0) return;
      // Looking at the idle tiles counts too, or a few active ones would take quadratic time.
      budget -= work + (rows_.end - rows_.begin) / kTileRows * words / 4;
    }
  }

  int VisitTile(RowRange rows, int word) {
    Tile& tile = TileAt(rows.begin, word);
    if (!std::atomic_ref(tile.active).load(std::memory_order_relaxed)) return 0;
    ThrowIfCancelled();
    const ptrdiff_t stride = planes_.stride();
    const std::array<ptrdiff_t, kArcs> neighbor = neighbor_;
    int work = 0;
    for (int sweep = 0; sweep < kSweepsPerVisit; ++sweep) {
      const int before = work;
      for (int lane = 0; lane < kWordBits; lane += kLanes) {
        C* pixels =
            At(sweep % 2 == 0 ? rows.begin : rows.end - 1, 0) + word * ptrdiff_t{kWordBits} + lane;
        const ptrdiff_t step = (sweep % 2 == 0 ? 1 : -1) * (kArcs + 2) * stride;
        for (int row = rows.begin; row < rows.end; ++row, pixels += step)
          work += RelabelAndPush(pixels, stride, neighbor);
      }
      if (work == before) break;
    }
    if (work == 0) {
      std::atomic_ref(tile.active).store(false, std::memory_order_relaxed);
      return 0;
    }
    const auto wake = [&](int tile_rows) {
      for (Tile *other = &tile + tile_rows * flood_.words_per_row() - 1, *end = other + 3;
           other < end; ++other) {
        std::atomic_ref(other->active).store(true, std::memory_order_relaxed);
        std::atomic_ref(other->changed).store(true, std::memory_order_relaxed);
      }
    };
    for (const int tile_rows : {0, 1, reach_ / kTileRows, DivideRoundingUp(reach_, kTileRows)}) {
      wake(tile_rows);
      wake(-tile_rows);
    }
    if constexpr (kTopology == Topology::kVolume26) {
      wake((reach_ - 2) / kTileRows);
      wake(-((reach_ - 2) / kTileRows));
    }
    return work;
  }

  // Raises each pixel to just above its lowest open neighbour, then sends its excess downhill.
  // Returns 0 if no pixel had excess to send, else 1.
  static HWY_INLINE int RelabelAndPush(C* pixels, ptrdiff_t stride,
                                       const std::array<ptrdiff_t, kArcs>& neighbor) {
    C* const excess = pixels + kExcess * stride;
    C* const heights = pixels + kHeight * stride;
    const Vector zero = hn::Zero(kTag);
    const Vector stranded = hn::Set(kTag, kStranded);
    const Vector balance = Get(excess);
    Vector height = Get(heights);
    if (hn::AllFalse(kTag, hn::And(balance > zero, height < stranded))) return 0;

    std::array<Vector, kArcs> around;
    // The next lane may push here while this one rises. A rise of at most 2 keeps the arc that
    // opens from skipping a level, on which termination depends.
    Vector lowest = height + hn::Set(kTag, 1);
#pragma GCC unroll 8
    for (int arc = 0; arc < kArcs; ++arc) {
      around[arc] = Get(heights + neighbor[arc]);
      lowest =
          hn::IfThenElse(Get(pixels + arc * stride) > zero, hn::Min(lowest, around[arc]), lowest);
    }
    const Vector raised =
        hn::Max(height, hn::Min(lowest, stranded - hn::Set(kTag, 1)) + hn::Set(kTag, 1));
    height = hn::IfThenElse(balance < zero, height, raised);
    Put(height, heights);

    const Vector movable = hn::IfThenElseZero(height < stranded, hn::Max(balance, zero));
    Vector left = movable;
    std::array<Vector, kArcs> flow;
#pragma GCC unroll 8
    for (int arc = 0; arc < kArcs; ++arc) {
      const Vector residual = Get(pixels + arc * stride);
      flow[arc] = hn::IfThenElseZero(height > around[arc], hn::Min(left, residual));
      left = left - flow[arc];
      Put(residual - flow[arc], pixels + arc * stride);
    }
    Put(balance - movable + left, excess);
#pragma GCC unroll 8
    for (int arc = 0; arc < kArcs; ++arc) {
      C* const reverse = pixels + (arc ^ 1) * stride + neighbor[arc];
      Put(Get(reverse) + flow[arc], reverse);
      Put(Get(excess + neighbor[arc]) + flow[arc], excess + neighbor[arc]);
    }
    return 1;
  }

  Extent extent_;
  int reach_;
  Flood flood_;
  Planes<C> planes_;
  std::array<ptrdiff_t, kArcs> neighbor_;  // From an element to its neighbour's in the same plane.
  ptrdiff_t tile_margin_;
  std::vector<Tile> tiles_;
  RowRange rows_;
};

template <class C>
std::unique_ptr<FlowNetwork<C>> Make(Extent extent, Topology topology) {
  if (topology == Topology::kGrid8) return std::make_unique<GridFlow<C, Topology::kGrid8>>(extent);
  if (topology == Topology::kVolume6)
    return std::make_unique<GridFlow<C, Topology::kVolume6>>(extent);
  // With 18 neighbours, the arcs through the corners stay closed.
  if (IsVolume(topology)) return std::make_unique<GridFlow<C, Topology::kVolume26>>(extent);
  return std::make_unique<GridFlow<C, Topology::kGrid4>>(extent);
}

}  // namespace

GridFlowMakers GridFlowMakersForTarget() { return {Make<int16_t>, Make<int32_t>, Make<int64_t>}; }

}  // namespace gibbs::mrf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::mrf {

HWY_EXPORT(GridFlowMakersForTarget);

GridFlowMakers SelectGridFlow() { return HWY_DYNAMIC_DISPATCH(GridFlowMakersForTarget)(); }

double GridFlowBytes(const ModelSize& size, int capacity_bytes) {
  const double rows = size.extent.rows() + 2.0 * RowReach(size.extent, size.topology);
  const Topology held = size.topology == Topology::kVolume18 ? Topology::kVolume26 : size.topology;
  const double planes = 2.0 * static_cast<double>(Offsets(held).size()) + 2;
  const double width = RoundUp(size.extent.width, 64);
  const double search_bytes_per_word = 8 * (planes + 5);
  return rows *
         (planes * (width * capacity_bytes + kVectorBytes) + width / 64 * search_bytes_per_word);
}

}  // namespace gibbs::mrf
#endif
