#pragma once

#include <utility>

#include "engine/mrf/model.h"

namespace gibbs::mrf {

// Functional lifting (Pock et al. 2008) for V(a, b) = slope |a - b| on a grid of 4 neighbours. The
// indicators [label >= l] are relaxed to [0, 1], which makes any data term convex; primal-dual
// steps solve the relaxation, and thresholding gives labels. The dual gives a lower bound.
//
// With `isotropic`, each indicator pays the length of its weighted gradient, not the sum of its
// parts. Thresholding is then no longer exact, and a small gap remains.
class Lifting final : public Solver {
 public:
  Lifting(const Model& model, bool isotropic, const Labeling& start);

  // An error unless the model has that form.
  static absl::Status Check(const Model& model);

  static double Bytes(const ModelSize& size) {
    return Image::Bytes(size.extent, 6 * size.labels + 8);
  }

  int Step(int most) override;
  Measurement Measure() override;
  Measurement MeasureStart() override { return energy_; }
  Image Preview() const override { return LabelThumbnail(best_); }

  Labeling TakeLabeling() && { return std::move(best_); }

  // All in units of a typical edge's slope. Planes of levels have a channel for each l from 1.
  struct State {
    bool isotropic = false;
    Image costs;    // Above each pixel's least.
    Image weights;  // To the right and down.
    Image levels;
    Image extrapolated;
    Image flux;   // The dual of the gradient, times the weights: x and y for each level.
    Image order;  // The dual of each label's share, which must not be negative.
    Image zeros;  // One row.
  };

 private:
  Measurement Evaluate(const Labeling& labeling) const;

  const Model& model_;
  double unit_;
  State state_;
  Labeling best_;
  Measurement energy_;
};

}  // namespace gibbs::mrf
