#include "engine/mrf/move_cutter.h"

#include "engine/mrf/row_bands.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/mrf/move_cutter.cc"
#include <hwy/foreach_target.h>

#include "engine/mrf/pair_costs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::mrf::HWY_NAMESPACE {
namespace {

template <class C>
class Cutter final : public MoveCutter {
  // Single precision holds every 16-bit capacity, and doubles the lanes.
  using Real = std::conditional_t<sizeof(C) == 2, float, double>;

 public:
  Cutter(const Model& model, const CutScale& scale, bool keep_flows,
         std::unique_ptr<FlowNetwork<C>> network)
      : model_(model),
        scale_(scale),
        network_(std::move(network)),
        reach_(RowReach(model.extent(), model.topology())) {
    if (!keep_flows) return;
    const Costs& weights = model.weights();
    unflowed_ = Planes<C>(weights.extent(), weights.channels());
    flows_ = Planes<C>({weights.extent().width, weights.extent().rows(), model.labels()},
                       weights.channels());
  }

  bool Cut(Move move, const Labeling& labeling, RowRange rows) override {
    const RowRange tails = {std::max(0, rows.begin - reach_), rows.end};
    ForEachRowIn(rows.Widened(reach_), model_.extent(), 2,
                 [&](int row) HWY_ATTR { SetUnaryGains(move, labeling.Row(row), row); });
    ForAlternateBands(tails, std::max(2 * reach_, RowsPerBlock(model_.extent(), 4)),
                      [&](RowRange band) HWY_ATTR {
                        for (int row = band.begin; row < band.end; ++row) {
                          ForEachEdgeRun(labeling, row,
                                         [&](const EdgeRun& run) HWY_ATTR { AddEdges(move, run); });
                        }
                      });
    if (!network_->Solve(rows)) return false;
    if (flows_.empty()) return true;
    ForEachRowIn(tails, model_.extent(), 1, [&](int row) HWY_ATTR {
      ForEachEdgeRun(labeling, row, [&](const EdgeRun& run) HWY_ATTR { KeepFlows(move, run); });
    });
    return true;
  }

  const uint64_t* SourceSide(int row) const override { return network_->SourceSide(row); }

 private:
  // Consecutive edges of one row and direction, with the labels at their ends.
  struct EdgeRun {
    int row;
    int direction;
    int start;
    int count;
    const Label* first;
    const Label* second;
    int second_row;
    int second_start;
  };

  template <class Use>
  HWY_INLINE void ForEachEdgeRun(const Labeling& labeling, int row, Use use) const {
    const std::vector<Edge>& edges = model_.edges();
    for (int start = 0; start < std::ssize(edges); start += kRunLength) {
      ThrowIfCancelled();
      const int count = std::min<int>(kRunLength, static_cast<int>(edges.size()) - start);
      Run<Label> first;
      Run<Label> second;
      for (int i = 0; i < count; ++i) {
        first[i] = labeling.Row(0)[edges[start + i].first];
        second[i] = labeling.Row(0)[edges[start + i].second];
      }
      use({0, 0, start, count, first.data(), second.data()});
    }
    int direction = 0;
    for (const Offset offset : Offsets(model_.topology())) {
      ThrowIfCancelled();
      const NeighborSpan span = Neighbors(model_.extent(), row, offset);
      for (int x = span.begin; x < span.end; x += kRunLength) {
        use({row, direction, x, std::min(kRunLength, span.end - x), labeling.Row(row) + x,
             labeling.Row(span.row) + x + offset.dx, span.row, x + offset.dx});
      }
      ++direction;
    }
  }

  // A node's excess starts as what it saves by taking the source side.
  void SetUnaryGains(Move move, const Label* own, int row) {
    model_.unary().Visit([=, this, excess = network_->Excess(row)](const auto& unary) HWY_ATTR {
      using Cost = std::remove_cvref_t<decltype(*unary.Row(0))>;
      using Wide = std::common_type_t<Cost, Real>;
      const auto scale = static_cast<Wide>(scale_.scale);
      const auto limit = static_cast<Wide>(scale_.gain_limit);
      const Cost* costs = unary.Row(row);
      const ptrdiff_t stride = unary.stride();
      for (int start = 0; start < unary.width(); start += kRunLength) {
        const int count = std::min(kRunLength, unary.width() - start);
        const Cost* source = costs + move.second * stride + start;
        const Cost* sink = costs + move.first * stride + start;
        Run<Cost> current;
        if (move.is_expansion()) {
          for (int i = 0; i < count; ++i) current[i] = costs[own[start + i] * stride + start + i];
          sink = current.data();
        }
        Run<C> gains;
        for (int i = 0; i < count; ++i) {
          const Wide saving =
              sink[i] == source[i] ? 0 : Wide{sink[i]} - source[i];  // Both may be infinite.
          gains[i] = static_cast<C>(Least(Greatest(saving * scale, -limit), limit));
        }

        const Label* HWY_RESTRICT labels = own + start;
        C* HWY_RESTRICT to = excess + start;
        for (int i = 0; i < count; ++i) to[i] = Either<C>(move.Offers(labels[i]), gains[i], 0);
      }
    });
  }

