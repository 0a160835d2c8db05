#pragma once

#include <cstdint>
#include <vector>

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs::labeling {

// How a result compares with a reference. All shares are from 0 to 1, and 0 where nothing is
// counted.
struct Accuracy {
  std::vector<int> labels;  // Those of either, rising.
  // The pixels of each reference label, by the label that the result gives them.
  std::vector<std::vector<int64_t>> confusion;
  double overall = 0;
  double kappa = 0;  // Cohen's: the agreement beyond that of chance.
  std::vector<double>
      producers;              // Of each label: the share of its reference pixels that were found,
  std::vector<double> users;  // and the share of its result pixels that are right.
};

// Counts the pixels that have a label in both, and none in `training`, which may be empty. All
// three have one size. Errors name the field `validate`.
absl::StatusOr<Accuracy> MeasureAccuracy(const Labeling& result, const Labeling& reference,
                                         const Labeling& training);

}  // namespace gibbs::labeling

// Part of the public API.
namespace gibbs {
using labeling::Accuracy;
}  // namespace gibbs
