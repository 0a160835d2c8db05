#pragma once

#include <optional>
#include <utility>

#include "engine/mrf/model.h"

namespace gibbs::mrf {

// The labeling of least energy that a solve has seen, and its best lower bound. Solvers that run
// one after another share one, so each starts where the last one ended.
class BestLabeling {
 public:
  explicit BestLabeling(const Model& model) : model_(model) {}

  // Copies `candidate` if it is the first or the best. Returns its energy.
  Measurement Offer(const Labeling& candidate) {
    const Measurement energy = model_.Evaluate(candidate);
    if (empty() || energy.energy() < energy_.energy()) {
      energy_ = energy;
      Forget();
      labeling_ = candidate.Clone();
    }
    return energy;
  }

  void Forget() { labeling_ = {}; }
  void OfferBound(double bound) { bound_ = std::max(bound, bound_.value_or(bound)); }

  bool empty() const { return labeling_.empty(); }
  const Labeling& labeling() const { return labeling_; }
  Labeling Take() && { return std::move(labeling_); }

  Measurement measurement() const {
    Measurement result = energy_;
    if (bound_) result.lower_bound = std::min(*bound_, energy_.energy());
    return result;
  }

 private:
  const Model& model_;
  Labeling labeling_;
  Measurement energy_;
  std::optional<double> bound_;
};

}  // namespace gibbs::mrf
