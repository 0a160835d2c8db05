#pragma once

#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/variational/penalties/penalty.h"
#include "engine/variational/penalties/potential.h"

namespace gibbs::variational {

// Channels whose values at a pixel make up one vector.
struct Group {
  int first = 0;
  int count = 1;
  int step = 1;  // From one channel to the next.
  float weight = 1;
};

struct GroupTerms {
  Potential potential;
  double weight = 0;
  double delta = 1;
  double edge = 1;            // A typical length, which only guides solvers' steps.
  std::vector<Group> groups;  // Each channel is in one.
  Image emphasis;             // Multiplies the weights: one channel a group, or empty.
  Image centre;  // Unless empty, it is first subtracted from as many channels as it has.
};

// The sum over pixels and groups of weight * phi(|vector| / delta).
class GroupPenalty final : public RowPenalty, private SmoothPenalty {
 public:
  explicit GroupPenalty(GroupTerms terms) : terms_(std::move(terms)) {}

  Potential& potential() { return terms_.potential; }

  double Value(const Image& values) const override;
  void ProxRow(double step, ProxPart part, Image& y, int row) const override;
  double Stiffness() const override;
  SmoothPenalty* smooth() override {
    return terms_.potential.kind == Potential::Kind::kAbsolute ? nullptr : this;
  }

  // Sets the emphasis to 1 / (1 + |vector| / (scale * the group's weight)), so that large vectors
  // cost less (Candes, Wakin and Boyd 2008).
  void Reweight(Image y, double scale);

  // The line process b = phi'(t) / 2t as a share of its value at t = 0, or at most 1 where that is
  // infinite; the least over the groups.
  Image LineProcess(const Image& y) const;

 private:
  void Recentre(Blend blend, Image& y, int row) const {
    if (!terms_.centre.empty()) BlendInto(terms_.centre, blend, y, row);
  }

  void Differentiate(Image& y, int row) override;
  double Curve(Image& direction, int row) const override;
  void KeepTangents(Extent extent) override;
  double MaxCurvature() const override;

  GroupTerms terms_;
  Image curvatures_;  // One channel a group.
};

// phi of each value.
void ApplyPotential(const Potential& potential, Image& lengths);

}  // namespace gibbs::variational
