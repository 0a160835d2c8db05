#pragma once

#include <memory>

#include "engine/core/random.h"
#include "engine/mrf/model.h"

namespace gibbs::mrf {

// Relabels every node once, given its neighbours. Nodes that share no edge are updated together.
class SiteSweeper {
 public:
  virtual ~SiteSweeper() = default;

  // Draws each label with probability proportional to exp(-cost / temperature). At temperature 0 it
  // takes the cheapest, and keeps the current one on a tie. Returns how many labels changed.
  virtual int64_t Sweep(Labeling& labeling, double temperature, RandomStream random) = 0;
};

std::unique_ptr<SiteSweeper> MakeSiteSweeper(const Model& model);

// Each node's label of least unary cost.
Labeling CheapestLabels(const Costs& unary);

}  // namespace gibbs::mrf
