#pragma once

#include "engine/labeling/grabcut/hints.h"

namespace gibbs::labeling {

// An image with what is known of each pixel, cropped or reduced for one stage of GrabCut.
struct Scene {
  static constexpr Label kFree = 0;  // The other marks are the strokes' values.

  // `region` of the image, with each `block` x `block` square as one pixel.
  Scene(const Image& full, const GrabCutHints& hints, Box region, int block);

  Extent extent() const { return colors.extent(); }

  // Where the centre of a column or a row lies in the image, whose pixel x spans x to x + 1.
  double ImageX(int x) const { return corner.x + (x + 0.5) * step; }
  double ImageY(int row) const { return corner.y + (row + 0.5) * step; }

  Point corner;
  int step;
  Image colors;
  Labeling marks;
  // The share of the block that an earlier result gave to the object; may be empty.
  Image previous;
};

// One channel of values at the pixels of `from`, interpolated at those of `to`.
Image Resample(const Image& values, const Scene& from, const Scene& to);

// The colours along their three principal axes, about their mean, whatever the number of channels.
// Axis i is divided by s_i^whitening s_1^(1 - whitening), where s_i is the deviation along it.
Image PrincipalColors(const Image& colors, double whitening);

// The least box around the hinted box and every object stroke, and a pixel more where there is one.
Box RegionToCut(Extent extent, const GrabCutHints& hints);

// Removes the parts of the object that are under an eighth of its largest, and fills holes under a
// 400th of it, unless they hold a stroke. When an earlier result is being refined, all stay.
void RemoveSpecks(const Scene& scene, Labeling& object);

}  // namespace gibbs::labeling
