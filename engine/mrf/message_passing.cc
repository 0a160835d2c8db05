#include "engine/mrf/message_passing.h"

#include "engine/mrf/adjacency.h"
#include "engine/mrf/scaled_matrix.h"
#include "engine/mrf/site_sweeper.h"

namespace gibbs::mrf {

MessagePassing::MessagePassing(const Model& model, MessageMethod method, BestLabeling& best,
                               double temperature)
    : model_(model),
      method_(method),
      best_(best),
      scale_(method == MessageMethod::kSumProduct ? ProbabilityScale(model, temperature)
                                                  : ChooseMessageScale(model)),
      messages_((UsesGridMessages(model.topology(), model.uniform())
                     ? MakeGridMessages
                     : MakeGraphMessages)(model, scale_, method)),
      decoded_(model.extent(), 1) {
  if (method == MessageMethod::kTreeReweighted) best.OfferBound(UnscaleBound(model, scale_, 0));
  if (best.empty()) {
    best.Offer(CheapestLabels(model.unary()));
  } else {
    messages_->Seed(best.labeling());
  }
}

double MessagePassing::Bytes(const ModelSize& size) {
  const double messages = std::max(
      UsesGridMessages(size.topology, true) ? GridMessageBytes(size) : 0,
      UsesGridMessages(size.topology, !size.general) ? 0 : GraphMessageBytes(AsEdgeList(size)));
  return messages + ScaledMatrix<double>::Bytes(size.labels) + Labeling::Bytes(size.extent, 1);
}

int MessagePassing::Step(int /*most*/) {
  const double bound = messages_->Iterate();
  iterated_ = true;
  if (method_ == MessageMethod::kTreeReweighted) {
    best_.OfferBound(UnscaleBound(model_, scale_, bound));
  }
  return 1;
}

Measurement MessagePassing::Measure() {
  if (!iterated_) return best_.measurement();
  messages_->Decode(decoded_);
  // Sum-product answers another question than the least energy, so its latest answer stands.
  if (method_ == MessageMethod::kSumProduct) best_.Forget();
  best_.Offer(decoded_);
  return best_.measurement();
}

}  // namespace gibbs::mrf
