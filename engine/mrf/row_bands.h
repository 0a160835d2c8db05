#pragma once

#include <algorithm>

#include "engine/core/parallel.h"

namespace gibbs::mrf {

// Calls `use(band)` for bands of `band_rows` rows: the even ones in parallel, then the odd ones.
// Each may therefore write up to half a band into its neighbours.
template <class Use>
void ForAlternateBands(RowRange rows, int band_rows, Use use) {
  const int bands = DivideRoundingUp(rows.end - rows.begin, band_rows);
  for (int parity = 0; parity < std::min(2, bands); ++parity) {
    ParallelFor((bands + 1 - parity) / 2, [&](int index) {
      const int begin = rows.begin + (2 * index + parity) * band_rows;
      use(RowRange{begin, std::min(rows.end, begin + band_rows)});
    });
  }
}

}  // namespace gibbs::mrf
