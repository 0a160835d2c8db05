#pragma once

#include <memory>
#include <vector>

#include "engine/mrf/cut_scale.h"
#include "engine/mrf/flow_network.h"

namespace gibbs::mrf {

// A choice between two labels at each node. An expansion (first == second) offers every node that
// label or its own. A swap offers both labels to the nodes that have either.
struct Move {
  Label first;
  Label second;

  bool is_expansion() const { return first == second; }
  // A sum rather than ||, so that loops over it have no branch.
  bool Offers(Label own) const {
    return Label{own == first} + Label{own == second} + Label{is_expansion()} > 0;
  }
  // What a node with label `own` takes on the sink side of the cut, and on the source side.
  Label SinkLabel(Label own) const { return own == second ? first : own; }
  Label SourceLabel(Label own) const { return own == first || is_expansion() ? second : own; }
};

// Finds the best outcome of a move by one minimum cut, in storage that all moves share.
//
// An edge whose ends cost A on the sink side, D on the source side and B and C apart becomes two
// arcs with B + C - A - D between them. Any split of that sum is valid once the ends' excesses make
// up the difference, so a move can start from the flow that it ended with last time. Where the sum
// is negative, B or C is raised: the move then minimises an upper bound that meets the current
// energy.
class MoveCutter {
 public:
  virtual ~MoveCutter() = default;

  // Cuts the nodes of `rows`, holding the others to the sink side. False if a path in the network
  // is too long for its capacities' type.
  [[nodiscard]] virtual bool Cut(Move move, const Labeling& labeling, RowRange rows) = 0;
  // One bit a node of the last cut.
  virtual const uint64_t* SourceSide(int row) const = 0;
};

std::unique_ptr<MoveCutter> MakeMoveCutter(const Model& model, const CutScale& scale,
                                           bool keep_flows);
double MoveCutterBytes(const ModelSize& size, bool keep_flows);

}  // namespace gibbs::mrf
