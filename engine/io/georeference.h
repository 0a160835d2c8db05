#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/core/planes.h"

namespace gibbs::io {

// Where the pixels lie on the ground: GeoTIFF's tags, as they are stored.
struct Georeference {
  bool is_located() const {
    return !(tie_points.empty() && transformation.empty() && polynomials.empty());
  }
  // The same ground, under pixels that are `scale` times smaller.
  void Refine(int scale);

  std::vector<double> pixel_scale;
  std::vector<double> tie_points;
  std::vector<double> transformation;
  std::vector<double> polynomials;  // A satellite's rational camera model.
  std::vector<uint16_t> keys;
  std::vector<double> key_numbers;
  std::string key_text;
};

// Whether both give a grid, and either their coordinate systems differ or a corner of an image of
// this extent lies over half a pixel apart in them.
bool Disagree(const Georeference& first, const Georeference& second, Extent extent);

// Its origin, pixel size and coordinate system, for messages.
std::string Describe(const Georeference& ground);

}  // namespace gibbs::io
