// Messages on a list of edges, which any model can be. A node's level is one more than that of its
// highest earlier neighbour, so nodes of one level are independent: threads share them, and their
// edges fill the vectors.
#include <cmath>
#include <numeric>

#include "engine/core/parallel.h"
#include "engine/mrf/adjacency.h"
#include "engine/mrf/message_store.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/mrf/graph_messages.cc"
#include <hwy/foreach_target.h>

#include "engine/mrf/messages-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::mrf::HWY_NAMESPACE {
namespace {

// Fills `tables`, in the order of the edges' numbers.
Adjacency ListEdges(const Model& model, std::vector<EdgeTable>& tables) {
  std::vector<Edge> edges;
  edges.reserve(model.weights().extent().pixels() * model.weights().channels());
  tables.reserve(edges.capacity());
  ForEachEdge(model, [&](Edge ends, const EdgeTable& table) {
    edges.push_back(ends);
    tables.push_back(table);
  });
  return {static_cast<int>(model.extent().pixels()), edges};
}

template <class Rule>
class GraphMessages final : public MessageStore {
  using T = typename Rule::Value;
  using L = Lanes<T>;
  static constexpr bool kProbabilities = std::is_same_v<Rule, SumProductRule>;

 public:
  GraphMessages(const Model& model, const MessageScale& scale, MessageMethod method)
      : model_(model),
        scale_(scale),
        labels_(model.labels()),
        reweighted_(method == MessageMethod::kTreeReweighted),
        adjacency_(ListEdges(model, tables_)),
        matrix_(model.pairwise(), scale),
        unary_(labels_ * model.extent().pixels()),
        messages_(labels_ * tables_.size()),
        beliefs_(kProbabilities ? unary_.size() : 0) {
    std::vector<int> level(model.extent().pixels());
    const int width = model.extent().width;
    for (int node = 0; node < std::ssize(level); ++node) {
      ThrowIfCancelled();
      double least = kForbidden;
      for (int label = 0; label < labels_; ++label)
        least = std::min(least, model.unary().At(node / width, label, node % width));
      for (int label = 0; label < labels_; ++label) {
        unary_[node * labels_ + label] =
            ToLane<T>((model.unary().At(node / width, label, node % width) - least) * scale.scale(),
                      scale.unary_limit);
      }
      for (const Adjacency::Link& link : adjacency_.Of(node)) {
        if (link.neighbor < node) level[node] = std::max(level[node], level[link.neighbor] + 1);
      }
      if (level[node] == std::ssize(levels_)) levels_.emplace_back();
      levels_[level[node]].push_back(node);
    }
    std::copy_n(unary_.begin(), beliefs_.size(), beliefs_.begin());
  }

  void Seed(const Labeling& labeling) override {
    const std::vector<Label> labels = Flatten(labeling);
    for (int node = 0; node < std::ssize(labels); ++node) {
      ThrowIfCancelled();
      for (const Adjacency::Link& link : adjacency_.Of(node)) {
        for (int label = 0; label < labels_ && link.neighbor > node; ++label) {
          Message(link)[label] = EdgeCost(link, label, labels[link.neighbor]);
        }
      }
    }
  }

  double Iterate() override {
    Pass(false);
    return Pass(true);
  }

  void Decode(Labeling& labeling) override {
    std::vector<Label> chosen(labeling.extent().pixels());
    std::vector<T> costs(labels_);
    for (int node = 0; node < std::ssize(chosen); ++node) {
      ThrowIfCancelled();
      std::copy_n(&(kProbabilities ? beliefs_ : unary_)[node * labels_], labels_, costs.begin());
      for (const Adjacency::Link& link : adjacency_.Of(node)) {
        for (int label = 0; label < labels_ && !kProbabilities; ++label) {
          costs[label] += link.neighbor > node ? Message(link)[label]
                                               : EdgeCost(link, label, chosen[link.neighbor]);
        }
      }
      chosen[node] = std::min_element(costs.begin(), costs.end()) - costs.begin();
    }
    Unflatten(chosen, labeling);
  }

