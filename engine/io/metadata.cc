#include "engine/io/metadata.h"

namespace gibbs::io {

void Georeference::Refine(int scale) {
  resolution.x *= scale;
  resolution.y *= scale;
  // Old raster coordinates r become scale * r + shift. They count from the first pixel's corner or,
  // with RasterPixelIsPoint and in the polynomials, from its centre.
  constexpr uint16_t kRasterTypeKey = 1025;
  constexpr uint16_t kPixelIsPoint = 2;
  const double from_centre = (scale - 1) / 2.0;
  double shift = 0;
  for (size_t at = 4; at + 3 < keys.size(); at += 4) {
    if (keys[at] == kRasterTypeKey && keys[at + 3] == kPixelIsPoint) shift = from_centre;
  }
  for (const size_t axis : {0, 1}) {
    if (axis < pixel_scale.size()) pixel_scale[axis] /= scale;
    for (size_t at = axis; at < tie_points.size(); at += 6)
      tie_points[at] = scale * tie_points[at] + shift;
    for (size_t row = 0; row + 3 < transformation.size(); row += 4) {
      transformation[row + axis] /= scale;
      transformation[row + 3] -= shift * transformation[row + axis];
    }
    constexpr size_t kOffsets = 2;
    constexpr size_t kScales = 7;
    if (kScales + axis >= polynomials.size()) continue;
    polynomials[kOffsets + axis] = scale * polynomials[kOffsets + axis] + from_centre;
    polynomials[kScales + axis] *= scale;
  }
}

}  // namespace gibbs::io
