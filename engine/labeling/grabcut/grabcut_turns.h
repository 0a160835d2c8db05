#pragma once

#include <array>

#include "engine/labeling/gaussians.h"
#include "engine/labeling/grabcut/grabcut_scene.h"
#include "engine/mrf/solve.h"

namespace gibbs::labeling {

// GrabCut's alternation on one scene: an iteration cuts, then refits both colour mixtures.
class GrabCutTurns final : public Solver {
 public:
  // `weight` is that of a unit of boundary in this scene, which must outlive the turns.
  GrabCutTurns(const Scene& scene, int components, double weight, Topology topology);

  // Fits the first mixtures to what the hints say, or tells the user what to add.
  absl::Status Start(bool boxed);
  // The energy of any scene of the same image under the current mixtures. Label 1 is the object.
  Model BuildModel(const Scene& scene, double weight) const;

  int Step(int most) override;
  Measurement Measure() override { return measurement_; }
  Image Preview() const override { return LabelThumbnail(object_); }

 private:
  enum Side { kBackground, kObject };

  // Returns false, and keeps the mixture, if `chosen(row, x)` holds for no pixel.
  template <class Chosen>
  bool Fit(Side side, Chosen chosen);
  Image ColorCosts(const Image& colors, int sides) const;
  absl::Status StartFromBox();
  Label Mark(int row, int x) const { return scene_.marks.Row(row)[x]; }
  bool IsFreeBorder(int row, int x) const;

  const Scene& scene_;
  int components_;
  double weight_;
  Topology topology_;
  BandScale scale_;
  std::array<Mixture, 2> sides_;
  Labeling object_;
  Measurement measurement_;
  bool settled_ = false;
};

}  // namespace gibbs::labeling
