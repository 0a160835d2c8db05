#include <numeric>

#include "engine/core/parallel.h"
#include "engine/mrf/message_store.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/mrf/grid_messages.cc"
#include <hwy/foreach_target.h>

#include "engine/mrf/grid_sweep-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::mrf::HWY_NAMESPACE {
namespace {

// Steps converted together: their cells stay in cache while each lane writes its share.
constexpr int kStepsPerTile = 32;

// Calls `use(row, x, count, offset)` for runs of pixels of one row, where `offset` locates the
// first one in entry 0 of its cell, and those after it follow a cell apart.
template <class Use>
void ForEachRun(const SkewedGrid& grid, Use use) {
  ParallelFor(grid.strips(), [&](int strip) HWY_ATTR {
    for (int tile = 0; tile < grid.steps; tile += kStepsPerTile) {
      ThrowIfCancelled();
      for (int lane = 0; lane < grid.RowCount(strip); ++lane) {
        const int shift = grid.skew * lane;
        const int begin = std::max(0, tile - shift);
        const int end = std::min(grid.extent.width, tile + kStepsPerTile - shift);
        if (begin >= end) continue;
        use(grid.FirstRow(strip) + lane, begin, end - begin,
            grid.CellOffset(strip, begin + shift) + lane);
      }
    }
  });
}

template <class T, class Cost>
void ImportUnary(const Planes<Cost>& unary, int row, int x, int count, const MessageScale& scale,
                 const SkewedGrid& grid, T* cell) {
  std::array<Cost, kStepsPerTile> least;
  least.fill(std::numeric_limits<Cost>::infinity());
  for (int label = 0; label < grid.labels; ++label) {
    const Cost* costs = unary.Row(row, label) + x;
    for (int i = 0; i < count; ++i) least[i] = std::min(least[i], costs[i]);
  }
  const size_t cell_size = grid.cell_size();
  for (int label = 0; label < grid.labels; ++label, cell += grid.lanes) {
    const Cost* costs = unary.Row(row, label) + x;
    std::array<T, kStepsPerTile> scaled;
    for (int i = 0; i < count; ++i) {
      scaled[i] = ToLane<T>((double{costs[i]} - least[i]) * scale.scale(), scale.unary_limit);
    }
    for (int i = 0; i < count; ++i) cell[i * cell_size] = scaled[i];
  }
}

template <class T>
Buffer<T> ImportModel(const Model& model, const MessageScale& scale, const SkewedGrid& grid) {
  Buffer<T> cells(grid.CellOffset(grid.strips(), 0));
  const size_t cell_size = grid.cell_size();
  ForEachRun(grid, [&](int row, int x, int count, size_t offset) HWY_ATTR {
    model.unary().Visit([&](const auto& unary) HWY_ATTR {
      ImportUnary(unary, row, x, count, scale, grid, &cells[offset]);
    });
    for (int direction = 0; direction < grid.directions; ++direction) {
      const auto import = [&](bool backward, int from_row, int dx, int begin, int end) HWY_ATTR {
        T* to = &cells[offset +
                       static_cast<size_t>(grid.WeightEntry(direction, backward)) * grid.lanes];
        for (int at = std::max(x, begin); at < std::min(x + count, end); ++at) {
          to[(at - x) * cell_size] =
              ToLane<T>(model.weights().At(from_row, direction, at + dx) * scale.weight_scale,
                        std::numeric_limits<T>::max());
        }
      };
      const Offset back = Reversed(Offsets(model.topology())[direction]);
      const NeighborSpan earlier = Neighbors(grid.extent, row, back);
      import(false, row, 0, 0, grid.extent.width);
      import(true, earlier.row, back.dx, earlier.begin, earlier.end);
    }
  });
  return cells;
}

// About belief / kChains. Any share gives a true bound, since the last chain takes what is left.
template <int kChains, class Vector>
HWY_INLINE Vector ChainShare(Vector belief) {
  using T = hn::TFromV<Vector>;
  if constexpr (std::is_floating_point_v<T>) {
    return belief * Lanes<T>::All(T{1} / kChains);
  } else if constexpr (kChains == 3) {
    // 1/3 = 1/2 (1/2 + 1/8) (1 + 1/16) (1 + 1/256) ...
    const Vector coarse = hn::ShiftRight<1>(belief) + hn::ShiftRight<3>(belief);
    const Vector fine = coarse + hn::ShiftRight<4>(coarse);
    return hn::ShiftRight<1>(fine + hn::ShiftRight<8>(fine) + Lanes<T>::All(1));
  } else {
    return hn::ShiftRight<kChains / 2>(belief);
  }
}

template <class Rule, Topology kTopology>
class GridMessages final : public MessageStore {
  using T = typename Rule::Value;
  using L = Lanes<T>;
  using Vector = typename L::Vector;
  using Mail = Mailbox<T, kTopology>;
  static constexpr int kDirections = Mail::kDirections;
  static constexpr bool kProbabilities = std::is_same_v<Rule, SumProductRule>;

