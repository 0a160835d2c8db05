#pragma once

#include <vector>

#include "engine/labeling/class_model.h"

namespace gibbs::labeling {

// Derives each class's potential in each band, and the reliability of that band for that class.
//
// A class's histogram is smoothed at rising scales. The number of modes that lasts over the most
// scales is taken as real, and the potential is -log of that smoothed histogram, with knots at its
// modes, valleys, inflections and tails. A band is as reliable for a class as its potential is
// higher on the other classes than on that one.
//
// `shares` has one channel a class. The result is indexed by class, then band.
std::vector<std::vector<Potential>> DerivePotentials(const Image& values, const Image& shares,
                                                     const BandScale& scale);

}  // namespace gibbs::labeling
