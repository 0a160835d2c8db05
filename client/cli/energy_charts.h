#pragma once

#include <string>
#include <vector>

#include "client/cli/task.h"

namespace gibbs::cli {

// HTML plots of the traces. One run has a plot for each stage, since their energies may differ in
// kind and size. Several solvers share one, and another of what is left above the lowest energy.
std::string EnergyCharts(const std::vector<Attempt>& attempts, const Attempt& best);

}  // namespace gibbs::cli