  // Rounded costs of the run's edges for each pair of sides, indexed by 2 * first + second.
  HWY_INLINE void PairCosts(Move move, const EdgeRun& run, std::array<Run<C>, 4>& costs) const {
    const int count = run.count;
    const auto limit = static_cast<Real>(scale_.edge_limit);
    if (!model_.uniform()) {
      for (int i = 0; i < count; ++i) {
        const EdgeTable table = model_.Table(run.row, run.direction, run.start + i);
        const auto side = [move](bool source, Label own) {
          return source ? move.SourceLabel(own) : move.SinkLabel(own);
        };
        for (int pair = 0; pair < 4; ++pair) {
          const double cost =
              table.Excess(side(pair >= 2, run.first[i]), side(pair % 2 == 1, run.second[i]));
          costs[pair][i] = static_cast<C>(Least(cost * scale_.scale, scale_.edge_limit));
        }
      }
      return;
    }
    Run<Real> weight;
    model_.weights().Visit([&](const auto& weights) HWY_ATTR {
      const auto* values = weights.Row(run.row, run.direction) + run.start;
      const auto scale = static_cast<Real>(scale_.scale);
      for (int i = 0; i < count; ++i) weight[i] = static_cast<Real>(values[i] * scale);
    });
    WithMatrixEntries(
        model_.pairwise(), std::numeric_limits<Real>::max(), [&](auto entry) HWY_ATTR {
          const Label* first = run.first;
          const Label* second = run.second;
          for (int i = 0; i < count; ++i) {
            const auto cost = [&](Label a, Label b) HWY_ATTR {
              return static_cast<C>(Least(weight[i] * entry(a, b), limit));
            };
            costs[0][i] = cost(move.SinkLabel(first[i]), move.SinkLabel(second[i]));
            costs[1][i] = cost(move.SinkLabel(first[i]), move.SourceLabel(second[i]));
            costs[2][i] = cost(move.SourceLabel(first[i]), move.SinkLabel(second[i]));
            costs[3][i] = cost(move.SourceLabel(first[i]), move.SourceLabel(second[i]));
          }
        });
  }

  C* Flows(Label label, const EdgeRun& run) {
    return flows_.Row(label * unflowed_.rows() + run.row, run.direction) + run.start;
  }

  static HWY_INLINE bool IsInvolved(Move move, const EdgeRun& run) {
    int offers = 0;
    for (int i = 0; i < run.count; ++i)
      offers += Either(move.Offers(run.first[i]), 1, 0) + Either(move.Offers(run.second[i]), 1, 0);
    return offers > 0;
  }

