#pragma once

#include <span>

#include "engine/restoration/options.h"
#include "engine/variational/operators/frames.h"
#include "engine/variational/penalties/potential.h"

namespace gibbs::restoration {

// What a prior is made of, and its defaults.
struct PriorTraits {
  enum class Family { kGradient, kTgv, kFrame, kBlocks };

  const char* name;
  Family family;
  variational::Potential::Kind potential = variational::Potential::Kind::kAbsolute;

  // The prior is the sum of delta^degree phi(|vector| / delta). lp's degree is its power.
  int degree = 1;

  // By default, delta is this many typical edges, and lambda delta^(degree - 1) this many times the
  // best weight for total variation. Both were fitted on photographs.
  double delta = 1;
  double weight = 1;

  variational::FrameKind frame = variational::FrameKind::kHaar;

  // For the others, delta cancels out.
  bool has_delta() const {
    using enum variational::Potential::Kind;
    return potential != kQuadratic && potential != kAbsolute && potential != kPower &&
           potential != kCount;
  }
  bool has_edges() const {
    return potential != variational::Potential::Kind::kQuadratic &&
           potential != variational::Potential::Kind::kAbsolute;
  }
};

std::span<const PriorTraits> AllPriors();

inline const PriorTraits& TraitsOf(Prior prior) { return AllPriors()[static_cast<int>(prior) - 1]; }

}  // namespace gibbs::restoration
