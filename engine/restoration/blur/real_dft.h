#pragma once

#include <opencv2/core.hpp>

namespace gibbs::restoration {

using Plane = cv::Mat_<float>;

// The DFT of small real planes, of which blind deblurring takes hundreds. Each vector lane
// transforms one column, which is several times as fast as cv::dft.
//
// The spectrum of H rows and W columns has H / 2 + 1 columns, for the vertical frequencies. Its
// first W rows are the real parts of the horizontal ones, and the next W their imaginary parts.

// The least side from `least` on that the transform takes: an even product of 2s and 3s.
int FastSize(int least);

Plane Dft(const Plane& plane);
Plane InverseDft(const Plane& spectrum);

}  // namespace gibbs::restoration
