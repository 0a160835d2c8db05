#pragma once

#include <vector>

#include "engine/core/tiles.h"
#include "engine/variational/linear_operator.h"

namespace gibbs {

// Convolution where all of the kernel lies inside the unknown image, which is therefore larger than
// the observation: nothing is assumed of what lies beyond the border. Time grows with the number of
// the kernel's entries that are not zero.
class Blur final : public LinearOperator {
 public:
  Blur(const Image& kernel, Extent observed);

  static Extent Grown(Extent observed, Extent kernel, int times = 1) {
    return {observed.width + times * (kernel.width - 1),
            observed.height + times * (kernel.height - 1)};
  }

  Extent unknown_extent() const override { return Grown(observed_, kernel_); }
  // Where the observed pixels lie in the unknown image, with the kernel's centre at size / 2.
  Tile field_of_view() const {
    return {(kernel_.width - 1) / 2, (kernel_.height - 1) / 2, observed_};
  }
  void Apply(const Image& unknown, Image& observed) override;
  void ApplyAdjoint(const Image& observed, Image& unknown) override;

  struct Tap {
    int dx;
    int dy;
    float weight;
  };

 private:
  Extent kernel_;
  Extent observed_;
  std::vector<Tap> taps_;
  std::vector<Tap> adjoint_taps_;
  Image padded_;  // An observation with zeros around it.
};

}  // namespace gibbs
