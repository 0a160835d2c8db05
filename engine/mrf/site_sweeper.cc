#include "engine/mrf/site_sweeper.h"

#include <atomic>
#include <numeric>
#include <tuple>

#include "engine/core/parallel.h"
#include "engine/mrf/adjacency.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/mrf/site_sweeper.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "engine/mrf/pair_costs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::mrf::HWY_NAMESPACE {
namespace {

// Stands for infinity, so that two violated constraints cost more than one.
constexpr double kViolation = 1e205;

// The conditional costs of a run of independent nodes in one row.
class Sites {
 public:
  explicit Sites(const Model& model) : model_(model), costs_(model.labels()) {}

  void Start(int row, std::span<const int> columns) {
    row_ = row;
    columns_ = columns;
    model_.unary().Visit([&](const auto& unary) HWY_ATTR {
      for (int label = 0; label < unary.channels(); ++label) {
        const auto* costs = unary.Row(row, label);
        for (size_t i = 0; i < columns.size(); ++i)
          costs_[label][i] = Least<double>(costs[columns[i]], kViolation);
      }
    });
  }

  // One neighbour of each node; a weight of zero where it has none.
  void AddNeighbors(const Run<Label>& labels, const Run<double>& weights, bool is_second) {
    WithMatrixEntries(model_.pairwise(), kViolation,
                      [&, count = columns_.size()](auto entry) HWY_ATTR {
                        for (int own = 0; own < std::ssize(costs_); ++own) {
                          double* HWY_RESTRICT costs = costs_[own].data();
                          for (size_t i = 0; i < count; ++i) {
                            costs[i] += weights[i] * entry(Either<int>(is_second, labels[i], own),
                                                           Either<int>(is_second, own, labels[i]));
                          }
                        }
                      });
  }

  // The same for one node, where each edge has its own costs.
  void AddNeighbor(size_t index, Label label, const EdgeTable& table, bool is_second) {
    for (int own = 0; own < std::ssize(costs_); ++own) {
      costs_[own][index] +=
          Least(is_second ? table.Excess(label, own) : table.Excess(own, label), kViolation);
    }
  }

  // Returns how many labels changed.
  int Choose(Labeling& labeling, double temperature, RandomStream random) {
    const size_t count = columns_.size();
    Label* labels = labeling.Row(row_);
    Run<double> least;
    Run<double> chosen;  // As wide as the costs, so that one mask selects both.
    for (size_t i = 0; i < count; ++i) {
      chosen[i] = labels[columns_[i]];
      least[i] = costs_[labels[columns_[i]]][i];
    }
    for (int label = 0; label < std::ssize(costs_); ++label) {
      for (size_t i = 0; i < count; ++i) {
        chosen[i] = Either<double>(costs_[label][i] < least[i], label, chosen[i]);
        least[i] = Least(costs_[label][i], least[i]);
      }
    }
    if (temperature > 0) Draw(least, temperature, random.Fork(row_), chosen);
    int changed = 0;
    for (size_t i = 0; i < count; ++i) {
      const auto label = static_cast<Label>(chosen[i]);
      changed += std::exchange(labels[columns_[i]], label) != label ? 1 : 0;
    }
    return changed;
  }

 private:
  void Draw(const Run<double>& least, double temperature, RandomStream random,
            Run<double>& chosen) {
    const size_t count = columns_.size();
    Run<float> mass{};
    Run<double> total{};
    for (Run<double>& costs : costs_) {
      for (size_t i = 0; i < count; ++i)
        mass[i] = static_cast<float>(Greatest((least[i] - costs[i]) / temperature, -80.0));
      for (size_t i = 0; i < count; i += kFloatLanes)
        Store(hn::Exp(kFloats, Load(&mass[i])), &mass[i]);
      for (size_t i = 0; i < count; ++i) costs[i] = total[i] += mass[i];
    }
    for (size_t i = 0; i < count; ++i) {
      total[i] *= 1 - random.Uniform(columns_[i]);
      chosen[i] = 0;
    }
    for (const Run<double>& cumulative : costs_) {
      for (size_t i = 0; i < count; ++i) chosen[i] += cumulative[i] < total[i] ? 1 : 0;
    }
  }