  void Probabilities(const Labeling& labeling, Image& confidence, Image& marginals) override {
    if constexpr (kProbabilities) {
      Buffer<float> table(labels_ * L::kCount);
      for (int row = 0; row < labeling.rows(); ++row) {
        for (int start = 0; start < labeling.width(); start += L::kCount) {
          ThrowIfCancelled();
          const T* beliefs = &beliefs_[(ptrdiff_t{row} * labeling.width() + start) * labels_];
          std::array<float, L::kCount> own{};
          for (int lane = 0; lane < std::min<int>(L::kCount, labeling.width() - start); ++lane) {
            own[lane] = labeling.Row(row)[start + lane];
            for (int label = 0; label < labels_; ++label)
              table[label * L::kCount + lane] = *beliefs++;
          }
          const auto keep = [&](int label, Floats probability) HWY_ATTR {
            if (!marginals.empty()) Store(probability, marginals.Row(row, label) + start);
          };
          Store(LabelProbabilities(table.data(), static_cast<int>(labels_), Load(own.data()), keep),
                confidence.Row(row) + start);
        }
      }
    }
  }

 private:
  // Collects edges until they fill a vector, then sends their messages.
  class Batch {
   public:
    Batch(GraphMessages& graph, bool transposed)
        : graph_(graph),
          rule_(graph.matrix_),
          transposed_(transposed),
          tables_(2 * graph.labels_ * L::kCount) {}

    // Returns the minimum that is taken off the message.
    T Add(const Adjacency::Link& link, const T* share) {
      if (!graph_.model_.uniform()) return graph_.SendAlone(link, share, tables_.data());
      T* message = targets_[size_] = graph_.Message(link);
      T least = std::numeric_limits<T>::max();
      for (int label = 0; label < graph_.labels_; ++label) {
        least = std::min(least, tables_[label * L::kCount + size_] = share[label] - message[label]);
      }
      least_[size_] = least;
      weights_[size_] = ToLane<T>(graph_.tables_[link.edge].weight * graph_.scale_.weight_scale,
                                  std::numeric_limits<T>::max());
      if (++size_ == L::kCount) Send();
      return least;
    }

    void Send() {
      if (size_ == 0) return;
      T* out = &tables_[graph_.labels_ * L::kCount];
      rule_.Send(L::Get(weights_.data(), 0), tables_.data(), L::Get(least_.data(), 0), transposed_,
                 out);
      for (int lane = 0; lane < size_; ++lane) {
        for (int label = 0; label < graph_.labels_; ++label)
          targets_[lane][label] = out[label * L::kCount + lane];
      }
      size_ = 0;
    }

   private:
    GraphMessages& graph_;
    Rule rule_;
    bool transposed_;
    Buffer<T> tables_;
    std::array<T*, L::kCount> targets_{};
    std::array<T, L::kCount> weights_{};
    std::array<T, L::kCount> least_{};
    int size_ = 0;
  };

  // It points at whichever end is updated next.
  T* Message(const Adjacency::Link& link) { return &messages_[link.edge * labels_]; }

  T EdgeCost(const Adjacency::Link& link, int own, int other) const {
    const EdgeTable& table = tables_[link.edge];
    const double excess = link.is_second ? table.Excess(other, own) : table.Excess(own, other);
    return ToLane<T>(excess * scale_.scale(), scale_.edge_limit);
  }

  // The message over an edge that has its own costs, whose labels then fill the vectors. Returns
  // the minimum that is taken off it.
  T SendAlone(const Adjacency::Link& link, const T* share, T* HWY_RESTRICT source) {
    T* HWY_RESTRICT message = Message(link);
    const EdgeTable table = tables_[link.edge];
    const ptrdiff_t labels = labels_;
    const double weight = table.weight * scale_.scale();
    const double limit = scale_.edge_limit;
    const ptrdiff_t own_step = link.is_second ? 1 : labels;
    const ptrdiff_t other_step = link.is_second ? labels : 1;
    T least = std::numeric_limits<T>::max();
    for (int own = 0; own < labels; ++own)
      least = std::min(least, source[own] = share[own] - message[own]);
    std::fill_n(message, labels, kProbabilities ? 0 : static_cast<T>(limit));
    for (ptrdiff_t own = 0; own < labels; ++own) {
      const T above = source[own] - least;
      // No edge costs more than the limit, so the cheapest label outdoes such a one.
      if (!kProbabilities && above >= limit) continue;
      const double* entries = table.entries + own * own_step;
      for (ptrdiff_t other = 0; other < labels; ++other) {
        const double edge = weight * (entries[other * other_step] - table.cheapest);
        const T cost = above + static_cast<T>(edge < limit ? edge : limit);
        if constexpr (kProbabilities) {
          message[other] += std::exp(-cost);
        } else {
          message[other] = cost < message[other] ? cost : message[other];
        }
      }
    }
    for (int other = 0; other < labels && kProbabilities; ++other)
      message[other] = -std::log(message[other]);
    return least;
  }