 public:
  GridMessages(const Model& model, const MessageScale& scale, MessageMethod method)
      : grid_(model.extent(), kTopology, model.labels(), L::kCount),
        matrix_(model.pairwise(), scale),
        reweighted_(method == MessageMethod::kTreeReweighted),
        cells_(ImportModel<T>(model, scale, grid_)),
        sweep_(grid_) {}

  void Seed(const Labeling& labeling) override {
    Sweep(true, [&](Node& node, T* cell, int strip, int step, const Mail& mail) HWY_ATTR {
      node.Keep(cell, mail);
      node.SendLabel(cell, Gather(labeling, strip, step), true, mail);
    });
  }

  double Iterate() override {
    Pass(false);
    return Pass(true);
  }

  void Decode(Labeling& labeling) override {
    Sweep(false, [&](Node& node, T* cell, int strip, int step, const Mail& mail) HWY_ATTR {
      const Vector chosen = node.Choose(cell, mail);
      Scatter(chosen, strip, step, labeling);
      kProbabilities ? node.SendBeliefs(cell, mail) : node.SendLabel(cell, chosen, false, mail);
    });
  }

  void Probabilities(const Labeling& labeling, Image& confidence, Image& marginals) override {
    if constexpr (kProbabilities) {
      Sweep(false, [&](Node& node, T* cell, int strip, int step, const Mail& mail) HWY_ATTR {
        node.Choose(cell, mail);
        const Vector own =
            LabelProbabilities(node.beliefs(), grid_.labels, Gather(labeling, strip, step),
                               [&](int label, Vector probability) HWY_ATTR {
                                 if (!marginals.empty())
                                   Scatter(probability, strip, step, marginals, label);
                               });
        Scatter(own, strip, step, confidence);
        node.SendBeliefs(cell, mail);
      });
    }
  }

 private:
  // The updates of one vector of pixels, with their scratch tables.
  class Node {
   public:
    explicit Node(const GridMessages& store)
        : grid_(store.grid_),
          rule_(store.matrix_),
          edge_limit_(store.matrix_.edge_limit),
          table_size_(grid_.labels * L::kCount),
          tables_(table_size_ * kDirections) {}

    // Sends each direction the belief less what came from there, and stores what was received.
    // Returns the sum of the minima taken off the messages: these pixels' part of the bound.
    template <bool kReweighted>
    HWY_INLINE Vector Update(T* HWY_RESTRICT cell, bool backward, const Mail& mail) {
      const int labels = grid_.labels;
      T* HWY_RESTRICT tables = tables_.data();
      const Mail box = mail;
      std::array<Vector, kDirections> least;
      least.fill(L::All(std::numeric_limits<T>::max()));
      for (int label = 0; label < labels; ++label) {
        std::array<Vector, kDirections> stored;
        Vector belief = L::Get(cell, label);
#pragma GCC unroll 4
        for (int direction = 0; direction < kDirections; ++direction) {
          const Vector received = box.Received(direction, label);
          stored[direction] = L::Get(cell, labels * (1 + direction) + label);
          L::Put(received, cell, labels * (1 + direction) + label);
          belief = belief + received + stored[direction];
        }
        const Vector share = kReweighted ? ChainShare<kDirections>(belief) : belief;
#pragma GCC unroll 4
        for (int direction = 0; direction < kDirections; ++direction) {
          const Vector source = (direction + 1 < kDirections ? share : belief) - stored[direction];
          if constexpr (kReweighted) belief = belief - share;
          least[direction] = hn::Min(least[direction], source);
          L::Put(source, tables, direction * labels + label);
        }
      }
      Vector bound = L::All(0);
#pragma GCC unroll 4
      for (int direction = 0; direction < kDirections; ++direction) {
        rule_.Send(L::Get(cell, grid_.WeightEntry(direction, backward)),
                   tables + direction * table_size_, least[direction], backward,
                   box.table[direction]);
        if constexpr (kReweighted) bound = bound + least[direction];
      }
      return bound;
    }

