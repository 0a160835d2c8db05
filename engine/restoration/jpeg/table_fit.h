#pragma once

#include <array>

#include "engine/core/jpeg_content.h"
#include "engine/restoration/noise/cells.h"

namespace gibbs::restoration {

using QuantizationTable = std::array<float, kBlockSize>;

// Annex K of the JPEG standard, scaled to a quality of 1 to 100 as libjpeg does.
QuantizationTable StandardTable(bool chroma, int quality);

// On the grid of an earlier compression, each coefficient lies near the multiples of its step. The
// step is the one whose comb, the sum of cos(2 pi coefficient / step) over the coefficients that
// are not near 0, is highest.
struct TableFit {
  QuantizationTable steps{};  // 0 where no comb stands out.
  double evidence = 0;        // The sum of the combs, for each block.

  // Of the first `frequencies` rows and columns of the blocks of a plane that is centred on zero.
  // Only steps well above those of `finest`, a later compression's, are looked for.
  static TableFit Of(const Cells& blocks, const QuantizationTable& finest, int frequencies);

  int Found() const;
  // The quality whose standard table is nearest.
  int Quality(bool chroma) const;
  // With the standard table of this quality where no step was found, or throughout if it agrees.
  QuantizationTable Completed(bool chroma, int quality) const;
};

}  // namespace gibbs::restoration
