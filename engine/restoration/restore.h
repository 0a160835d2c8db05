#pragma once

#include <optional>

#include "engine/restoration/observation.h"
#include "engine/restoration/options.h"

namespace gibbs::restoration {

// Minimises the observation's data term plus lambda times the prior, by any solver but shrinkage.
absl::StatusOr<RestorationResult> Restore(const Observation& observation,
                                          const RestorationOptions& options, Method method,
                                          RunControl& control);

// The energy from which Restore starts with a block prior.
Measurement MeasureStartInBlocks(const Observation& observation, const RestorationOptions& options);

// The result of a job that finds nothing to undo, as one stage with an energy of 0.
RestorationResult Unchanged(const Image& image, const RestorationOptions& options,
                            RunControl& control);

// An upper bound on the memory of the observation and of Restore.
double RestoreBytes(const ObservationSize& size, const RestorationOptions& options, Method method);

// Calls `solve` with the options; or, if they ask for an L-curve, also with a sweep of weights, and
// then with the one at its corner unless they name one.
absl::StatusOr<RestorationResult> WithLCurve(
    const RestorationOptions& options, Method method, RunControl& control,
    absl::FunctionRef<absl::StatusOr<RestorationResult>(const RestorationOptions&)> solve);

// Restore, with the L-curve if it is asked for. `sigma` is only passed on to the result.
absl::StatusOr<RestorationResult> SweepAndRestore(const Observation& observation,
                                                  std::optional<double> sigma,
                                                  const RestorationOptions& options, Method method,
                                                  RunControl& control);

}  // namespace gibbs::restoration
