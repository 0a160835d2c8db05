#pragma once

#include <vector>

#include "engine/mrf/best_labeling.h"
#include "engine/mrf/binary_energy.h"
#include "engine/mrf/cut_scale.h"

namespace gibbs::mrf {

// Expansion moves on an explicit graph, for the energies whose moves no plain cut of the model's
// own edges states. An iteration is one move.
//
// A move that is not submodular is solved by QPBO, and the nodes that it leaves unsettled keep
// their labels (Lempitsky et al. 2010). A label's cost is an extra variable, which saves that cost
// if all nodes leave the label (Delong et al. 2012). With two labels, the first move offers both to
// every node: it is the whole problem, and gives a lower bound.
//
// With more, each cycle starts with jumps, which offer every node the next label up, or down, for
// as long as that gains. They reach the minimum of costs that are convex in the labels'
// differences, as in phase unwrapping, where expansions stall (Kolmogorov and Shioura 2009).
class QpboMoves final : public Solver {
 public:
  // Starts from `best`, which must hold a labeling.
  QpboMoves(const Model& model, BestLabeling& best);

  static double Bytes(const ModelSize& size);

  int moves_per_cycle() const { return jumps_ + model_.labels(); }

  int Step(int most) override;
  bool MayAbandonSteps() const override { return true; }
  Measurement Measure() override { return best_.measurement(); }
  Image Preview() const override { return LabelThumbnail(best_.labeling()); }

 private:
  // A node's variable is 1 if it takes its label in `offered`, and 0 if it takes its label in
  // `kept`.
  BinaryEnergy StateMove(const std::vector<Label>& kept, const std::vector<Label>& offered) const;
  void AddLabelCosts(const std::vector<Label>& kept, Label offered, BinaryEnergy& energy) const;
  int64_t Capacity(double excess, double limit) const;

  const Model& model_;
  BestLabeling& best_;
  CutScale scale_;
  int nodes_;
  int jumps_;
  int next_;            // In the cycle. The whole problem of two labels is move -1.
  int idle_moves_ = 0;  // Since the last gain.
};

}  // namespace gibbs::mrf
