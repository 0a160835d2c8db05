// The baselines over libmaxflow. Each prints its energy and its seconds.
//   gibbs_bench_peer cut U.npy V.npy W.npy     one cut, for a Potts matrix
//   gibbs_bench_peer plain U.npy V.npy W.npy   alpha-expansion, with a new graph for each move
// A fourth file lists edges, as 1 x E x 2. U is then 1 x N x L, and W is 1 x E.
#include <maxflow.h>

#include <iostream>

#include "engine/mrf/topology.h"
#include "tests/bench/arrays.h"

namespace gibbs {
namespace {

using Graph = maxflow::Graph_III;

// Integer costs, with the labels of a node side by side.
class Problem {
 public:
  Problem(const Image& unary, const Image& matrix, const Image& weights, const Image& edges)
      : labels_(unary.channels()) {
    for (int y = 0; y < unary.rows(); ++y) {
      for (int x = 0; x < unary.width(); ++x) {
        for (int label = 0; label < labels_; ++label)
          unary_.push_back(static_cast<int>(unary.Row(y, label)[x]));
        for (int direction = 0; direction < weights.channels() && edges.empty(); ++direction) {
          const Offset offset = mrf::kImageOffsets[direction];
          const mrf::NeighborSpan span = mrf::Neighbors(unary.extent(), y, offset);
          const auto weight = static_cast<int>(weights.Row(y, direction)[x]);
          if (x < span.begin || x >= span.end || weight == 0) continue;
          links_.push_back(
              {y * unary.width() + x, span.row * unary.width() + x + offset.dx, weight});
        }
      }
    }
    for (int edge = 0; edge < edges.width(); ++edge) {
      links_.push_back({static_cast<int>(edges.Row(0, 0)[edge]),
                        static_cast<int>(edges.Row(0, 1)[edge]),
                        static_cast<int>(weights.Row(0)[edge])});
    }
    for (int a = 0; a < labels_; ++a)
      matrix_.insert(matrix_.end(), matrix.Row(a), matrix.Row(a) + labels_);
  }

  int64_t Cut() const {
    Graph graph(nodes(), static_cast<int>(links_.size()));
    graph.add_node(nodes());
    for (int node = 0; node < nodes(); ++node) graph.add_tweights(node, D(node, 1), D(node, 0));
    for (const auto [p, q, weight] : links_)
      graph.add_edge(p, q, weight * V(0, 1), weight * V(1, 0));
    return graph.maxflow();
  }

  // From all zeros, in rising order, until a cycle gains nothing.
  int64_t Expand() const {
    std::vector<int> labels(nodes());
    for (int64_t energy = Energy(labels);;) {
      for (int alpha = 0; alpha < labels_; ++alpha) Move(alpha, labels);
      const int64_t before = std::exchange(energy, Energy(labels));
      if (energy >= before) return before;
    }
  }

 private:
  struct Link {
    int first;
    int second;
    int weight;
  };

  int nodes() const { return static_cast<int>(unary_.size()) / labels_; }
  int D(int node, int label) const { return unary_[static_cast<size_t>(node) * labels_ + label]; }
  int V(int a, int b) const { return matrix_[a * labels_ + b]; }

  int64_t Energy(const std::vector<int>& labels) const {
    int64_t energy = 0;
    for (int node = 0; node < nodes(); ++node) energy += D(node, labels[node]);
    for (const auto [p, q, weight] : links_) energy += int64_t{weight} * V(labels[p], labels[q]);
    return energy;
  }

  // The sink side takes alpha.
  void Move(int alpha, std::vector<int>& labels) const {
    Graph graph(nodes(), static_cast<int>(links_.size()));
    graph.add_node(nodes());
    for (int node = 0; node < nodes(); ++node)
      graph.add_tweights(node, D(node, alpha), D(node, labels[node]));
    for (const auto [p, q, weight] : links_) {
      const int second_moves = weight * V(labels[p], alpha);
      const int first_moves = weight * V(alpha, labels[q]);
      const int neither = std::min(weight * V(labels[p], labels[q]), first_moves + second_moves);
      // Split so that equal labels give two equal arcs and no terminal capacity.
      const int to_first = std::min(neither, second_moves);
      graph.add_tweights(p, 0, to_first);
      graph.add_tweights(q, 0, neither - to_first);
      const int forward = second_moves - to_first;
      const int backward = first_moves - (neither - to_first);
      if (forward + backward > 0) graph.add_edge(p, q, forward, backward);
    }
    graph.maxflow();
    for (int node = 0; node < nodes(); ++node) {
      if (graph.what_segment(node) == Graph::SINK) labels[node] = alpha;
    }
  }

  int labels_;
  std::vector<int> unary_;
  std::vector<int> matrix_;
  std::vector<Link> links_;
};

}  // namespace
}  // namespace gibbs

int main(int argc, char** argv) {
  if (argc != 5 && argc != 6) return 2;
  const gibbs::Problem problem(gibbs::LoadPlanes(argv[2]), gibbs::LoadPlanes(argv[3]),
                               gibbs::LoadPlanes(argv[4]),
                               argc == 6 ? gibbs::LoadPlanes(argv[5]) : gibbs::Image());
  int64_t energy = 0;
  const double seconds = gibbs::Seconds(
      [&] { energy = std::string(argv[1]) == "cut" ? problem.Cut() : problem.Expand(); });
  std::cout << energy << " " << seconds << "\n";
}
