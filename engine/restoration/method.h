#pragma once

#include "engine/restoration/options.h"

namespace gibbs::restoration {

// What a job's data term allows.
struct DataForm {
  Prior standard = Prior::kDct;  // The best for the job.
  bool gaussian = true;
  bool has_operator = true;
  bool pixelwise = false;         // A sum of one cost a pixel, as labels need.
  bool one_step = false;          // A block prior needs no iterations.
  bool picture = false;           // The unknown is one that the learnt prior suits.
  bool learnt_is_better = false;  // Than the standard prior, on such a picture.
};

// As the API spells it.
const char* NameOf(RestorationSolver solver);

// Checks the options, and picks the prior and solver that they leave open. An error for a pairing
// names those that fit.
absl::StatusOr<Method> ChooseMethod(const RestorationOptions& options, const DataForm& form);

}  // namespace gibbs::restoration