  double Pass(bool backward) {
    constexpr int kNodesPerTask = 256;
    double bound = 0;
    for (size_t turn = 0; turn < levels_.size(); ++turn) {
      const std::span<const int> nodes = levels_[backward ? levels_.size() - 1 - turn : turn];
      std::vector<double> parts(DivideRoundingUp<size_t>(nodes.size(), kNodesPerTask));
      ParallelFor(static_cast<int>(parts.size()), [&](int task) HWY_ATTR {
        std::array<Batch, 2> batches = {Batch(*this, false), Batch(*this, true)};
        std::vector<T> belief(labels_);
        const auto rest = nodes.subspan(size_t{kNodesPerTask} * task);
        for (const int node : rest.first(std::min<size_t>(kNodesPerTask, rest.size()))) {
          parts[task] += Update(node, backward, belief, batches);
        }
        for (Batch& batch : batches) batch.Send();
      });
      bound = std::accumulate(parts.begin(), parts.end(), bound);
    }
    return bound;
  }

  // Returns the node's part of the bound.
  double Update(int node, bool backward, std::vector<T>& belief, std::array<Batch, 2>& batches) {
    ThrowIfCancelled();
    const std::span<const Adjacency::Link> links = adjacency_.Of(node);
    const auto is_ahead = [=](const Adjacency::Link& link) {
      return (link.neighbor < node) == backward;
    };
    std::copy_n(&unary_[node * labels_], labels_, belief.begin());
    for (const Adjacency::Link& link : links) {
      const T* message = Message(link);
      for (int label = 0; label < labels_; ++label) belief[label] += message[label];
    }
    if (kProbabilities) std::copy(belief.begin(), belief.end(), &beliefs_[node * labels_]);
    const auto ahead = std::ranges::count_if(links, is_ahead);
    const auto chains =
        reweighted_ ? std::max({ptrdiff_t{1}, ahead, std::ssize(links) - ahead}) : 1;
    for (T& value : belief) value /= static_cast<T>(chains);
    // Chains that end here keep their share.
    double bound = static_cast<double>(chains - ahead) * std::ranges::min(belief);
    for (const Adjacency::Link& link : links) {
      if (is_ahead(link)) bound += batches[link.is_second ? 1 : 0].Add(link, belief.data());
    }
    return bound;
  }

  const Model& model_;
  MessageScale scale_;
  ptrdiff_t labels_;
  bool reweighted_;
  std::vector<EdgeTable> tables_;
  Adjacency adjacency_;
  ScaledMatrix<T> matrix_;
  Buffer<T> unary_;
  Buffer<T> messages_;
  Buffer<T> beliefs_;  // For sum-product, as of the last pass.
  std::vector<std::vector<int>> levels_;
};

}  // namespace

std::unique_ptr<MessageStore> MakeGraphMessagesForTarget(const Model& model,
                                                         const MessageScale& scale,
                                                         MessageMethod method) {
  if (method == MessageMethod::kSumProduct)
    return std::make_unique<GraphMessages<SumProductRule>>(model, scale, method);
  return std::make_unique<GraphMessages<MinSumRule<double>>>(model, scale, method);
}

}  // namespace gibbs::mrf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::mrf {

HWY_EXPORT(MakeGraphMessagesForTarget);

std::unique_ptr<MessageStore> MakeGraphMessages(const Model& model, const MessageScale& scale,
                                                MessageMethod method) {
  return HWY_DYNAMIC_DISPATCH(MakeGraphMessagesForTarget)(model, scale, method);
}

double GraphMessageBytes(const ModelSize& size) {
  constexpr double kScheduleBytesPerNode = 96;  // At worst each node is a level of its own.
  return Adjacency::Bytes(size) + kScheduleBytesPerNode * size.extent.width +
         static_cast<double>(size.edges) * (sizeof(EdgeTable) + sizeof(Edge)) +
         8.0 * size.labels * static_cast<double>(size.extent.width + size.edges);
}

}  // namespace gibbs::mrf
#endif
