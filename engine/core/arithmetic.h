#pragma once

#include "engine/core/planes.h"

namespace gibbs {

// to(to_channel) = keep * to(to_channel) + factor * from(from_channel), for planes of one extent.
void AddScaled(const Image& from, int from_channel, double factor, Image& to, int to_channel,
               double keep = 1);

inline void Scale(Image& image, double factor) { AddScaled(image, 0, 0, image, 0, factor); }

// The inner product of the first channels.
double Dot(const Image& a, const Image& b);

}  // namespace gibbs