  void AddEdges(Move move, const EdgeRun& run) {
    const int count = run.count;
    C* HWY_RESTRICT forward = network_->Forward(run.row, run.direction) + run.start;
    C* HWY_RESTRICT backward = network_->Backward(run.row, run.direction) + run.start;
    if (!move.is_expansion() && !IsInvolved(move, run)) {
      std::fill_n(forward, count, 0);
      std::fill_n(backward, count, 0);
      return;
    }
    std::array<Run<C>, 4> costs;
    PairCosts(move, run, costs);
    // An edge's flow is filed under the label that its first end was offered.
    Run<C> flow{};
    if (!flows_.empty()) {
      const C* under_first = Flows(move.first, run);
      const C* under_second = Flows(move.second, run);
      for (int i = 0; i < count; ++i) {
        flow[i] = Either(run.first[i] == move.second, under_first[i], under_second[i]);
      }
    }
    const auto limit = static_cast<C>(scale_.edge_limit);
    Run<C> unflowed;
    Run<C> first_gain;
    Run<C> second_gain;
    for (int i = 0; i < count; ++i) {
      const C sum = costs[1][i] + costs[2][i] - costs[0][i] - costs[3][i];
      const C both = Greatest<C>(0, sum);
      // B takes up a negative sum, unless C is at the limit and so may be a forbidden pair.
      const C first_alone =
          costs[2][i] - costs[0][i] + Either<C>(costs[2][i] == limit, both - sum, 0);
      unflowed[i] = Least(Greatest<C>(0, first_alone), both);
      const C ahead = Least(Greatest<C>(0, unflowed[i] - flow[i]), both);
      forward[i] = ahead;
      backward[i] = both - ahead;
      first_gain[i] = ahead - first_alone;
      second_gain[i] = costs[0][i] - costs[3][i] - first_gain[i];
    }
    if (!flows_.empty())
      std::copy_n(unflowed.begin(), count, unflowed_.Row(run.row, run.direction) + run.start);

    C* excess = network_->Excess(run.row);
    if (model_.topology() == Topology::kEdgeList) {
      for (int i = 0; i < count; ++i) {
        excess[model_.edges()[run.start + i].first] += first_gain[i];
        excess[model_.edges()[run.start + i].second] += second_gain[i];
      }
      return;
    }
    excess += run.start;
    for (int i = 0; i < count; ++i) excess[i] += first_gain[i];
    excess = network_->Excess(run.second_row) + run.second_start;
    for (int i = 0; i < count; ++i) excess[i] += second_gain[i];
  }

  void KeepFlows(Move move, const EdgeRun& run) {
    const C* HWY_RESTRICT unflowed = unflowed_.Row(run.row, run.direction) + run.start;
    const C* HWY_RESTRICT forward = network_->Forward(run.row, run.direction) + run.start;
    const Label* HWY_RESTRICT own = run.first;
    const auto keep = [&, count = run.count](Label offered, Label to) HWY_ATTR {
      C* HWY_RESTRICT flows = Flows(offered, run);
      for (int i = 0; i < count; ++i) {
        flows[i] =
            Either<C>(own[i] == to || move.is_expansion(), unflowed[i] - forward[i], flows[i]);
      }
    };
    keep(move.second, move.first);
    if (!move.is_expansion()) keep(move.first, move.second);
  }

  const Model& model_;
  CutScale scale_;
  std::unique_ptr<FlowNetwork<C>> network_;
  int reach_;
  Planes<C> unflowed_;  // Each forward arc's capacity before any flow.
  Planes<C> flows_;     // One slice a label.
};

template <class C>
std::unique_ptr<MoveCutter> MakeGridCutter(const Model& model, const CutScale& scale,
                                           bool keep_flows) {
  return std::make_unique<Cutter<C>>(model, scale, keep_flows,
                                     MakeGridFlow<C>(model.extent(), model.topology()));
}

}  // namespace

std::unique_ptr<MoveCutter> MakeMoveCutterForTarget(const Model& model, const CutScale& scale,
                                                    bool keep_flows) {
  if (model.topology() == Topology::kEdgeList) {
    return std::make_unique<Cutter<int64_t>>(model, scale, keep_flows,
                                             MakeGraphFlow(model.extent().width, model.edges()));
  }
  if (scale.capacity_bytes == 2) return MakeGridCutter<int16_t>(model, scale, keep_flows);
  if (scale.capacity_bytes == 4) return MakeGridCutter<int32_t>(model, scale, keep_flows);
  return MakeGridCutter<int64_t>(model, scale, keep_flows);
}

}  // namespace gibbs::mrf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::mrf {

HWY_EXPORT(MakeMoveCutterForTarget);

std::unique_ptr<MoveCutter> MakeMoveCutter(const Model& model, const CutScale& scale,
                                           bool keep_flows) {
  return HWY_DYNAMIC_DISPATCH(MakeMoveCutterForTarget)(model, scale, keep_flows);
}

double MoveCutterBytes(const ModelSize& size, bool keep_flows) {
  const double copies = keep_flows ? size.labels + 1 : 0;
  if (size.topology == Topology::kEdgeList)
    return GraphFlowBytes(size) + copies * 8 * static_cast<double>(size.edges);
  const int directions = static_cast<int>(Offsets(size.topology).size());
  const double flows = size.narrow ? Planes<int32_t>::Bytes(size.extent, directions)
                                   : Planes<int64_t>::Bytes(size.extent, directions);
  return GridFlowBytes(size, size.narrow ? 4 : 8) + copies * flows;
}

}  // namespace gibbs::mrf
#endif
