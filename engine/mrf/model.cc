#include "engine/mrf/model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/core/parallel.h"
#include "engine/mrf/adjacency.h"

namespace gibbs::mrf {
namespace {

struct EnergySum {
  double data = 0;
  double prior = 0;

  EnergySum& operator+=(const EnergySum& other) {
    data += other.data;
    prior += other.prior;
    return *this;
  }
};

double EdgeCost(double weight, double entry) { return weight == 0 ? 0 : weight * entry; }

bool IsWhole(double value) { return value == std::floor(value); }

// Sums `term(x)` over [begin, end) in four independent chains, which hides the adder's latency.
template <class Term>
double SumTerms(int begin, int end, Term term) {
  std::array<double, 4> sums{};
  int x = begin;
  for (; x + 4 <= end; x += 4) {
    for (int chain = 0; chain < 4; ++chain) sums[chain] += term(x + chain);
  }
  for (; x < end; ++x) sums[0] += term(x);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

int MaxDegree(const ModelTerms& terms) {
  if (terms.topology != Topology::kEdgeList)
    return 2 * static_cast<int>(Offsets(terms.topology).size());
  std::vector<int> degrees(terms.unary.extent().width);
  for (const Edge& edge : terms.edges) {
    ++degrees[edge.first];
    ++degrees[edge.second];
  }
  return *std::max_element(degrees.begin(), degrees.end());
}

// A thousandth of the smaller of the typical unary and pairwise differences.
double TypicalResolution(const CostProfile& profile) {
  const double unary = profile.unary.Typical();
  const double edge = profile.edges.typical_step;
  const double typical = unary > 0 && edge > 0 ? std::min(unary, edge) : std::max(unary, edge);
  return typical > 0 ? typical / 1024 : 1;
}

constexpr absl::string_view kAllowed = "; a cost is +inf or a number within +-1e100";

}  // namespace

absl::StatusOr<Model> Model::Create(ModelTerms terms) {
  if (!terms.tables.empty())
    terms.pairwise = LabelMatrix::Potts(std::clamp(terms.unary.channels(), 1, kMaxLabels), 0);
  Model model(std::move(terms));
  GIBBS_RETURN_IF_ERROR(model.CheckShapes());
  model.CompleteWeights();

  CostProfile& profile = model.profile_;
  profile.unary = SummarizeUnary(model.unary());
  profile.weights = SummarizeWeights(model.weights());
  GIBBS_RETURN_IF_ERROR(model.CheckValues());
  GIBBS_RETURN_IF_ERROR(model.IndexTables());
  GIBBS_RETURN_IF_ERROR(model.SummarizeEdges());
  profile.degree = MaxDegree(model.terms_) + (model.label_costs().empty() ? 0 : 1);
  for (const double cost : model.label_costs()) {
    profile.edges.integers &= IsWhole(cost);
    profile.edges.greatest_range = std::max(profile.edges.greatest_range, cost);
    profile.edges.range_total += cost;
  }
  profile.resolution =
      model.terms_.resolution.value_or(profile.integers() ? 1 : TypicalResolution(profile));
  profile.hard_cost = 0x1p40 * std::max(profile.resolution, TypicalResolution(profile));
  profile.resolution_given = model.terms_.resolution.has_value();
  profile.constant = profile.unary.total + profile.edges.least_total;
  return model;
}

double Model::Bytes(const ModelSize& size) {
  const int channels = size.labels + static_cast<int>(Offsets(size.topology).size());
  const double tables = size.narrow ? Planes<float>::Bytes(size.extent, channels)
                                    : Planes<double>::Bytes(size.extent, channels);
  const double matrix = 8.0 * size.labels * size.labels;
  return tables + matrix + static_cast<double>(size.tables) * (matrix + sizeof(TableRange)) +
         static_cast<double>(size.edges) * (sizeof(Edge) + sizeof(double));
}

absl::Status Model::CheckShapes() const {
  GIBBS_REQUIRE(extent().pixels() > 0, "unary: there are no nodes");
  GIBBS_REQUIRE(labels() >= 1 && labels() <= kMaxLabels, "unary: ", labels(),
                " labels; the limit is ", kMaxLabels);
  GIBBS_REQUIRE(pairwise().labels() == labels(), "pairwise: it has ", pairwise().labels(),
                " labels but unary has ", labels());
  GIBBS_REQUIRE(IsVolume(topology()) || extent().depth == 1,
                "unary: a volume needs 6, 18 or 26 neighbours");
  GIBBS_REQUIRE(label_costs().empty() || std::ssize(label_costs()) == labels(),
                "label_costs: there are ", label_costs().size(), " for ", labels(), " labels");
  GIBBS_REQUIRE(terms_.resolution.value_or(1) > 0 && terms_.resolution.value_or(1) <= kMaxCost,
                "resolution: ", *terms_.resolution, " is not above 0 and at most 1e100");
  if (topology() != Topology::kEdgeList) {
    GIBBS_REQUIRE(edges().empty(), "edges: a grid has its own");
    GIBBS_REQUIRE(weights().empty() || (weights().extent() == extent() &&
                                        weights().channels() == std::ssize(Offsets(topology()))),
                  "weights: they do not match the grid of unary");
    return absl::OkStatus();
  }
  GIBBS_REQUIRE(extent().rows() == 1, "unary: the nodes of an edge list must form one row");
  GIBBS_REQUIRE(weights().empty() || (weights().channels() == 1 && weights().extent().rows() == 1),
                "weights: those of an edge list must form one row");
  GIBBS_REQUIRE(weights().empty() || weights().extent().width == std::ssize(edges()),
                "weights: ", weights().extent().width, " of them for ", edges().size(), " edges");
  for (size_t index = 0; index < edges().size(); ++index) {
    const auto [first, second] = edges()[index];
    GIBBS_REQUIRE(std::min(first, second) >= 0 && std::max(first, second) < extent().width,
                  "edges: edge ", index, " joins ", first, " and ", second,
                  ", but the nodes are 0 to ", extent().width - 1);
    GIBBS_REQUIRE(first != second, "edges: edge ", index, " joins node ", first, " to itself");
  }
  return absl::OkStatus();
}

// Fills in absent weights, and zeroes those of edges that leave the grid.
void Model::CompleteWeights() {
  const std::span<const Offset> offsets = Offsets(topology());
  const bool absent = weights().empty();
  if (absent) {
    terms_.weights = Costs(offsets.empty() ? Image({static_cast<int>(edges().size()), 1}, 1)
                                           : Image(extent(), static_cast<int>(offsets.size())));
  }
  terms_.weights.Visit([&](auto& planes) {
    ForEachRow(planes.extent(), planes.channels(), [&](int row) {
      for (int channel = 0; channel < planes.channels(); ++channel) {
        auto* values = planes.Row(row, channel);
        if (absent) std::fill_n(values, planes.width(), 1);
        if (offsets.empty()) continue;
        const NeighborSpan span = Neighbors(extent(), row, offsets[channel]);
        std::fill(values, values + span.begin, 0);
        std::fill(values + span.end, values + planes.width(), 0);
      }
    });
  });
}

absl::Status Model::CheckValues() const {
  if (const auto at = profile_.unary.invalid) {
    return Invalid("unary: a cost of ", NodeName(at->row, at->x), " is NaN or too large", kAllowed);
  }
  if (const auto at = profile_.weights.invalid) {
    return Invalid(
        "weights: a weight of ",
        topology() == Topology::kEdgeList ? absl::StrCat("edge ", at->x) : NodeName(at->row, at->x),
        " is not a number within +-1e100");
  }
  for (const double cost : label_costs())
    GIBBS_REQUIRE(cost >= 0 && cost <= kMaxCost, "label_costs: ", cost, " is not from 0 to 1e100");
  if (const auto at = profile_.unary.infeasible) {
    return Invalid("unary: the problem is infeasible: every label of ", NodeName(at->row, at->x),
                   " has infinite cost");
  }
  return absl::OkStatus();
}

// Finds how the matrices are shared between the edges, and checks and measures each.
absl::Status Model::IndexTables() {
  const std::vector<double>& entries = terms_.tables.empty() ? pairwise().values() : terms_.tables;
  const size_t size = size_t{1} * labels() * labels();
  const size_t directions = weights().channels();
  const size_t slots = directions * weights().extent().pixels();
  if (entries.size() == slots * size) {
    pixel_step_ = static_cast<int>(directions);
    direction_step_ = 1;
  } else if (entries.size() == directions * size) {
    direction_step_ = 1;
  } else {
    GIBBS_REQUIRE(entries.size() == size, "pairwise: its ", entries.size(), " numbers are not ",
                  labels(), " x ", labels(), " for each direction or each edge");
  }
  ranges_.resize(entries.size() / size);
  for (size_t index = 0; index < ranges_.size(); ++index) {
    ThrowIfCancelled();
    const std::span<const double> table = std::span(entries).subspan(index * size, size);
    TableRange range{.least = kForbidden, .greatest = -kForbidden};
    for (size_t at = 0; at < size; ++at) {
      const double entry = table[at];
      range.has_forbidden |= entry == kForbidden;
      if (entry == kForbidden) continue;
      GIBBS_REQUIRE(
          std::abs(entry) <= kMaxCost, "pairwise: entry (", at / labels(), ", ", at % labels(), ")",
          ranges_.size() > 1 ? absl::StrCat(" of matrix ", index) : "", " is ", entry, kAllowed);
      range.least = std::min(range.least, entry);
      range.greatest = std::max(range.greatest, entry);
      profile_.edges.integers &= IsWhole(entry);
    }
    if (range.least == kForbidden) range.least = range.greatest = 0;
    // Entries that differ only by the rounding of the formula behind them make no step.
    constexpr double kRounding = 1e-9;
    double next = kForbidden;
    for (const double entry : table) {
      if (entry - range.least > kRounding * std::abs(range.least)) next = std::min(next, entry);
    }
    range.step = next < kForbidden ? next - range.least : 0;
    ranges_[index] = range;
  }
  return absl::OkStatus();
}

absl::Status Model::SummarizeEdges() {
  EdgeSummary& edges = profile_.edges;
  const CostSummary& weights = profile_.weights;
  edges.integers &= weights.integers;
  if (uniform()) {
    const LabelMatrix& matrix = pairwise();
    edges = {.integers = edges.integers,
             .has_forbidden = matrix.has_forbidden(),
             .submodular = labels() == 2 && matrix.CheckSwap().ok(),
             .least_total = weights.total * matrix.minimum(),
             .least_magnitude = weights.total * std::abs(matrix.minimum()),
             .range_total = weights.total * matrix.cap(),
             .greatest_range = weights.greatest * matrix.cap(),
             .typical_range = weights.Typical() * matrix.cap(),
             .typical_step =
                 weights.Typical() * (ranges_[0].step > 0 ? ranges_[0].step : matrix.least_step())};
    return absl::OkStatus();
  }
  edges.submodular = labels() == 2;
  const double* entries = (terms_.tables.empty() ? pairwise().values() : terms_.tables).data();
  CostSummary ranges;
  CostSummary steps;
  bool rewards_infinity = false;
  ForEachEdge(*this, [&](Edge /*ends*/, const EdgeTable& table) {
    const TableRange& range = ranges_[(table.entries - entries) / (ptrdiff_t{labels()} * labels())];
    const double span = std::abs(table.weight) * (range.greatest - range.least);
    rewards_infinity |= range.has_forbidden && table.weight < 0;
    edges.has_forbidden |= range.has_forbidden;
    edges.submodular =
        edges.submodular && !ExceedsRounding(table(0, 0) + table(1, 1), table(0, 1) + table(1, 0));
    edges.least_total += table.weight * table.cheapest;
    edges.least_magnitude += std::abs(table.weight * table.cheapest);
    edges.range_total += span;
    edges.greatest_range = std::max(edges.greatest_range, span);
    ranges.CountExponent(span);
    steps.CountExponent(std::abs(table.weight) * range.step);
  });
  edges.typical_range = ranges.Typical();
  edges.typical_step = steps.Typical();
  GIBBS_REQUIRE(!rewards_infinity, "weights: a negative weight meets an infinite cost of pairwise");
  return absl::OkStatus();
}

double Model::UsedLabelCosts(const Labeling& labeling) const {
  if (label_costs().empty()) return 0;
  std::vector<double> paid(labels());
  for (int row = 0; row < labeling.rows(); ++row) {
    for (const Label label : std::span(labeling.Row(row), labeling.width()))
      paid[label] = label_costs()[label];
  }
  return std::accumulate(paid.begin(), paid.end(), 0.0);
}

Measurement Model::Evaluate(const Labeling& labeling) const {
  const std::span<const Offset> offsets = Offsets(topology());
  const double* entries = (terms_.tables.empty() ? pairwise().values() : terms_.tables).data();
  const size_t count = labels();
  const size_t pixel_step = pixel_step_ * count * count;
  const EnergySum sum = SumOverRows(extent(), 4, EnergySum{}, [&](int row, EnergySum& energy) {
    const Label* own = labeling.Row(row);
    energy.data += unary().Visit([&](const auto& costs) {
      return SumTerms(0, costs.width(), [&](int x) { return costs.Row(row, own[x])[x]; });
    });
    energy.prior += weights().Visit([&](const auto& planes) {
      double prior = SumTerms(0, static_cast<int>(edges().size()), [&](int index) {
        const Edge edge = edges()[index];
        return EdgeCost(planes.Row(0)[index],
                        entries[index * pixel_step + own[edge.first] * count + own[edge.second]]);
      });
      for (int channel = 0; channel < std::ssize(offsets); ++channel) {
        const NeighborSpan span = Neighbors(extent(), row, offsets[channel]);
        const Label* other = labeling.Row(span.row) + offsets[channel].dx;
        const auto* weight = planes.Row(row, channel);
        const double* table =
            entries + row * pixel_step * extent().width + count * count * channel * direction_step_;
        prior += SumTerms(span.begin, span.end, [&](int x) {
          return EdgeCost(weight[x], table[x * pixel_step + own[x] * count + other[x]]);
        });
      }
      return prior;
    });
  });
  return {sum.data, sum.prior + UsedLabelCosts(labeling), std::nullopt, profile_.constant};
}

std::string Model::NodeName(int row, int x) const {
  return topology() == Topology::kEdgeList ? absl::StrCat("node ", x) : PixelName(extent(), row, x);
}

}  // namespace gibbs::mrf
