#pragma once

#include <vector>

#include "engine/restoration/noise/cells.h"

namespace gibbs::restoration {

// How the noise's variance depends on the brightness, as a broken line.
struct VarianceCurve {
  struct Knot {
    float brightness;
    float variance;
  };
  std::vector<Knot> knots;  // By rising brightness.

  // Sorts the cells `among` by brightness, and measures the fine power of the flattest in each
  // range. A range with only textured cells gives no knot.
  static VarianceCurve Of(const Cells& cells, const std::vector<int>& among);

  // Whether the knots differ by more than chance and the scene would make them.
  bool Varies() const;

  // Beyond the last knot, a curve that rises throughout, as that of counts does, goes on rising.
  float At(float brightness) const;
};

}  // namespace gibbs::restoration
