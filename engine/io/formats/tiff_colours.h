#pragma once

#include <optional>

#include "engine/io/formats/tiff_pages.h"

namespace gibbs::io {

// From a TIFF's stored samples, as pages x rows x columns x channels, to what a viewer shows.

// Makes 0 black, stretches samples of under 8 bits, and divides colours by an alpha that they were
// multiplied by. `no_data` becomes what its samples do.
void Develop(const TiffSamples& samples, Array& array, std::optional<long double>& no_data);

// Leaves red, green, blue and any further channels at the start of each pixel.
void InksToRgb(const TiffSamples& samples, Array& array);

// Pixels whose index is `no_data` are masked out, since another index may have the same colour.
Array LookUpColours(TiffFile& tiff, Array indices, std::optional<long double> no_data);

}  // namespace gibbs::io
