#pragma once

#include "engine/labeling/grabcut/hints.h"

namespace gibbs::labeling {

// An image with what is known of each pixel, cropped or reduced for one stage of GrabCut.
struct Scene {
  static constexpr Label kFree = 0;  // The other marks are the strokes' values.

  // `region` of the image, with each `step` x `step` block as one pixel.
  Scene(const Image& full, const GrabCutHints& hints, Box region, int step);

  Extent extent() const { return colors.extent(); }

  Image colors;
  Labeling marks;
  Image
      previous;  // The share of the block that an earlier result gave to the object; may be empty.
};

// The least box around the hinted box and every object stroke, and a pixel more where there is one.
Box RegionToCut(Extent extent, const GrabCutHints& hints);

// Removes the parts of the object that hold no stroke and are under an eighth of its largest. When
// an earlier result is being refined, all parts stay.
void RemoveSpecks(const Scene& scene, Labeling& object);

}  // namespace gibbs::labeling
