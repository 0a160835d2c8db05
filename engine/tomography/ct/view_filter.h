#pragma once

#include <complex>
#include <vector>

#include "engine/tomography/ct/beam.h"
#include "engine/tomography/line_dft.h"
#include "engine/variational/operators/linear_operator.h"

namespace gibbs::tomography {

// A symmetric convolution along the detector, beyond whose ends are zeros.
class ViewFilter {
 public:
  // `gain` takes a frequency from 0 to 1/2.
  ViewFilter(int period, absl::FunctionRef<double(double)> gain);

  // `from` may be `to`.
  void Apply(const Image& from, Blend blend, Image& to) const;

 private:
  LineDft dft_;
  std::vector<std::complex<float>> gains_;
};

enum class RampWindow { kNone, kHann };

// Filtered back-projection. Each view counts by the angle between its neighbours, so the views may
// be uneven or cover a full turn. For a fan it is only approximate.
Image FilteredBackProjection(variational::LinearOperator& projector, const Beam& beam,
                             const Image& sinogram, RampWindow window);

}  // namespace gibbs::tomography
