#pragma once

#include <map>
#include <vector>

#include "engine/core/overlapping_tiles.h"
#include "engine/labeling/labeler.h"

namespace gibbs::labeling {

// A sample of a large image to learn from: whole patches, laid side by side with unused gaps
// between them. They are drawn evenly from those that have a pixel in use and, if there is a
// training mask, an example. A rare class gets more than its share.
class Mosaic {
 public:
  // It has about `most_pixels`. `input` has the training mask and the scores, and must outlive it.
  Mosaic(Extent whole, int64_t most_pixels, const LabelInput& input);

  // Offers the patches that start in a tile's kept part. `image` has its solved part.
  void Offer(const Samples& image, const OverlappingTiles::Tile& tile);

  // Lays them out, after `adjust(box, bands)` for each. `parts` gets their examples and scores.
  Samples Assemble(absl::FunctionRef<void(Cuboid, Image&)> adjust, LabelInput& parts) &&;

  // The size of a patch. Tiles need such a margin.
  static Extent PatchSize(Extent whole);

 private:
  struct Patch {
    Cuboid box;
    Samples samples;
  };

  // Calls `use(box)` for each patch that starts in a part of the image.
  void ForEachPatch(Cuboid part, absl::FunctionRef<void(Cuboid)> use) const;

  Extent whole_;
  Extent patch_;
  size_t capacity_;
  const LabelInput& input_;
  std::map<int, double> rarity_;         // By label: the factor for its patches' keys, up to 1.
  std::multimap<double, Patch> chosen_;  // Those with the least random keys.
};

}  // namespace gibbs::labeling
