#include "engine/labeling/label_energy.h"

#include <cmath>
#include <valarray>

#include "engine/core/block_means.h"
#include "engine/labeling/crf.h"
#include "engine/mrf/site_sweeper.h"

namespace gibbs::labeling {
namespace {

constexpr float kLeastAffinity = 0.1F;
// Given probabilities are coarse, and the edges must place their boundaries.
constexpr float kLeastGuidedAffinity = 0.02F;

mrf::Affinity ChooseAffinity(const Samples& image, const Samples& typical, const ClassModel& model,
                             LabelPrior prior, Topology topology) {
  if (prior == LabelPrior::kLearnt) return CrfAffinity(model, image.values);
  if (prior != LabelPrior::kContrast) return nullptr;
  const auto used = [&](int row, int x) { return typical.weight.Row(row)[x] > 0; };
  std::vector<float> scales;
  for (const double deviation : EstimateBands(typical.values, used).deviation) {
    scales.push_back(static_cast<float>(1 / deviation));
  }
  const bool guided = model.likelihood == Likelihood::kEnsemble && model.voters.empty();
  return ContrastAffinity(image.values, typical.values, typical.weight, std::move(scales), topology,
                          guided ? kLeastGuidedAffinity : kLeastAffinity);
}

}  // namespace

absl::StatusOr<Model> LabelEnergy::Build(Image costs, double weight, const Image& used) const {
  const int classes = static_cast<int>(model_.classes.size());
  std::vector<double> matrix = options_.adjacency.value_or(LabelMatrix::Potts(classes, 1)).values();
  for (double& entry : matrix) entry = entry == kForbidden ? entry : entry * weight;
  ModelTerms terms{
      .unary = Costs(std::move(costs)),
      .pairwise = LabelMatrix(classes, std::move(matrix)),
      .topology = options_.topology,
      .weights = Costs(mrf::EdgeWeights(
          used.extent(), options_.topology, used,
          ChooseAffinity(image_, typical_, model_, prior_, options_.topology), options_.spacing))};
  // Sixteen-bit lanes then suffice, unless a weight so large would hide the likelihoods.
  if (terms.pairwise.least_step() > 0)
    terms.resolution = std::min(std::max(1.0 / 8, weight / 4096), terms.pairwise.least_step() / 64);
  return Model::Create(std::move(terms));
}

absl::StatusOr<MrfResult> LabelEnergy::SolveQuickly(const Model& model, std::string_view name,
                                                    double share, RunControl& control) const {
  const JobShare part(control, share);
  Stage stage(control, name);
  if (control.observed()) {
    const Labeling start = mrf::CheapestLabels(model.unary());
    stage.Report(0, model.Evaluate(start), [&] { return LabelThumbnail(start); });
  }
  RunControl quiet = control.Quiet();
  const MrfOptions quick{.effort = options_.solver.effort == Effort::kBest ? Effort::kDefault
                                                                           : Effort::kFast};
  GIBBS_ASSIGN_OR_RETURN(MrfResult result, SolveMrf(model, quick, {}, quiet));
  control.AddIterations(quiet.iterations());
  stage.Report(1, result.summary.measurement, [&] { return LabelThumbnail(result.labeling); });
  return result;
}

absl::StatusOr<std::vector<LCurvePoint>> LabelEnergy::Sweep(const Image& costs, double centre,
                                                            int count, RunControl& control) const {
  std::vector<LCurvePoint> curve;
  for (const double weight : SweepWeights(centre, 8, count)) {
    if (control.Interruption()) break;
    GIBBS_ASSIGN_OR_RETURN(const Model model, Build(costs.Clone(), weight));
    GIBBS_ASSIGN_OR_RETURN(
        const MrfResult result,
        SolveQuickly(model, "l-curve", 1.0 / static_cast<double>(count - curve.size()), control));
    curve.push_back({weight, result.summary.measurement.data_energy,
                     result.summary.measurement.prior_energy / weight});
  }
  return curve;
}

bool LabelEnergy::Trial::Matches(const Trial& other, double region_size) const {
  constexpr double kLeastShare = 0.002;
  return errors <=
         other.errors + std::max(std::sqrt(other.errors * region_size), kLeastShare * examples);
}

absl::StatusOr<LabelEnergy::Trial> LabelEnergy::Try(const Image& costs, double weight,
                                                    const Labeling& training, double share,
                                                    RunControl& control) const {
  constexpr double kLeastBlocks = 50000;
  constexpr double kMostBlock = 8;
  const Extent extent = costs.extent();
  Trial trial{.weight = weight};
  // Such a prior leaves nothing much smaller than its weight in pixels anyway.
  if (prior_ == LabelPrior::kPotts && extent.depth == 1 && !options_.adjacency) {
    trial.block = static_cast<int>(
        std::clamp(std::min(weight, std::sqrt(static_cast<double>(extent.pixels()) / kLeastBlocks)),
                   1.0, kMostBlock));
  }
  const auto reduce = [&](const Image& planes) {
    return trial.block == 1
               ? planes.Clone()
               : BlockMeans(planes, {}, extent, {trial.block, trial.block}, std::identity());
  };
  GIBBS_ASSIGN_OR_RETURN(const Model model,
                         Build(reduce(costs), weight / trial.block, reduce(image_.weight)));
  GIBBS_ASSIGN_OR_RETURN(MrfResult result, SolveQuickly(model, "validation", share, control));
  trial.labeling = std::move(result.labeling);
  const auto counts =
      SumOverRows(extent, 1, std::valarray<double>(2), [&](int row, std::valarray<double>& sums) {
        const Label* found = trial.labeling.Row(row / trial.block);
        for (int x = 0; x < extent.width; ++x) {
          if (training.Row(row)[x] == 0 || image_.weight.Row(row)[x] == 0) continue;
          sums[0] += 1;
          sums[1] += model_.classes[found[x / trial.block]].label != training.Row(row)[x] ? 1 : 0;
        }
      });
  trial.examples = counts[0];
  trial.errors = counts[1];
  return trial;
}

Labeling LabelEnergy::Enlarged(const Trial& trial) const {
  Labeling labeling(image_.values.extent(), 1);
  ForEachRow(labeling.extent(), 2, [&](int row) {
    for (int x = 0; x < labeling.width(); ++x)
      labeling.Row(row)[x] = trial.labeling.Row(row / trial.block)[x / trial.block];
  });
  return labeling;
}

}  // namespace gibbs::labeling
