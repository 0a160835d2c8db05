#pragma once

#include <memory>

#include "engine/mrf/message_scale.h"

namespace gibbs::mrf {

enum class MessageMethod {
  kTreeReweighted,  // Min-sum; a node's belief is shared between the chains through it.
  kMinSum,
  kSumProduct,
};

// One message an edge, updated node by node in raster order and back.
class MessageStore {
 public:
  virtual ~MessageStore() = default;

  // Sets the messages to those that nodes fixed to these labels would send.
  virtual void Seed(const Labeling& labeling) = 0;
  // A forward and a backward pass. For kTreeReweighted, returns a bound on the scaled energy.
  virtual double Iterate() = 0;
  // Min-sum: labels the nodes in order, each given the labels before it and the messages from the
  // nodes after it. Sum-product: the most probable label of each node.
  virtual void Decode(Labeling& labeling) = 0;
  // Sum-product: the probability of each node's label, and unless `marginals` is empty, of all.
  virtual void Probabilities(const Labeling& labeling, Image& confidence, Image& marginals) = 0;
};

std::unique_ptr<MessageStore> MakeGridMessages(const Model& model, const MessageScale& scale,
                                               MessageMethod method);
std::unique_ptr<MessageStore> MakeGraphMessages(const Model& model, const MessageScale& scale,
                                                MessageMethod method);

// Upper bounds on their memory.
double GraphMessageBytes(const ModelSize& size);
double GridMessageBytes(const ModelSize& size);

}  // namespace gibbs::mrf
