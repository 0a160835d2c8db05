#include "engine/restoration/grey_labels.h"

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "engine/core/opencv_view.h"
#include "engine/variational/penalties/fidelity.h"

namespace gibbs::restoration {
namespace {

MrfOptions SolverOptions(const RestorationOptions& options) {
  return {.solver = options.label_solver.value_or(MrfSolver::kAuto),
          .effort = options.effort,
          .seed = options.seed,
          .max_iterations = options.max_iterations,
          .tolerance = options.tolerance};
}

Topology GridOf(Extent extent) { return extent.depth > 1 ? Topology::kVolume6 : Topology::kGrid4; }

LabelMatrix PairCosts(const variational::GroupTerms& prior, int levels, double spacing,
                      double unit) {
  Image costs({levels, 1}, 1);
  for (int step = 0; step < levels; ++step)
    costs.Row(0)[step] = static_cast<float>(step * spacing / prior.delta);
  variational::ApplyPotential(prior.potential, costs);
  std::vector<double> values(static_cast<size_t>(levels) * levels);
  for (int at = 0; at < levels * levels; ++at)
    values[at] = unit * prior.weight * costs.Row(0)[std::abs(at / levels - at % levels)];
  return {levels, std::move(values)};
}

}  // namespace

absl::StatusOr<SolveSummary> RestoreAsLabels(const Observation& observation,
                                             const variational::GroupTerms& prior,
                                             const RestorationOptions& options, Image& image,
                                             RunControl& control) {
  const auto& data = dynamic_cast<const variational::Fidelity&>(*observation.data.penalty);
  const int levels = options.levels.value_or(kDefaultLevels);
  const double unit = observation.energy_unit;
  SolveSummary total{{.lower_bound = 0}};
  for (int channel = 0; channel < image.channels(); ++channel) {
    double least = 0;
    double greatest = 0;
    cv::minMaxLoc(AsMat(image, channel), &least, &greatest);
    const double spacing = (greatest - least) / (levels - 1);
    Planes<double> unary(image.extent(), levels);
    ParallelFor(levels, [&](int level) {
      AsMat(data.CostsOf(static_cast<float>(least + level * spacing), channel))
          .convertTo(AsMat(unary, level), CV_64F, unit);
    });
    GIBBS_ASSIGN_OR_RETURN(
        const Model model,
        Model::Create({Costs(std::move(unary)), PairCosts(prior, levels, spacing, unit),
                       GridOf(image.extent())}));
    GIBBS_ASSIGN_OR_RETURN(const MrfResult result,
                           SolveMrf(model, SolverOptions(options), {}, control));
    AsMat(result.labeling).convertTo(AsMat(image, channel), CV_32F, spacing, least);
    total.measurement.AddWithBound(result.summary.measurement);
    total.stop_reason = result.summary.stop_reason;
  }
  return total;
}

double RestoreAsLabelsBytes(Extent extent, const RestorationOptions& options) {
  const ModelSize size{extent, options.levels.value_or(kDefaultLevels), GridOf(extent)};
  return Model::Bytes(size) + SolveMrfBytes(size, SolverOptions(options));
}

}  // namespace gibbs::restoration
