#pragma once

#include <memory>

#include "engine/mrf/best_labeling.h"
#include "engine/mrf/message_store.h"

namespace gibbs::mrf {

// Sequential message passing: TRW-S (Kolmogorov 2006) or belief propagation.
//
// A node p sends its neighbour q the message m(b) = min over a of g belief(a) - m_qp(a) + w V(a,
// b). In TRW-S, g is one over the number of chains through p. A pass then rewrites the energy as
// the sum of the minima taken off the messages plus terms that are never negative, so that sum is a
// lower bound. In belief propagation g is 1, and sum-product puts a soft minimum in place of the
// minimum.
class MessagePassing final : public Solver {
 public:
  // Starts from `best`, or if that is empty from no messages and each node's cheapest label.
  // `temperature` applies to sum-product: probabilities are proportional to exp(-E / temperature).
  MessagePassing(const Model& model, MessageMethod method, BestLabeling& best,
                 double temperature = 1);

  static double Bytes(const ModelSize& size);

  int Step(int most) override;
  bool MayAbandonSteps() const override { return true; }
  Measurement Measure() override;
  Measurement MeasureStart() override { return best_.measurement(); }
  Image Preview() const override { return LabelThumbnail(best_.labeling()); }

  // Sum-product: the probability of each node's label, and unless `marginals` is empty, of all.
  void Probabilities(const Labeling& labeling, Image& confidence, Image& marginals) {
    messages_->Probabilities(labeling, confidence, marginals);
  }

 private:
  const Model& model_;
  MessageMethod method_;
  BestLabeling& best_;
  MessageScale scale_;
  std::unique_ptr<MessageStore> messages_;
  Labeling decoded_;
  bool iterated_ = false;
};

}  // namespace gibbs::mrf
