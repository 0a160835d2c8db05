#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <vector>

#include "engine/mrf/topology.h"

namespace gibbs::motion {

// A picture cut into superpixels of like colour by k-means over colour and position (SLIC, Achanta
// et al. 2012). There is one for each cell of a square grid, numbered row by row, and it stays
// within the cells around its own. It may be empty, or in several pieces.
struct Segments {
  struct Boundary {
    float length = 0;        // In pairs of neighbouring pixels.
    Eigen::Vector2f centre;  // The mean of their positions,
    Eigen::Matrix2f spread;  // and the covariance.
    float contrast = 0;      // The root mean square difference of the segments' mean colours.
  };

  int count() const { return grid.width * grid.height; }

  int side = 0;  // Of a cell, in pixels.
  Extent grid;
  Planes<int32_t> index;  // Each pixel's segment.
  std::vector<Eigen::Vector2f> centres;
  std::vector<mrf::Edge> edges;      // The pairs of segments that touch,
  std::vector<Boundary> boundaries;  // and where.
};

// The side of the cells: `least_side`, or more where that would give too many segments.
int SegmentSide(Extent extent, int least_side);

// The picture has 1 or 3 channels, from 0 to 255.
Segments FindSegments(const Image& picture, int side);

// An upper bound on its memory, its result included.
double SegmentsBytes(Extent extent, int side);

}  // namespace gibbs::motion
