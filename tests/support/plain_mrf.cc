#include "tests/support/plain_mrf.h"

#include <gtest/gtest.h>

#include <map>

namespace gibbs {
namespace {

std::vector<std::array<int, 3>> Steps(Topology topology) {
  if (topology == Topology::kGrid4) return {{1, 0, 0}, {0, 1, 0}};
  if (topology == Topology::kGrid8) return {{1, 0, 0}, {0, 1, 0}, {1, 1, 0}, {-1, 1, 0}};
  if (topology == Topology::kEdgeList) return {};
  std::vector<std::array<int, 3>> steps = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  if (topology != Topology::kVolume6)
    steps.insert(steps.end(),
                 {{1, 1, 0}, {-1, 1, 0}, {1, 0, 1}, {-1, 0, 1}, {0, 1, 1}, {0, -1, 1}});
  if (topology == Topology::kVolume26)
    steps.insert(steps.end(), {{1, 1, 1}, {-1, 1, 1}, {1, -1, 1}, {-1, -1, 1}});
  return steps;
}

}  // namespace

PlainMrf::PlainMrf(Extent size, Topology kind, LabelMatrix pairwise, Dice& dice,
                   const std::function<double()>& cost, const std::function<double()>& weight)
    : extent(kind == Topology::kEdgeList ? Extent{static_cast<int>(size.pixels()), 1} : size),
      topology(kind),
      matrix(std::move(pairwise)),
      unary(nodes(), std::vector<double>(matrix.labels())) {
  const auto steps = Steps(topology);
  for (int node = 0; node < nodes(); ++node) {
    std::ranges::generate(unary[node], cost);
    for (int direction = 0; direction < std::ssize(steps); ++direction) {
      const int x = node % extent.width + steps[direction][0];
      const int y = node / extent.width % extent.height + steps[direction][1];
      const int z = node / extent.width / extent.height + steps[direction][2];
      if (x < 0 || y < 0 || x >= extent.width || y >= extent.height || z >= extent.depth) continue;
      links.push_back({node, (z * extent.height + y) * extent.width + x, direction, weight()});
    }
    for (int count = 0; count < 2 && steps.empty() && nodes() > 1; ++count) {
      links.push_back({node, (node + dice.Between(1, nodes() - 1)) % nodes(), 0, weight()});
    }
  }
}

double PlainMrf::Energy(const Labels& labels) const {
  double energy = 0;
  for (int node = 0; node < nodes(); ++node) energy += unary[node][labels[node]];
  for (const Link& link : links) {
    const LabelMatrix& table = link.table.labels() > 0 ? link.table : matrix;
    energy += link.weight == 0 ? 0 : link.weight * table(labels[link.first], labels[link.second]);
  }
  for (int label = 0; label < std::ssize(label_costs); ++label)
    energy += std::ranges::count(labels, label) > 0 ? label_costs[label] : 0;
  return energy;
}

void PlainMrf::Enumerate(const std::function<void(const Labels&, double)>& visit) const {
  Labels labels(nodes());
  for (int node = 0; node < nodes();) {
    visit(labels, Energy(labels));
    for (node = 0; node < nodes() && ++labels[node] == matrix.labels(); ++node) labels[node] = 0;
  }
}

double PlainMrf::Minimum() const {
  double least = kForbidden;
  Enumerate([&](const Labels& /*labels*/, double energy) { least = std::min(least, energy); });
  return least;
}

absl::StatusOr<Model> PlainMrf::ToModel() const {
  ModelTerms terms{.pairwise = matrix, .topology = topology, .label_costs = label_costs};
  terms.unary = Costs(Fill<double>(extent, matrix.labels(), [&](int row, int x, int label) {
    return unary[row * extent.width + x][label];
  }));
  const bool graph = topology == Topology::kEdgeList;
  Planes<double> weights = graph ? Planes<double>({static_cast<int>(links.size()), 1}, 1)
                                 : Planes<double>(extent, static_cast<int>(Steps(topology).size()));
  for (const Link& link : links) {
    (graph ? weights.Row(0)[terms.edges.size()]
           : weights.Row(link.first / extent.width, link.direction)[link.first % extent.width]) =
        link.weight;
    const std::vector<double>& table = link.table.values();
    const size_t slot =
        graph ? terms.edges.size() : link.first * weights.channels() + link.direction;
    terms.tables.resize(weights.extent().pixels() * weights.channels() * table.size());
    std::ranges::copy(table, terms.tables.data() + slot * table.size());
    if (graph) terms.edges.push_back({link.first, link.second});
  }
  terms.weights = Costs(std::move(weights));
  return Model::Create(std::move(terms));
}

Labeling PlainMrf::ToLabeling(const Labels& labels) const {
  if (labels.empty()) return {};
  return Fill<Label>(
      extent, 1, [&](int row, int x, int /*channel*/) { return labels[row * extent.width + x]; });
}

absl::StatusOr<PlainMrf::Solution> PlainMrf::Solve(const MrfOptions& options,
                                                   const Labels& initial) const {
  GIBBS_ASSIGN_OR_RETURN(const Model model, ToModel());
  RunControl control;
  Solution solution;
  GIBBS_ASSIGN_OR_RETURN(solution.result, SolveMrf(model, options, ToLabeling(initial), control));
  for (int node = 0; node < nodes(); ++node)
    solution.labels.push_back(
        solution.result.labeling.Row(node / extent.width)[node % extent.width]);
  return solution;
}

void ExpectDescendingStages(const std::function<void(RunControl&)>& run) {
  std::map<int, std::vector<Progress>> stages;
  double done = 0;
  RunControl control(
      {.observer = [&](const Progress& progress, absl::FunctionRef<Image()> preview) {
        stages[progress.stage_index].push_back(progress);
        EXPECT_GE(progress.job_fraction, done);
        done = progress.job_fraction;
        EXPECT_FALSE(preview().empty());
      }});
  run(control);
  EXPECT_FALSE(stages.empty());
  EXPECT_EQ(done, 1);
  for (const auto& [index, reports] : stages) {
    EXPECT_EQ(reports.front().fraction, 0) << index;
    EXPECT_EQ(reports.back().fraction, 1) << index;
    EXPECT_LE(reports.back().measurement.energy(), reports.front().measurement.energy()) << index;
  }
}

LabelMatrix MakeMatrix(int labels, const std::function<double(int, int)>& entry) {
  std::vector<double> values(static_cast<size_t>(labels) * labels);
  for (int at = 0; at < labels * labels; ++at) values[at] = entry(at / labels, at % labels);
  return {labels, std::move(values)};
}

}  // namespace gibbs
