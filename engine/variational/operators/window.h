#pragma once

#include "engine/variational/operators/linear_operator.h"

namespace gibbs::variational {

// The part of an image that starts at `corner` and has this size. Beyond its borders the image is
// mirrored, so a window may pad as well as crop.
Operator Window(Space whole, Point corner, Extent size);

inline Image Cut(const Image& image, Point corner, Extent size) {
  return (*Window(Space::Of(image), corner, size))(image);
}

}  // namespace gibbs::variational
