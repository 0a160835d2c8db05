// Maximum flow on an edge list, by two search trees that are kept between augmentations (Boykov and
// Kolmogorov 2004). Blocks of consecutive nodes are first solved on their own, in parallel; their
// trees then grow across the blocks' borders (Liu and Sun 2010).
#include <limits>

#include "engine/core/cancellation.h"
#include "engine/mrf/adjacency.h"
#include "engine/mrf/flow_network.h"

namespace gibbs::mrf {
namespace {

using Link = Adjacency::Link;

enum Tree : uint8_t { kSource, kSink, kFree };

// Values of `parent.neighbor` and `next_active` that are no node.
constexpr int kRoot = -1;
constexpr int kOrphan = -2;
constexpr int kIdle = -1;

struct Node {
  Link parent;
  int64_t stamp;    // The augmentation at which `depth` was known to be right.
  int depth;        // In its tree.
  int next_active;  // The last in the queue points at itself.
  Tree tree;
  bool on_border;  // Of its block.
};

struct Graph {
  Adjacency adjacency;
  Buffer<int64_t> excess;
  std::array<Buffer<int64_t>, 2> residuals;
  Buffer<Node> nodes;
};

// Augments until no path is left among the nodes [begin, end).
class TreeSearch {
 public:
  TreeSearch(Graph& graph, int begin, int end, int64_t clock)
      : adjacency_(graph.adjacency),
        excess_(graph.excess.data()),
        residuals_{graph.residuals[0].data(), graph.residuals[1].data()},
        nodes_(graph.nodes.data()),
        begin_(begin),
        end_(end),
        clock_(clock) {}

  // Sends what can pass over single edges, and makes a root of every node that is left unbalanced.
  void Plant() {
    for (int node = begin_; node < end_; ++node) {
      bool on_border = false;
      int64_t left = excess_[node];
      for (const Link link : adjacency_.Of(node)) {
        if (!Holds(link.neighbor)) {
          on_border = true;
        } else if (left > 0 && excess_[link.neighbor] < 0) {
          const int64_t flow = std::min({left, -excess_[link.neighbor], Away(link, kSource)});
          Push(link, kSource, flow);
          left -= flow;
          excess_[link.neighbor] += flow;
        }
      }
      excess_[node] = left;
      nodes_[node] = {{kRoot, 0, 0}, 0, 1, kIdle, kFree, on_border};
    }
    for (int node = begin_; node < end_; ++node) {
      if (excess_[node] == 0) continue;
      nodes_[node].tree = excess_[node] > 0 ? kSource : kSink;
      Activate(node);
    }
  }

  void ActivateBorders() {
    for (int node = begin_; node < end_; ++node) {
      if (nodes_[node].on_border) Activate(node);
    }
  }

  // Returns the clock.
  int64_t Run() {
    while (first_active_ != kIdle) {
      const int node = first_active_;
      while (nodes_[node].tree != kFree && Grow(node)) {
        ThrowIfCancelled();
        // Adopting an orphan may add more.
        for (size_t done = 0; done < orphans_.size();) Adopt(orphans_[done++]);
        orphans_.clear();
      }
      const int next = std::exchange(nodes_[node].next_active, kIdle);
      first_active_ = next == node ? kIdle : next;
    }
    return clock_;
  }

 private:
  bool Holds(int node) const { return node >= begin_ && node < end_; }
  // The capacity of a link that leads away from the root of a tree, and of one that leads to it.
  int64_t& Away(Link link, Tree tree) { return residuals_[link.is_second ^ tree][link.edge]; }
  int64_t& Toward(Link link, Tree tree) { return residuals_[link.is_second ^ tree ^ 1][link.edge]; }
  void Push(Link link, Tree tree, int64_t flow) {
    Away(link, tree) -= flow;
    Toward(link, tree) += flow;
  }

  void Activate(int node) {
    if (nodes_[node].next_active != kIdle) return;
    (first_active_ == kIdle ? first_active_ : nodes_[last_active_].next_active) = node;
    nodes_[node].next_active = last_active_ = node;
  }

  // Takes in free neighbours. Returns true if it met the other tree, and augmented.
  bool Grow(int node) {
    const Node& own = nodes_[node];
    const Tree tree = own.tree;
    for (const Link link : adjacency_.Of(node)) {
      if (!Holds(link.neighbor)) continue;
      Node& other = nodes_[link.neighbor];
      if (other.tree == tree && (other.depth <= own.depth + 1 || other.stamp > own.stamp)) continue;
      if (Away(link, tree) == 0) continue;
      if (other.tree == (tree ^ 1)) {
        Augment(node, link);
        return true;
      }
      if (other.tree == kFree) Activate(link.neighbor);
      other.tree = tree;
      other.parent = {node, link.edge, link.is_second == 0};
      other.stamp = own.stamp;
      other.depth = own.depth + 1;
    }
    return false;
  }

