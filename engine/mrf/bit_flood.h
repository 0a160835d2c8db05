#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "engine/core/cancellation.h"
#include "engine/mrf/flow_network.h"

namespace gibbs::mrf {

// Arc 2d of a grid follows Offsets()[d]; arc 2d + 1 is its reverse.
constexpr Offset ArcOffset(Topology topology, int arc) {
  const Offset offset = Offsets(topology)[arc / 2];
  return arc % 2 == 0 ? offset : Reversed(offset);
}

// Breadth-first search over a grid's open arcs, on words of 64 pixels of a row at a time.
template <Topology kTopology>
class BitFlood {
 public:
  static constexpr int kArcs = 2 * Offsets(kTopology).size();
  static constexpr int kWordBits = 64;

  // What the search needs to know of a word's pixels.
  struct Word {
    std::array<uint64_t, kArcs> open;  // The arc that leaves the pixel has capacity.
    uint64_t excess;
    uint64_t deficit;
  };

  explicit BitFlood(Extent extent)
      : height_(extent.height),
        words_per_row_(DivideRoundingUp(extent.width, kWordBits)),
        margin_(RowReach(extent, kTopology) * words_per_row_ + 1),
        words_(extent.rows() * words_per_row_ + 2 * margin_),
        unvisited_(words_.size()),
        fronts_{Buffer<uint64_t>(words_.size()), Buffer<uint64_t>(words_.size())},
        queues_{Buffer<uint32_t>(words_.size() + 1), Buffer<uint32_t>(words_.size() + 1)} {}

  ptrdiff_t words_per_row() const { return words_per_row_; }
  Word* Row(int row) { return &words_[Index(row)]; }
  uint64_t* Unvisited(int row) { return &unvisited_[Index(row)]; }
  const uint64_t* Unvisited(int row) const { return &unvisited_[Index(row)]; }

  // Searches `rows` along the arcs from every excess, or against them from every deficit. Calls
  // `visit(row, word, bits, distance)` for the pixels beyond those; returns how many calls it made.
  template <bool kFromExcess, class Visit>
  int64_t Search(RowRange rows, Visit visit) {
    const ptrdiff_t begin = Index(rows.begin);
    const ptrdiff_t end = Index(rows.end);
    std::fill_n(&unvisited_[begin - margin_], margin_, 0);
    std::fill_n(&unvisited_[end], margin_, 0);
    Front front{fronts_[0].data(), queues_[0].data()};
    Front next{fronts_[1].data(), queues_[1].data()};
    for (ptrdiff_t at = begin; at < end; ++at) {
      unvisited_[at] = ~uint64_t{0};
      Reach(at, kFromExcess ? words_[at].excess : words_[at].deficit, front);
    }
    int64_t visits = 0;
    for (int64_t distance = 0; front.size > 0; ++distance) {
      ThrowIfCancelled();
      for (size_t i = 0; i < front.size; ++i) {
        const uint32_t at = front.queue[i];
        const uint64_t bits = std::exchange(front.bits[at], 0);
        const uint32_t offset = at - margin_;
        const auto width = static_cast<uint32_t>(words_per_row_);
        if (distance > 0)
          visit(static_cast<int>(offset / width), static_cast<int>(offset % width), bits, distance);
        Spread<kFromExcess>(at, bits, next);
      }
      visits += distance > 0 ? front.size : 0;
      front.size = 0;
      std::swap(front, next);
    }
    return visits;
  }

 private:
  struct Front {
    uint64_t* bits;
    uint32_t* queue;  // The words with bits.
    size_t size = 0;
  };

  ptrdiff_t Index(int row) const { return margin_ + row * words_per_row_; }

  void Reach(ptrdiff_t at, uint64_t bits, Front& front) {
    bits &= unvisited_[at];
    unvisited_[at] ^= bits;
    front.queue[front.size] = at;
    front.size += static_cast<size_t>(bits != 0) & static_cast<size_t>(front.bits[at] == 0);
    front.bits[at] |= bits;
  }

  template <bool kAlong>
  void Spread(ptrdiff_t at, uint64_t bits, Front& next) {
    // Arcs that end in the same row are joined first: three rows in each of three slices.
    const auto row_at = [&](int line) {
      return at + ((line / 3 - 1) * height_ + line % 3 - 1) * words_per_row_;
    };
    std::array<uint64_t, 9> reached{};
#pragma GCC unroll 26
    for (int arc = 0; arc < kArcs; ++arc) {
      const Offset step = ArcOffset(kTopology, kAlong ? arc : arc ^ 1);
      const int line = 4 + step.dy + 3 * step.dz;
      const ptrdiff_t target = row_at(line);
      const uint64_t leaving = kAlong ? bits & words_[at].open[arc] : bits;
      const uint64_t moved = step.dx == 0 ? leaving : (step.dx > 0 ? leaving << 1 : leaving >> 1);
      reached[line] |= kAlong ? moved : moved & words_[target].open[arc];
      const uint64_t carried =
          step.dx > 0 ? leaving >> (kWordBits - 1) : leaving << (kWordBits - 1);
      if (step.dx != 0 && carried != 0) {
        Reach(target + step.dx, kAlong ? carried : carried & words_[target + step.dx].open[arc],
              next);
      }
    }
#pragma GCC unroll 9
    for (int line = 0; line < 9; ++line) {
      if (line / 3 == 1 || kTopology == Topology::kVolume26 ||
          (IsVolume(kTopology) && line % 3 == 1))
        Reach(row_at(line), reached[line], next);
    }
  }

  ptrdiff_t height_;
  ptrdiff_t words_per_row_;
  ptrdiff_t margin_;
  Buffer<Word> words_;
  Buffer<uint64_t> unvisited_;
  std::array<Buffer<uint64_t>, 2> fronts_;
  std::array<Buffer<uint32_t>, 2> queues_;
};

}  // namespace gibbs::mrf
