#pragma once

#include <optional>

#include "engine/restoration/observation.h"
#include "engine/restoration/options.h"

namespace gibbs::restoration {

// Minimises the observation's data term plus lambda times the prior, by any solver but shrinkage.
// If the data term has one cost a pixel, a large image is solved in tiles.
absl::StatusOr<RestorationResult> Restore(const Observation& observation,
                                          const RestorationOptions& options, Method method,
                                          RunControl& control);

// Whether a method treats a tile as it would the whole image, from which PCA takes its filters and
// labels their grey levels.
inline bool IsLocal(Method method) {
  return method.prior != Prior::kPca && method.solver != RestorationSolver::kLabels;
}

// Solves each tile, and joins the results. Those are `scale` times the observed size.
absl::StatusOr<RestorationResult> RestoreTiles(
    const OverlappingTiles& tiles, Extent observed, int scale, RunControl& control,
    absl::FunctionRef<absl::StatusOr<RestorationResult>(Cuboid, RunControl&)> solve);

// The result of a job that finds nothing to undo, as one stage with an energy of 0.
RestorationResult Unchanged(const Image& image, const RestorationOptions& options,
                            RunControl& control);

// An upper bound on the memory of the observation and of Restore.
double RestoreBytes(const ObservationSize& size, const RestorationOptions& options, Method method);
// The same for such a data term, with `data_copies` of the image.
double RestorePixelwiseBytes(Space image, int data_copies, const RestorationOptions& options,
                             Method method);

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
