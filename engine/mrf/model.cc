#include "engine/mrf/model.h"

#include <algorithm>
#include <cmath>

#include "engine/core/parallel.h"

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

double EdgeCost(double weight, double entry) { return weight > 0 ? weight * entry : 0; }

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
double TypicalResolution(const CostProfile& profile, const LabelMatrix& pairwise) {
  const double unary = profile.unary.Typical();
  const double edge = profile.weights.Typical() * pairwise.least_step();
  const double typical = unary > 0 && edge > 0 ? std::min(unary, edge) : std::max(unary, edge);
  return typical > 0 ? typical / 1024 : 1;
}

}  // namespace

absl::StatusOr<Model> Model::Create(ModelTerms terms) {
  Model model(std::move(terms));
  GIBBS_RETURN_IF_ERROR(model.CheckShapes());
  model.CompleteWeights();

  CostProfile& profile = model.profile_;
  const LabelMatrix& pairwise = model.pairwise();
  profile.unary = SummarizeUnary(model.unary());
  profile.weights = SummarizeWeights(model.weights());
  GIBBS_RETURN_IF_ERROR(model.CheckValues());
  profile.integer_matrix =
      std::ranges::all_of(pairwise.values(), [](double v) { return v == std::floor(v); });
  profile.resolution = model.terms_.resolution.value_or(
      profile.integers() ? 1 : TypicalResolution(profile, pairwise));
  profile.hard_cost = 0x1p40 * std::max(profile.resolution, TypicalResolution(profile, pairwise));
  profile.resolution_given = model.terms_.resolution.has_value();
  profile.constant = profile.unary.total + profile.weights.total * pairwise.minimum();
  profile.degree = MaxDegree(model.terms_);
  return model;
}

double Model::Bytes(const ModelSize& size) {
  const int channels = size.labels + static_cast<int>(Offsets(size.topology).size());
  const double tables = size.narrow ? Planes<float>::Bytes(size.extent, channels)
                                    : Planes<double>::Bytes(size.extent, channels);
  const double matrix = 8.0 * size.labels * size.labels;
  return tables + matrix + static_cast<double>(size.edges) * (sizeof(Edge) + sizeof(double));
}

absl::Status Model::CheckShapes() const {
  GIBBS_REQUIRE(extent().pixels() > 0, "unary: there are no nodes");
  GIBBS_REQUIRE(labels() >= 1 && labels() <= kMaxLabels, "unary: ", labels(),
                " labels; the limit is ", kMaxLabels);
  GIBBS_REQUIRE(pairwise().labels() == labels(), "pairwise: it has ", pairwise().labels(),
                " labels but unary has ", labels());
  GIBBS_REQUIRE(topology() == Topology::kVolume6 || extent().depth == 1,
                "unary: a volume needs 6 neighbours");
  if (topology() != Topology::kEdgeList) {
    GIBBS_REQUIRE(weights().empty() || (weights().extent() == extent() &&
                                        weights().channels() == std::ssize(Offsets(topology()))),
                  "weights: they do not match the grid of unary");
    return absl::OkStatus();
  }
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
  constexpr absl::string_view kAllowed = "; a cost is +inf or a number within +-1e100";
  if (const auto at = profile_.unary.invalid) {
    return Invalid("unary: a cost of ", NodeName(at->row, at->x), " is NaN or too large", kAllowed);
  }
  if (const auto at = profile_.weights.invalid) {
    return Invalid(
        "weights: a weight of ",
        topology() == Topology::kEdgeList ? absl::StrCat("edge ", at->x) : NodeName(at->row, at->x),
        " is not a number from 0 to 1e100");
  }
  for (int a = 0; a < labels(); ++a) {
    for (int b = 0; b < labels(); ++b) {
      GIBBS_REQUIRE(std::abs(pairwise()(a, b)) <= kMaxCost || pairwise()(a, b) == kForbidden,
                    "pairwise: entry (", a, ", ", b, ") is ", pairwise()(a, b), kAllowed);
    }
  }
  if (const auto at = profile_.unary.infeasible) {
    return Invalid("unary: the problem is infeasible: every label of ", NodeName(at->row, at->x),
                   " has infinite cost");
  }
  return absl::OkStatus();
}

Measurement Model::Evaluate(const Labeling& labeling) const {
  const std::span<const Offset> offsets = Offsets(topology());
  const LabelMatrix& matrix = pairwise();
  const EnergySum sum = SumOverRows(extent(), 4, EnergySum{}, [&](int row, EnergySum& energy) {
    const Label* own = labeling.Row(row);
    energy.data += unary().Visit([&](const auto& costs) {
      return SumTerms(0, costs.width(), [&](int x) { return costs.Row(row, own[x])[x]; });
    });
    energy.prior += weights().Visit([&](const auto& planes) {
      double prior = SumTerms(0, static_cast<int>(edges().size()), [&](int index) {
        const Edge edge = edges()[index];
        return EdgeCost(planes.Row(0)[index], matrix(own[edge.first], own[edge.second]));
      });
      for (int channel = 0; channel < std::ssize(offsets); ++channel) {
        const NeighborSpan span = Neighbors(extent(), row, offsets[channel]);
        const Label* other = labeling.Row(span.row) + offsets[channel].dx;
        const auto* weight = planes.Row(row, channel);
        prior += SumTerms(span.begin, span.end,
                          [&](int x) { return EdgeCost(weight[x], matrix(own[x], other[x])); });
      }
      return prior;
    });
  });
  return {sum.data, sum.prior, std::nullopt, profile_.constant};
}

std::string Model::NodeName(int row, int x) const {
  return topology() == Topology::kEdgeList ? absl::StrCat("node ", x) : PixelName(extent(), row, x);
}

}  // namespace gibbs::mrf
