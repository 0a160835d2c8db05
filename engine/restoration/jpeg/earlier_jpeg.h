#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/restoration/jpeg/table_fit.h"

namespace gibbs::restoration {

// A compression that an image has been through, as found in its pixels.
struct EarlierJpeg {
  int quality = 0;  // Whose standard table is nearest to the luma's.
  Point corner;     // Where the image starts in the content, which begins with whole blocks.
  Subsampling chroma;
  std::vector<QuantizationTable> tables;  // For each component.
};

// Looks for the grid on which the luma's blocks are sparsest, and for combs in their coefficients.
// `luma` is centred on zero. Only a compression well coarser than the table `later` is reported.
std::optional<EarlierJpeg> FindEarlierLuma(const Image& luma, Extent extent,
                                           const QuantizationTable& later);

// Adds the subsampling and the tables of the full-size planes Cb and Cr. Where they show no
// compression, their steps are 1.
void FindEarlierChroma(std::span<const Image> planes, Extent extent, const QuantizationTable& later,
                       EarlierJpeg& earlier);

// The file that it made, by quantising the planes again. Blocks that do not lie on its levels were
// cut by a crop, clipped or painted over. `leftovers` gets, for each component, what they lose.
JpegContent Requantize(std::span<const Image> planes, Extent extent, const EarlierJpeg& earlier,
                       std::vector<Image>& leftovers);

}  // namespace gibbs::restoration
