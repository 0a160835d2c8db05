#pragma once

#include <optional>

#include "engine/labeling/samples.h"

namespace gibbs::labeling {

inline constexpr int kMaxGainDegree = 4;

struct GainField {
  int degree = 0;
  Image gain;  // Empty with degree 0. Its geometric mean over the pixels in use is about 1.
};

// A smooth gain that multiplies all bands, such as an MRI coil's or uneven light. It minimises the
// robust sum of |y - gain * mean of the pixel's class|^2 on a sample of the pixels, where the log
// of the gain is a polynomial of the position, by turns in the classes, their means and the
// polynomial.
//
// Without a `degree`, the gain is kept only if the image shows one. Shading moves all classes
// alike, which the layout of a scene does not: so a gain that is fitted without one class must
// predict that class's residuals, and the classes must end up better parted.
GainField EstimateGain(const Samples& image, int classes, std::optional<int> degree);

// Unless the gain is empty.
void DivideByGain(const Image& gain, Image& bands);

}  // namespace gibbs::labeling
