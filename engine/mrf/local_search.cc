#include "engine/mrf/local_search.h"

#include <cmath>

#include "engine/mrf/adjacency.h"

namespace gibbs::mrf {

double CoolingSchedule::Temperature(int sweep) const {
  if (sweep >= sweeps) return 0;
  if (sweep == 0) return start;
  const double elapsed = sweep / (sweeps - 1.0);
  if (cooling == Cooling::kLinear) return std::lerp(start, end, elapsed);
  if (cooling == Cooling::kGeometric) return start * std::pow(end / start, elapsed);
  return 1 / std::lerp(1 / start, 1 / end, std::log(sweep + 1.0) / std::log(sweeps));
}

LocalSearch::LocalSearch(const Model& model, CoolingSchedule schedule, double change_rate,
                         uint64_t seed, BestLabeling& best)
    : schedule_(schedule),
      changes_at_rest_(change_rate * static_cast<double>(model.extent().pixels())),
      random_(seed),
      best_(best),
      sweeper_(MakeSiteSweeper(model)),
      labeling_(best.labeling().Clone()) {}

double LocalSearch::Bytes(const ModelSize& size) {
  const double coloring = size.topology == Topology::kEdgeList ? 48.0 * size.extent.width : 0;
  return Labeling::Bytes(size.extent, 1) + Adjacency::Bytes(size) + coloring;
}

int LocalSearch::Step(int /*most*/) {
  if (at_rest_) return 0;
  const double temperature = schedule_.Temperature(sweeps_);
  const int64_t changes = sweeper_->Sweep(labeling_, temperature, random_.Fork(sweeps_++));
  at_rest_ = temperature == 0 && static_cast<double>(changes) <= changes_at_rest_;
  return 1;
}

Measurement LocalSearch::Measure() {
  best_.Offer(labeling_);
  return best_.measurement();
}

}  // namespace gibbs::mrf
