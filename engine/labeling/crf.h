#pragma once

#include <vector>

#include "engine/labeling/class_model.h"
#include "engine/labeling/contrast.h"

namespace gibbs::labeling {

// Learns the logistic potentials of a conditional random field piecewise (after Kumar and Hebert
// 2003): the unary scores from the training pixels of each class, and the pairwise ones from pairs
// of neighbours against pairs from different classes. `model` has its classes' labels already.
void TrainCrf(const Samples& image, const std::vector<std::vector<PixelPosition>>& pixels,
              ClassModel& model);

// The learnt probability that an edge's ends are alike. Both arguments must outlive the result.
mrf::Affinity CrfAffinity(const ClassModel& model, const Image& values);

}  // namespace gibbs::labeling
