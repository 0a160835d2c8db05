#pragma once

#include "engine/core/planes.h"

namespace gibbs {

// H, which takes one channel of the unknown image to one of the observation. Outputs have their
// size already.
class LinearOperator {
 public:
  virtual ~LinearOperator() = default;

  virtual Extent unknown_extent() const = 0;
  virtual void Apply(const Image& unknown, Image& observed) = 0;
  virtual void ApplyAdjoint(const Image& observed, Image& unknown) = 0;
};

}  // namespace gibbs
