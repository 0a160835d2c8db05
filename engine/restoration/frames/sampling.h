#pragma once

#include <cmath>
#include <vector>

#include "engine/variational/operators/linear_operator.h"

namespace gibbs::restoration {

// A frame's pixel (x, y) shows what the first frame has at (x + shift.x, y + shift.y).
struct Shift {
  double x = 0;
  double y = 0;
};

// How a camera samples a scene that is `scale` times finer than its pixels.
struct Camera {
  int scale = 1;
  // The optics' Gaussian deviation in the scene's pixels, beside the pixel's area.
  double blur = 0;

  // The scene reaches this many of the frames' pixels beyond the first frame on each side.
  int Margin() const { return 1 + static_cast<int>(std::ceil((2 + 3 * blur) / scale)); }

  Extent Scene(Extent frame) const {
    return {scale * (frame.width + 2 * Margin()), scale * (frame.height + 2 * Margin())};
  }
};

// The weight of each of the scene's pixels along an axis in a frame's first pixel: the pixel's
// area, moved by cubic interpolation, and blurred.
std::vector<double> Footprint(const Camera& camera, double shift);

// From the scene to frames with shifts of at most half a pixel. Frame f is band f of the result.
variational::Operator Sampling(const Camera& camera, const std::vector<Shift>& shifts, Space frame);

// An upper bound on its memory.
double SamplingBytes(const Camera& camera, int frames, Space frame);

}  // namespace gibbs::restoration

// Part of the public API.
namespace gibbs {
using restoration::Camera;
using restoration::Shift;
}  // namespace gibbs
