#include "engine/labeling/label_energy.h"

#include <cmath>
#include <valarray>

#include "engine/labeling/crf.h"
#include "engine/mrf/site_sweeper.h"

namespace gibbs::labeling {
namespace {

constexpr float kLeastAffinity = 0.1F;

mrf::Affinity ChooseAffinity(const Samples& image, const ClassModel& model, LabelPrior prior,
                             Topology topology) {
  if (prior == LabelPrior::kLearnt) return CrfAffinity(model, image.values);
  if (prior != LabelPrior::kContrast) return nullptr;
  const auto used = [&](int row, int x) { return image.weight.Row(row)[x] > 0; };
  std::vector<float> scales;
  for (const double deviation : EstimateBands(image.values, used).deviation) {
    scales.push_back(static_cast<float>(1 / deviation));
  }
  return ContrastAffinity(image.values, image.weight, std::move(scales), topology, kLeastAffinity);
}

}  // namespace

absl::StatusOr<Model> LabelEnergy::Build(double weight) const {
  const int classes = static_cast<int>(model_.classes.size());
  std::vector<double> matrix = options_.adjacency.value_or(LabelMatrix::Potts(classes, 1)).values();
  for (double& entry : matrix) entry = entry == kForbidden ? entry : entry * weight;
  ModelTerms terms{
      .unary = Costs(ClassCosts(model_, image_)),
      .pairwise = LabelMatrix(classes, std::move(matrix)),
      .topology = options_.topology,
      .weights = Costs(mrf::EdgeWeights(image_.values.extent(), options_.topology, image_.weight,
                                        ChooseAffinity(image_, model_, prior_, options_.topology),
                                        options_.spacing))};
  // Sixteen-bit lanes then suffice, unless a weight so large would hide the likelihoods.
  if (terms.pairwise.least_step() > 0)
    terms.resolution = std::min(std::max(1.0 / 8, weight / 4096), terms.pairwise.least_step() / 64);
  return Model::Create(std::move(terms));
}

absl::StatusOr<MrfResult> LabelEnergy::SolveQuickly(double weight, std::string_view name,
                                                    double share, RunControl& control) const {
  GIBBS_ASSIGN_OR_RETURN(const Model model, Build(weight));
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

absl::StatusOr<std::vector<LCurvePoint>> LabelEnergy::Sweep(double centre, int count,
                                                            RunControl& control) const {
  std::vector<LCurvePoint> curve;
  for (const double weight : SweepWeights(centre, 8, count)) {
    if (control.Interruption()) break;
    GIBBS_ASSIGN_OR_RETURN(
        const MrfResult result,
        SolveQuickly(weight, "l-curve", 1.0 / static_cast<double>(count - curve.size()), control));
    curve.push_back({weight, result.summary.measurement.data_energy,
                     result.summary.measurement.prior_energy / weight});
  }
  return curve;
}

absl::StatusOr<double> LabelEnergy::Validate(double least, const Labeling& training,
                                             RunControl& control) const {
  constexpr int kMostTrials = 7;
  std::vector<double> errors;
  double examples = 0;
  for (int trial = 0; trial < kMostTrials && !control.Interruption(); ++trial) {
    GIBBS_ASSIGN_OR_RETURN(const MrfResult result,
                           SolveQuickly(std::ldexp(least, trial), "validation", 1.0 / 3, control));
    const auto counts = SumOverRows(
        training.extent(), 1, std::valarray<double>(2), [&](int row, std::valarray<double>& sums) {
          for (int x = 0; x < training.width(); ++x) {
            if (training.Row(row)[x] == 0 || image_.weight.Row(row)[x] == 0) continue;
            sums[0] += 1;
            sums[1] +=
                model_.classes[result.labeling.Row(row)[x]].label != training.Row(row)[x] ? 1 : 0;
          }
        });
    examples = counts[0];
    errors.push_back(counts[1]);
    if (errors.back() < 2 || (trial > 0 && errors[trial] >= errors[trial - 1])) break;
  }
  if (errors.empty()) return least;
  const double fewest = std::ranges::min(errors);
  const double good_enough = fewest + std::sqrt((fewest + 1) * (1 - fewest / examples));
  const auto first =
      std::ranges::find_if(errors, [=](double count) { return count <= good_enough; });
  return std::ldexp(least, static_cast<int>(first - errors.begin()));
}

double LabelEnergy::TypicalGap() const {
  const double gap = mrf::SummarizeUnary(Costs(ClassCosts(model_, image_))).Typical();
  return gap > 0 ? gap : 1;
}

}  // namespace gibbs::labeling