    // Returns the label of least belief. Sum-product keeps the beliefs in the first table.
    HWY_INLINE Vector Choose(const T* cell, const Mail& mail) {
      Vector least = L::All(std::numeric_limits<T>::max());
      Vector chosen = L::All(0);
      for (int label = 0, labels = grid_.labels; label < labels; ++label) {
        Vector belief = L::Get(cell, label);
#pragma GCC unroll 4
        for (int direction = 0; direction < kDirections; ++direction) {
          belief = belief + mail.Received(direction, label) +
                   L::Get(cell, labels * (1 + direction) + label);
        }
        if constexpr (kProbabilities) L::Put(belief, tables_.data(), label);
        chosen = hn::IfThenElse(belief < least, L::All(static_cast<T>(label)), chosen);
        least = hn::Min(least, belief);
      }
      return chosen;
    }

    // Stores what was received.
    HWY_INLINE void Keep(T* cell, const Mail& mail) const {
      for (int direction = 0; direction < kDirections; ++direction) {
        for (int label = 0; label < grid_.labels; ++label)
          L::Put(mail.Received(direction, label), cell, grid_.MessageEntry(direction) + label);
      }
    }

    // Sends each edge's costs given this end's label.
    HWY_INLINE void SendLabel(const T* cell, Vector own, bool backward, const Mail& mail) {
      for (int label = 0; label < grid_.labels; ++label) {
        L::Put(hn::IfThenZeroElse(own == L::All(static_cast<T>(label)), L::All(edge_limit_)),
               tables_.data(), label);
      }
      for (int direction = 0; direction < kDirections; ++direction) {
        rule_.Send(L::Get(cell, grid_.WeightEntry(direction, backward)), tables_.data(), L::All(0),
                   backward, mail.table[direction]);
      }
    }

    // Sends forward the usual messages for the beliefs that Choose() kept, and stores nothing.
    HWY_INLINE void SendBeliefs(const T* cell, const Mail& mail) {
      T* source = tables_.data() + table_size_;
      for (int direction = 0; direction < kDirections; ++direction) {
        Vector least = L::All(std::numeric_limits<T>::max());
        for (int label = 0; label < grid_.labels; ++label) {
          const Vector without =
              L::Get(tables_.data(), label) - L::Get(cell, grid_.MessageEntry(direction) + label);
          least = hn::Min(least, without);
          L::Put(without, source, label);
        }
        rule_.Send(L::Get(cell, grid_.WeightEntry(direction, false)), source, least, false,
                   mail.table[direction]);
      }
    }

    const T* beliefs() const { return tables_.data(); }

   private:
    const SkewedGrid& grid_;
    Rule rule_;
    T edge_limit_;
    ptrdiff_t table_size_;
    Buffer<T> tables_;
  };

  // Calls `update(node, cell, strip, step, mailbox)` for every cell, in the order of a pass.
  template <class Update>
  void Sweep(bool backward, Update update) {
    sweep_.Run(backward, [&](int strip) HWY_ATTR {
      // GCC and clang disagree on where a mutable lambda takes its target attribute.
      struct Scratch {
        mutable Node node;
      };
      return [&, strip, own = Scratch{Node(*this)}](int step, const Mail& mail) HWY_ATTR {
        update(own.node, &cells_[grid_.CellOffset(strip, step)], strip, step, mail);
      };
    });
  }

