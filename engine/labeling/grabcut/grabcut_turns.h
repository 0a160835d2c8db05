#pragma once

#include <array>

#include "engine/labeling/gaussians.h"
#include "engine/labeling/grabcut/object_locator.h"
#include "engine/mrf/solve.h"

namespace gibbs::labeling {

// GrabCut's alternation on a reduced scene: an iteration cuts, then refits both colour mixtures.
// It stops at a cut that does not lower the energy, or that loses most of a box's object.
class GrabCutTurns final : public Solver {
 public:
  // `weight` is that of a unit of boundary in the image. The scene must outlive the turns.
  GrabCutTurns(const Scene& scene, int components, double weight, Topology topology);

  // Adds a box's prior on the place of the object. Its log-odds are those of this scene.
  void SetPrior(ObjectPrior prior);
  // Fits the first mixtures to what the hints say, or tells the user what to add.
  absl::Status Start();
  // The energy of any scene of the same image under the current mixtures. Label 1 is the object.
  Model BuildModel(const Scene& scene) const;
  // The last cut, enlarged to such a scene.
  Labeling Enlarged(const Scene& scene) const;
  // Whether a cut of such a scene has lost most of the object that a box promises.
  bool IsLost(const Scene& scene, int64_t area) const {
    return area * scene.step * scene.step < least_area_ * scene_.step * scene_.step;
  }

  int Step(int most) override;
  Measurement Measure() override { return measurement_; }
  Image Preview() const override { return LabelThumbnail(object_); }

 private:
  enum Side { kBackground, kObject };

  // Returns false, and keeps the mixture, if `chosen(row, x)` holds for no pixel.
  template <class Chosen>
  bool Fit(Side side, Chosen chosen);
  bool FitBothSides();
  absl::Status StartFromStrokes();
  Image PixelCosts(const Scene& scene) const;
  Label Mark(int row, int x) const { return scene_.marks.Row(row)[x]; }
  bool IsFreeBorder(int row, int x) const;

  const Scene& scene_;
  int components_;
  double weight_;
  Topology topology_;
  BandScale scale_;
  Image prior_;  // What the background costs more than the object; empty without a box.
  float color_weight_ = 1;
  int64_t least_area_ = 0;
  std::array<Mixture, 2> sides_;
  Labeling object_;
  Measurement measurement_;
  bool settled_ = false;
};

// The pixels with label 1.
int64_t Area(const Labeling& object);

}  // namespace gibbs::labeling