  const Model& model_;
  std::vector<Run<double>> costs_;  // One run a label.
  int row_ = 0;
  std::span<const int> columns_;
};

// Rows of one colour share no edge, nor do pixels of one parity within a row.
class GridSweeper final : public SiteSweeper {
 public:
  explicit GridSweeper(const Model& model) : model_(model) {}

  int64_t Sweep(Labeling& labeling, double temperature, RandomStream random) override {
    const Extent extent = model_.extent();
    const int block = RowsPerBlock(extent, model_.labels()) * 2;
    std::atomic<int64_t> changed = 0;
    // With up to 8 neighbours, two colours are enough.
    const bool by_parity = Offsets(model_.topology()).size() <= 4;
    for (int color = 0; color < (by_parity ? 2 : 4); ++color) {
      ParallelFor(DivideRoundingUp(extent.rows(), block), [&](int index) HWY_ATTR {
        Sites sites(model_);
        for (int row = index * block; row < std::min(extent.rows(), (index + 1) * block); ++row) {
          if ((by_parity ? RowParity : RowColor)(extent, row) != color) continue;
          for (const int first : {0, 1}) {
            for (int start = first; start < extent.width; start += 2 * kRunLength) {
              Run<int> columns;
              const int count = std::min(kRunLength, (extent.width - start + 1) / 2);
              for (int i = 0; i < count; ++i) columns[i] = start + 2 * i;
              sites.Start(row, std::span(columns).first(count));
              AddNeighbors(labeling, row, start, count, sites);
              changed += sites.Choose(labeling, temperature, random);
            }
          }
        }
      });
    }
    return changed;
  }

 private:
  // Past either end of a row, padding reads as label 0 and weight 0.
  void AddNeighbors(const Labeling& labeling, int row, int start, ptrdiff_t count,
                    Sites& sites) const {
    ThrowIfCancelled();
    const std::span<const Offset> offsets = Offsets(model_.topology());
    for (int arc = 0; arc < 2 * std::ssize(offsets); ++arc) {
      const bool is_second = arc % 2 == 1;
      const Offset offset = is_second ? Reversed(offsets[arc / 2]) : offsets[arc / 2];
      const NeighborSpan span = Neighbors(model_.extent(), row, offset);
      if (span.begin >= span.end) continue;
      Run<Label> labels;
      Run<double> weights;
      const Label* other = labeling.Row(span.row) + start + offset.dx;
      for (ptrdiff_t i = 0; i < count; ++i) labels[i] = other[2 * i];
      if (!model_.uniform()) {
        for (int i = 0, x = start; i < count; ++i, x += 2) {
          if (x < span.begin || x >= span.end) continue;
          sites.AddNeighbor(i, labels[i],
                            is_second ? model_.Table(span.row, arc / 2, x + offset.dx)
                                      : model_.Table(row, arc / 2, x),
                            is_second);
        }
        continue;
      }
      model_.weights().Visit([&](const auto& planes) HWY_ATTR {
        const auto* values =
            planes.Row(is_second ? span.row : row, arc / 2) + start + (is_second ? offset.dx : 0);
        for (ptrdiff_t i = 0; i < count; ++i) weights[i] = values[2 * i];
      });
      sites.AddNeighbors(labels, weights, is_second);
    }
  }