  void Augment(int node, Link bridge) {
    ++clock_;
    int64_t flow = Away(bridge, nodes_[node].tree);
    for (int at : {node, bridge.neighbor}) {
      const Tree tree = nodes_[at].tree;
      for (; nodes_[at].parent.neighbor != kRoot; at = nodes_[at].parent.neighbor)
        flow = std::min(flow, Toward(nodes_[at].parent, tree));
      flow = std::min(flow, std::abs(excess_[at]));
    }
    Push(bridge, nodes_[node].tree, flow);
    for (int at : {node, bridge.neighbor}) {
      const Tree tree = nodes_[at].tree;
      const size_t first = orphans_.size();
      for (Link up = nodes_[at].parent; up.neighbor != kRoot; up = nodes_[at].parent) {
        Push(up, tree, -flow);
        if (Toward(up, tree) == 0) Disown(at);
        at = up.neighbor;
      }
      excess_[at] += tree == kSource ? -flow : flow;
      if (excess_[at] == 0) Disown(at);
      // Those nearest the root first, since the others may then hang on them again.
      std::reverse(orphans_.begin() + static_cast<ptrdiff_t>(first), orphans_.end());
    }
  }

  void Disown(int node) {
    nodes_[node].parent.neighbor = kOrphan;
    orphans_.push_back(node);
  }

  // The depth of a node, or 0 if it hangs on an orphan. Stamps the path, to shorten later walks.
  int DepthOf(int node) {
    int steps = 0;
    int at = node;
    for (; nodes_[at].stamp != clock_; at = nodes_[at].parent.neighbor, ++steps) {
      if (nodes_[at].parent.neighbor == kOrphan) return 0;
      if (nodes_[at].parent.neighbor != kRoot) continue;
      nodes_[at].stamp = clock_;
      nodes_[at].depth = 1;
      break;
    }
    const int depth = nodes_[at].depth + steps;
    for (int below = depth; node != at; node = nodes_[node].parent.neighbor) {
      nodes_[node].stamp = clock_;
      nodes_[node].depth = below--;
    }
    return depth;
  }

  // Hangs an orphan on its shallowest neighbour, or else frees it and disowns its children.
  void Adopt(int node) {
    Node& own = nodes_[node];
    const Tree tree = own.tree;
    const auto is_kin = [&](Link link) {
      return Holds(link.neighbor) && nodes_[link.neighbor].tree == tree;
    };
    int least = std::numeric_limits<int>::max();
    Link parent = own.parent;
    for (const Link link : adjacency_.Of(node)) {
      if (!is_kin(link) || Toward(link, tree) == 0) continue;
      const int depth = DepthOf(link.neighbor);
      if (depth == 0 || depth >= least) continue;
      least = depth;
      parent = link;
    }
    if (parent.neighbor != kOrphan) {
      own.parent = parent;
      own.stamp = clock_;
      own.depth = least + 1;
      return;
    }
    own.tree = kFree;
    for (const Link link : adjacency_.Of(node)) {
      if (!is_kin(link)) continue;
      if (Toward(link, tree) > 0) Activate(link.neighbor);
      if (nodes_[link.neighbor].parent.neighbor == node) Disown(link.neighbor);
    }
  }

  const Adjacency& adjacency_;
  int64_t* excess_;
  std::array<int64_t*, 2> residuals_;
  Node* nodes_;
  int begin_;
  int end_;
  int64_t clock_;
  int first_active_ = kIdle;
  int last_active_ = kIdle;
  std::vector<int> orphans_;
};

class GraphFlow final : public FlowNetwork<int64_t> {
 public:
  GraphFlow(int nodes, const std::vector<Edge>& edges)
      : graph_{Adjacency(nodes, edges),
               Buffer<int64_t>(nodes),
               {Buffer<int64_t>(edges.size()), Buffer<int64_t>(edges.size())},
               Buffer<Node>(nodes)},
        source_side_(DivideRoundingUp(nodes, 64)) {}

  int64_t* Excess(int /*row*/) override { return graph_.excess.data(); }
  int64_t* Forward(int /*row*/, int /*direction*/) override { return graph_.residuals[0].data(); }
  int64_t* Backward(int /*row*/, int /*direction*/) override { return graph_.residuals[1].data(); }
  const uint64_t* SourceSide(int /*row*/) const override { return source_side_.data(); }

  bool Solve(RowRange /*rows*/) override {
    constexpr int kLeastBlock = 2048;
    constexpr int kMostBlocks = 8;
    const auto nodes = static_cast<int>(graph_.nodes.size());
    const int blocks = std::clamp(nodes / kLeastBlock, 1, kMostBlocks);
    const auto start = [=](int block) { return static_cast<int>(int64_t{nodes} * block / blocks); };
    std::vector<int64_t> clocks(blocks);
    ParallelFor(blocks, [&](int block) {
      TreeSearch search(graph_, start(block), start(block + 1), 0);
      search.Plant();
      clocks[block] = search.Run();
    });
    TreeSearch whole(graph_, 0, nodes, std::ranges::max(clocks));
    whole.ActivateBorders();
    whole.Run();
    std::fill(source_side_.begin(), source_side_.end(), 0);
    for (int node = 0; node < nodes; ++node)
      source_side_[node / 64] |= uint64_t{graph_.nodes[node].tree == kSource} << (node % 64);
    return true;
  }

 private:
  Graph graph_;
  Buffer<uint64_t> source_side_;
};

}  // namespace

std::unique_ptr<FlowNetwork<int64_t>> MakeGraphFlow(int nodes, const std::vector<Edge>& edges) {
  return std::make_unique<GraphFlow>(nodes, edges);
}

double GraphFlowBytes(const ModelSize& size) {
  constexpr double kBytesPerNode = sizeof(Node) + sizeof(int64_t) + 3 * sizeof(int) + 1;
  return Adjacency::Bytes(size) + kBytesPerNode * size.extent.width +
         16.0 * static_cast<double>(size.edges);
}

}  // namespace gibbs::mrf