  double Pass(bool backward) {
    // Sums by lane and strip, so that the order of additions is fixed.
    using Sum = std::conditional_t<std::is_integral_v<T>, int64_t, double>;
    Buffer<Sum> bounds(grid_.strips() * L::kCount);
    Sweep(backward, [&](Node& node, T* cell, int strip, int /*step*/, const Mail& mail) HWY_ATTR {
      if (kProbabilities || !reweighted_) {
        node.template Update<false>(cell, backward, mail);
        return;
      }
      std::array<T, L::kCount> parts;
      L::Put(node.template Update<true>(cell, backward, mail), parts.data(), 0);
      Sum* HWY_RESTRICT sums = &bounds[strip * L::kCount];
      for (int lane = 0; lane < L::kCount && backward; ++lane) sums[lane] += parts[lane];
    });
    return static_cast<double>(std::accumulate(bounds.begin(), bounds.end(), Sum{0}));
  }

  template <class Use>
  HWY_INLINE void ForEachPixel(int strip, int step, Use use) const {
    const int skew = grid_.skew;
    const int first_row = grid_.FirstRow(strip);
    const int end = std::min(grid_.RowCount(strip), step / skew + 1);
    for (int lane = std::max(0, step - grid_.extent.width + skew) / skew; lane < end; ++lane) {
      use(lane, first_row + lane, step - skew * lane);
    }
  }

  HWY_INLINE Vector Gather(const Labeling& labeling, int strip, int step) const {
    std::array<T, L::kCount> lanes{};
    ForEachPixel(strip, step,
                 [&](int lane, int row, int x) { lanes[lane] = labeling.Row(row)[x]; });
    return L::Get(lanes.data(), 0);
  }

  template <class Pixel>
  HWY_INLINE void Scatter(Vector values, int strip, int step, Planes<Pixel>& to,
                          int channel = 0) const {
    std::array<T, L::kCount> lanes;
    L::Put(values, lanes.data(), 0);
    ForEachPixel(strip, step, [&](int lane, int row, int x) {
      to.Row(row, channel)[x] = static_cast<Pixel>(lanes[lane]);
    });
  }

  SkewedGrid grid_;
  ScaledMatrix<T> matrix_;
  bool reweighted_;
  Buffer<T> cells_;
  GridSweep<T, kTopology> sweep_;
};

template <class Rule>
std::unique_ptr<MessageStore> MakeWithRule(const Model& model, const MessageScale& scale,
                                           MessageMethod method) {
  if (model.topology() == Topology::kGrid8)
    return std::make_unique<GridMessages<Rule, Topology::kGrid8>>(model, scale, method);
  if (model.topology() == Topology::kVolume6)
    return std::make_unique<GridMessages<Rule, Topology::kVolume6>>(model, scale, method);
  return std::make_unique<GridMessages<Rule, Topology::kGrid4>>(model, scale, method);
}

}  // namespace

std::unique_ptr<MessageStore> MakeGridMessagesForTarget(const Model& model,
                                                        const MessageScale& scale,
                                                        MessageMethod method) {
  switch (scale.lane) {
    case LaneType::kInt16:
      return MakeWithRule<MinSumRule<int16_t>>(model, scale, method);
    case LaneType::kInt32:
      return MakeWithRule<MinSumRule<int32_t>>(model, scale, method);
    case LaneType::kFloat:
      return MakeWithRule<SumProductRule>(model, scale, method);
    case LaneType::kDouble:
      break;
  }
  return MakeWithRule<MinSumRule<double>>(model, scale, method);
}

}  // namespace gibbs::mrf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::mrf {

HWY_EXPORT(MakeGridMessagesForTarget);

std::unique_ptr<MessageStore> MakeGridMessages(const Model& model, const MessageScale& scale,
                                               MessageMethod method) {
  return HWY_DYNAMIC_DISPATCH(MakeGridMessagesForTarget)(model, scale, method);
}

double GridMessageBytes(const ModelSize& size) {
  double most = 0;
  for (int lane_bytes = 2; lane_bytes <= (size.narrow ? 4 : 8); lane_bytes *= 2) {
    const SkewedGrid grid(size.extent, size.topology, size.labels,
                          static_cast<int>(kVectorBytes) / lane_bytes);
    const double cells = 1.0 * grid.strips() * static_cast<double>(grid.cell_size());
    const double seams = 3.0 * grid.directions * grid.labels;
    const double between_slices =
        size.extent.depth > 1 ? 1.0 * grid.strips_per_slice * grid.labels * grid.lanes : 0;
    most = std::max(most, lane_bytes * (cells + seams + between_slices) * grid.steps);
  }
  return most;
}

}  // namespace gibbs::mrf
#endif
