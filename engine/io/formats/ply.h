#pragma once

#include <string>

#include "engine/core/planes.h"
#include "engine/io/calibration.h"

namespace gibbs::io {

// Binary PLY with a vertex for each pixel of finite depth: x to the right, y down and z away from
// the left camera. `colours` has 1 or 3 channels from 0 to 255. A mesh has triangles between
// neighbours whose disparities differ by at most 1.
std::string EncodePly(const Image& disparity, const Image& colours, const Calibration& calibration,
                      bool mesh);

// An upper bound on the memory that it takes.
inline double PlyBytes(Extent extent, bool mesh) {
  return 1024 + (mesh ? 90 : 35) * static_cast<double>(extent.pixels());
}

}  // namespace gibbs::io
