#pragma once

#include <absl/functional/function_ref.h>

#include <vector>

#include "engine/variational/solvers/energy.h"

namespace gibbs::variational {

// A large image is bound by passes over memory. If every term acts on nearby rows alone, solvers
// make many passes over one strip of rows while that is in the cache. Else there is one strip.
class Strips {
 public:
  Strips() = default;
  Strips(Space unknown, const std::vector<Term>& terms);

  bool several() const { return height_ < rows_; }
  // No term's map or adjoint reads further from a row than this.
  int reach() const { return reach_; }

  // From the top down. The first and last are open-ended, so the strips still cover the image if
  // all are moved alike. `staggered` puts their seams halfway between the usual ones.
  void ForEach(absl::FunctionRef<void(RowRange)> use, bool staggered = false) const;

  // The strip for the next pass, which then sees only finished rows of the last: the result is that
  // of whole passes.
  RowRange Trail(RowRange& strip) const;

 private:
  int rows_ = 0;
  int height_ = 0;
  int reach_ = 0;
};

}  // namespace gibbs::variational
