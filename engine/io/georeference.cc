#include "engine/io/georeference.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <array>
#include <cmath>
#include <optional>

namespace gibbs::io {
namespace {

// The value of a key that holds one number, or 0.
int KeyValue(const Georeference& ground, uint16_t key) {
  for (size_t at = 4; at + 3 < ground.keys.size(); at += 4) {
    if (ground.keys[at] == key && ground.keys[at + 1] == 0) return ground.keys[at + 3];
  }
  return 0;
}

bool CountsFromCentres(const Georeference& ground) {
  constexpr uint16_t kRasterTypeKey = 1025;
  constexpr int kPixelIsPoint = 2;
  return KeyValue(ground, kRasterTypeKey) == kPixelIsPoint;
}

// 0 if it names none.
int EpsgCode(const Georeference& ground) {
  constexpr uint16_t kGeographicKey = 2048;
  constexpr uint16_t kProjectedKey = 3072;
  constexpr int kUserDefined = 32767;
  const int projected = KeyValue(ground, kProjectedKey);
  const int code = projected != 0 ? projected : KeyValue(ground, kGeographicKey);
  return code == kUserDefined ? 0 : code;
}

// The easting and northing of a position that counts from the first pixel's corner.
std::optional<std::array<double, 2>> OnGround(const Georeference& ground, double x, double y) {
  if (CountsFromCentres(ground)) {
    x -= 0.5;
    y -= 0.5;
  }
  if (const std::vector<double>& matrix = ground.transformation; matrix.size() >= 8)
    return {{matrix[0] * x + matrix[1] * y + matrix[3], matrix[4] * x + matrix[5] * y + matrix[7]}};
  if (ground.tie_points.size() < 6 || ground.pixel_scale.size() < 2) return std::nullopt;
  const std::vector<double>& tie = ground.tie_points;
  return {{tie[3] + (x - tie[0]) * ground.pixel_scale[0],
           tie[4] - (y - tie[1]) * ground.pixel_scale[1]}};
}

double Distance(const std::array<double, 2>& a, const std::array<double, 2>& b) {
  return std::hypot(a[0] - b[0], a[1] - b[1]);
}

}  // namespace

void Georeference::Refine(int scale) {
  // Old raster coordinates r become scale * r + shift. They count from the first pixel's corner or,
  // with RasterPixelIsPoint and in the polynomials, from its centre.
  const double from_centre = (scale - 1) / 2.0;
  const double shift = CountsFromCentres(*this) ? from_centre : 0;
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

bool Disagree(const Georeference& first, const Georeference& second, Extent extent) {
  const auto origin = OnGround(first, 0, 0);
  if (!origin || !OnGround(second, 0, 0)) return false;
  if (EpsgCode(first) != 0 && EpsgCode(second) != 0 && EpsgCode(first) != EpsgCode(second))
    return true;
  const double tolerance = 0.501 * Distance(*origin, *OnGround(first, 1, 1));
  for (const int y : {0, extent.height}) {
    for (const int x : {0, extent.width}) {
      if (Distance(*OnGround(first, x, y), *OnGround(second, x, y)) > tolerance) return true;
    }
  }
  return false;
}

std::string Describe(const Georeference& ground) {
  const auto origin = OnGround(ground, 0, 0);
  if (!origin) return "no grid";
  const auto far = *OnGround(ground, 1, 1);
  return absl::StrFormat("(%.10g, %.10g) with pixels of %.8g x %.8g%s", (*origin)[0], (*origin)[1],
                         far[0] - (*origin)[0], far[1] - (*origin)[1],
                         EpsgCode(ground) != 0 ? absl::StrCat(" in EPSG:", EpsgCode(ground)) : "");
}

}  // namespace gibbs::io