  const Model& model_;
};

// Colours the nodes greedily, and runs those of one colour and similar degree together.
class GraphSweeper final : public SiteSweeper {
 public:
  explicit GraphSweeper(const Model& model)
      : model_(model), adjacency_(model), order_(model.extent().width) {
    std::vector<int> color(order_.size());
    std::vector<int> taken_by(model.profile().degree + 1, -1);
    for (int node = 0; node < std::ssize(color); ++node) {
      for (const Adjacency::Link& link : adjacency_.Of(node)) {
        if (link.neighbor < node) taken_by[color[link.neighbor]] = node;
      }
      while (taken_by[color[node]] == node) ++color[node];
    }
    const auto degree = [this](int node) { return adjacency_.Of(node).size(); };
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](int node) {
      ThrowIfCancelled();
      return std::tuple(color[node], degree(node), node);
    });
    for (size_t begin = 0, end = 0; begin < order_.size(); begin = end) {
      const int first = order_[begin];
      while (end < std::min(order_.size(), begin + kRunLength) &&
             color[order_[end]] == color[first] && degree(order_[end]) <= 2 * degree(first) + 2) {
        ++end;
      }
      runs_by_color_.resize(color[first] + 1);
      runs_by_color_.back().push_back(std::span(order_).subspan(begin, end - begin));
    }
  }

  int64_t Sweep(Labeling& labeling, double temperature, RandomStream random) override {
    std::atomic<int64_t> changed = 0;
    for (const auto& runs : runs_by_color_) {
      ParallelFor(static_cast<int>(runs.size()), [&](int index) HWY_ATTR {
        Sites sites(model_);
        sites.Start(0, runs[index]);
        for (size_t slot = 0; slot < adjacency_.Of(runs[index].back()).size(); ++slot) {
          for (const bool is_second : {false, true})
            AddSlot(labeling, runs[index], slot, is_second, sites);
        }
        changed += sites.Choose(labeling, temperature, random);
      });
    }
    return changed;
  }

 private:
  void AddSlot(const Labeling& labeling, std::span<const int> nodes, size_t slot, bool is_second,
               Sites& sites) const {
    ThrowIfCancelled();
    Run<Label> labels;
    Run<double> weights;
    for (size_t i = 0; i < nodes.size(); ++i) {
      const std::span<const Adjacency::Link> links = adjacency_.Of(nodes[i]);
      const bool linked = slot < links.size() && (links[slot].is_second != 0) == is_second;
      labels[i] = linked ? labeling.Row(0)[links[slot].neighbor] : 0;
      weights[i] = linked ? model_.weights().At(0, 0, links[slot].edge) : 0;
      if (linked && !model_.uniform())
        sites.AddNeighbor(i, labels[i], model_.Table(0, 0, links[slot].edge), is_second);
    }
    if (model_.uniform()) sites.AddNeighbors(labels, weights, is_second);
  }

  const Model& model_;
  Adjacency adjacency_;
  std::vector<int> order_;
  std::vector<std::vector<std::span<const int>>> runs_by_color_;
};

}  // namespace

std::unique_ptr<SiteSweeper> MakeSiteSweeperForTarget(const Model& model) {
  if (model.topology() == Topology::kEdgeList) return std::make_unique<GraphSweeper>(model);
  return std::make_unique<GridSweeper>(model);
}

void CheapestLabelsOfRow(const Costs& unary, int row, Label* labels) {
  unary.Visit([&](const auto& planes) HWY_ATTR {
    for (int start = 0; start < planes.width(); start += kRunLength) {
      const int count = std::min(kRunLength, planes.width() - start);
      Run<std::remove_cvref_t<decltype(*planes.Row(0))>> least;
      std::copy_n(planes.Row(row) + start, count, least.begin());
      for (int label = 1; label < planes.channels(); ++label) {
        const auto* costs = planes.Row(row, label) + start;
        for (int i = 0; i < count; ++i) {
          labels[start + i] = Either<Label>(costs[i] < least[i], label, labels[start + i]);
          least[i] = Least(costs[i], least[i]);
        }
      }
    }
  });
}

}  // namespace gibbs::mrf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::mrf {

HWY_EXPORT(MakeSiteSweeperForTarget);
HWY_EXPORT(CheapestLabelsOfRow);

std::unique_ptr<SiteSweeper> MakeSiteSweeper(const Model& model) {
  return HWY_DYNAMIC_DISPATCH(MakeSiteSweeperForTarget)(model);
}

Labeling CheapestLabels(const Costs& unary) {
  Labeling labeling(unary.extent(), 1);
  ForEachRow(unary.extent(), unary.channels(), [&](int row) {
    HWY_DYNAMIC_DISPATCH(CheapestLabelsOfRow)(unary, row, labeling.Row(row));
  });
  return labeling;
}

}  // namespace gibbs::mrf
#endif
