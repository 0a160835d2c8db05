#pragma once

#include <span>
#include <vector>

#include "engine/restoration/blocks/block_noise.h"
#include "engine/restoration/blocks/descent.h"
#include "engine/restoration/learnt/network.h"

namespace gibbs::restoration {

// The learnt prior is a conditional Gaussian field. From a noisy plane f and its noise, a network
// predicts the change c to the posterior mean. The prior |u - m|^2 / 2 is centred on m = f + 2 c,
// so that f + c is the exact minimiser of |u - f|^2 / 2 + |u - m|^2 / 2.

// The networks know flat pictures, grey or in colour.
inline bool SuitsLearntPrior(Extent extent, int channels) {
  return extent.depth == 1 && (channels == 1 || channels == 3);
}

// Of one component (blocks/components.h): its noise has the variances unit^2 spectrum.
struct ComponentNoise {
  double unit = 1;
  Spectrum spectrum = kWhite;
};

// Predicts c for one component after another, in its own unit. `strength` multiplies the noise's
// deviation, and `gains`, unless empty, its variance at each pixel. Both images must outlive it.
class LearntChanges {
 public:
  LearntChanges(const Image& image, std::vector<ComponentNoise> noise, const Image& gains,
                double strength, Views views)
      : image_(image),
        noise_(std::move(noise)),
        gains_(gains),
        strength_(strength),
        views_(views) {}

  // `plane` is the next component in its unit. The later ones of the image must be as they were.
  Image Next(const Image& plane);

  // Beyond the planes and their changes.
  static double Bytes(Extent extent) { return Image::Bytes(extent, 3) + PredictionBytes(extent); }

 private:
  std::vector<Image> Predict(Network network, std::vector<const Image*> planes,
                             std::span<const ComponentNoise> noise) const;

  const Image& image_;
  std::vector<ComponentNoise> noise_;
  const Image& gains_;
  double strength_;
  Views views_;
  int next_ = 0;
  Image kept_;  // The cleaned luma, and then the last component's change.
};

// The energy above, at u = f and at the minimum.
Descent LearntDescent(const Image& change);

}  // namespace gibbs::restoration
