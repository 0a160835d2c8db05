#include "engine/restoration/grey_labels.h"

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "engine/core/opencv_view.h"
#include "engine/core/statistics.h"
#include "engine/variational/operators/differences.h"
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

// A difference counts over its axis's spacing, which is exact for total variation.
Costs EdgeWeights(Extent extent, Spacing spacing) {
  if (spacing == Spacing()) return {};
  Planes<double> weights(extent, variational::AxisCount(extent));
  for (int axis = 0; axis < weights.channels(); ++axis)
    AsMat(weights, axis) = 1 / variational::StepAlong(axis, spacing);
  return Costs(std::move(weights));
}

// Evenly spaced grey levels.
struct Ladder {
  double least;
  double step;
};

// The levels span the channel, but for values far beyond its usual range.
Ladder RoundToLevels(int levels, int channel, Image& image) {
  std::vector<float> sample = SampleValues(image, channel);
  const ValueRange usual = UsualRange(sample);
  cv::Mat values = AsMat(image, channel);
  double least = 0;
  double greatest = 0;
  cv::minMaxLoc(values, &least, &greatest);
  const double span = usual.greatest - usual.least;
  least = std::max(least, usual.least - span);
  const double step = (std::min(greatest, usual.greatest + span) - least) / (levels - 1);
  ForEachRow(image.extent(), 4, [&](int row) {
    float* own = image.Row(row, channel);
    for (int x = 0; x < image.width() && step > 0; ++x)
      own[x] = static_cast<float>(
          least + step * std::clamp(std::round((own[x] - least) / step), 0.0, levels - 1.0));
  });
  return {least, step};
}

}  // namespace

absl::StatusOr<SolveSummary> RestoreAsLabels(const variational::Energy& energy,
                                             const variational::GroupTerms& prior,
                                             const RestorationOptions& options, Image& image,
                                             RunControl& control) {
  const auto& data = dynamic_cast<const variational::Fidelity&>(*energy.data.penalty);
  const int levels = options.levels.value_or(kDefaultLevels);
  const double unit = energy.energy_unit;
  std::vector<Ladder> ladders;
  ladders.reserve(image.channels());
  for (int channel = 0; channel < image.channels(); ++channel)
    ladders.push_back(RoundToLevels(levels, channel, image));
  // One channel's solver reports for itself. Several are one stage, measured after each.
  RunControl quiet = control.Quiet();
  std::optional<Stage> stage;
  if (image.channels() > 1) stage.emplace(control, "labels");
  const auto report = [&](double done) {
    if (!stage || !control.observed()) return;
    stage->Report(done / image.channels(), energy.Measure(image), [&] {
      return Thumbnail(image,
                       [&](float value) { return value * static_cast<float>(energy.image_unit); });
    });
  };
  report(0);
  SolveSummary total{{.lower_bound = 0}};
  for (int channel = 0; channel < image.channels(); ++channel) {
    const double least = ladders[channel].least;
    const double spacing = ladders[channel].step;
    Planes<double> unary(image.extent(), levels);
    ParallelFor(levels, [&](int level) {
      AsMat(data.CostsOf(static_cast<float>(least + level * spacing), channel))
          .convertTo(AsMat(unary, level), CV_64F, unit);
    });
    GIBBS_ASSIGN_OR_RETURN(
        const Model model,
        Model::Create({Costs(std::move(unary)), PairCosts(prior, levels, spacing, unit),
                       GridOf(image.extent()), EdgeWeights(image.extent(), options.spacing)}));
    GIBBS_ASSIGN_OR_RETURN(const MrfResult result,
                           SolveMrf(model, SolverOptions(options), {}, stage ? quiet : control));
    control.AddIterations(quiet.iterations());
    quiet = control.Quiet();
    AsMat(result.labeling).convertTo(AsMat(image, channel), CV_32F, spacing, least);
    total.measurement.AddWithBound(result.summary.measurement);
    total.stop_reason = result.summary.stop_reason;
    report(channel + 1);
  }
  return total;
}

double RestoreAsLabelsBytes(Extent extent, const RestorationOptions& options) {
  const ModelSize size{extent, options.levels.value_or(kDefaultLevels), GridOf(extent)};
  return Model::Bytes(size) + SolveMrfBytes(size, SolverOptions(options));
}

}  // namespace gibbs::restoration
