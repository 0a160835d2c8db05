#include "engine/mrf/message_passing.h"

namespace gibbs {

MessagePassing::MessagePassing(const Model& model, MessageMethod method, BestLabeling& best,
                               double temperature)
    : model_(model),
      method_(method),
      best_(best),
      scale_(method == MessageMethod::kSumProduct ? ProbabilityScale(model, temperature)
                                                  : ChooseMessageScale(model)),
      messages_(MakeGridMessages(model, scale_, method)),
      decoded_(model.extent(), 1) {
  if (method == MessageMethod::kTreeReweighted) best.OfferBound(UnscaleBound(model, scale_, 0));
}

double MessagePassing::Bytes(const ModelSize& size) {
  return GridMessageBytes(size) + Labeling::Bytes(size.extent, 1);
}

int MessagePassing::Step(int /*most*/) {
  const double bound = messages_->Iterate();
  if (method_ == MessageMethod::kTreeReweighted) {
    best_.OfferBound(UnscaleBound(model_, scale_, bound));
  }
  return 1;
}

Measurement MessagePassing::Measure() {
  messages_->Decode(decoded_);
  best_.Offer(decoded_);
  return best_.measurement();
}

}  // namespace gibbs
