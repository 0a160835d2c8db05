#pragma once

#include "engine/restoration/jpeg/quantized_blocks.h"
#include "engine/variational/penalties/penalty.h"

namespace gibbs::restoration {

// What a JPEG file says of an image with one full-size channel a component. Each coefficient must
// lie in its interval, and there costs as under a Gaussian with the interval's variance, step^2 /
// 12 (Sorel and Bartos 2017). `content` must outlive it.
class JpegFidelity final : public variational::Penalty {
 public:
  JpegFidelity(const JpegContent& content, double sigma) : content_(content), sigma_(sigma) {}

  // The size that holds all the blocks.
  Extent extent() const;

  double Value(const Image& y) const override;
  void Prox(double step, variational::ProxPart part, Image& y) const override;
  double Stiffness() const override { return 1 / (sigma_ * sigma_); }

 private:
  const JpegContent& content_;
  double sigma_;
};

}  // namespace gibbs::restoration
