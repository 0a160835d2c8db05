#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gibbs::io {

// Pixels to a unit of length, across and down; zeros if the file does not say.
struct Resolution {
  enum Unit { kNone, kInch, kCentimetre };  // As JFIF numbers them. Without one, it is a ratio.

  // Both are from 1 to `most` once rounded.
  bool Fits(double most) const { return std::min(x, y) >= 0.5 && std::max(x, y) <= most; }
  // A ratio stays one, in numbers that bear rounding.
  Resolution In(Unit other) const {
    if (unit == other || x <= 0 || y <= 0) return *this;
    if (unit == kNone) return {1000 * x / std::max(x, y), 1000 * y / std::max(x, y)};
    const double gain = other == kInch ? 2.54 : 1 / 2.54;
    return {gain * x, gain * y, other};
  }

  double x = 0;
  double y = 0;
  Unit unit = kNone;
};

// How large the pixels are and, from GeoTIFF's tags, where they lie on the ground.
struct Georeference {
  bool is_located() const {
    return !(tie_points.empty() && transformation.empty() && polynomials.empty());
  }

  // The same ground, under pixels that are `scale` times smaller.
  void Refine(int scale);

  Resolution resolution;
  std::vector<double> pixel_scale;
  std::vector<double> tie_points;
  std::vector<double> transformation;
  std::vector<double> polynomials;  // A satellite's rational camera model.
  std::vector<uint16_t> keys;
  std::vector<double> key_numbers;
  std::string key_text;
};

// What a file's sample values stand for.
struct Meaning {
  bool IsNoData(float sample) const {
    return no_data &&
           (std::isnan(*no_data) ? std::isnan(sample) : sample == static_cast<float>(*no_data));
  }

  std::string profile;                            // ICC.
  std::map<std::string, std::string> png_chunks;  // gAMA, cHRM and sRGB.
  std::string band_notes;                         // GDAL's names, scales and offsets.
  std::optional<double> no_data;
};

// What outputs keep of an input, where their format can.
struct Metadata {
  Meaning meaning;
  Georeference place;
};

// A larger colour profile counts as unreadable.
inline constexpr size_t kMaxProfileBytes = size_t{4} << 20;

}  // namespace gibbs::io
