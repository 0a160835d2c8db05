#include "engine/labeling/label_options.h"

#include <algorithm>
#include <cmath>

#include "engine/core/checks.h"
#include "engine/labeling/gain_field.h"

namespace gibbs::labeling {
namespace {

absl::Status CheckAdjacency(const LabelMatrix& matrix) {
  for (int a = 0; a < matrix.labels(); ++a) {
    GIBBS_REQUIRE(matrix(a, a) != kForbidden, "adjacency: entry (", a, ", ", a,
                  ") forbids a class to touch itself");
    for (int b = 0; b < matrix.labels(); ++b) {
      GIBBS_REQUIRE(std::abs(matrix(a, b)) <= 1e30 || matrix(a, b) == kForbidden,
                    "adjacency: entry (", a, ", ", b, ") is ", matrix(a, b));
      GIBBS_REQUIRE(matrix(a, b) == matrix(b, a), "adjacency: entries (", a, ", ", b, ") and (", b,
                    ", ", a, ") differ");
    }
  }
  return absl::OkStatus();
}

}  // namespace

Likelihood LabelOptions::ChosenLikelihood() const {
  if (model) return model->likelihood;
  if (likelihood != Likelihood::kAuto) return likelihood;
  if (components || covariance != Covariance::kAuto) return Likelihood::kGaussian;
  if (!classes) return Likelihood::kEnsemble;
  // Without a spatial prior, classes overlap so much that heavy tails would blur them further.
  return prior == LabelPrior::kNone ? Likelihood::kGaussian : Likelihood::kStudent;
}

absl::Status LabelOptions::Validate(int bands, bool trained, bool scored) const {
  const Likelihood kind = ChosenLikelihood();
  GIBBS_REQUIRE((classes ? 1 : 0) + (trained ? 1 : 0) + (model ? 1 : 0) + (scored ? 1 : 0) == 1,
                "classes: give exactly one of classes, train, model and probabilities");
  GIBBS_REQUIRE(!logits || scored, "logits: it needs probabilities");
  GIBBS_REQUIRE(!scored || (likelihood == Likelihood::kAuto && kind == Likelihood::kEnsemble &&
                            !learn_proportions && gain_degree.value_or(0) == 0),
                "probabilities: they take the place of a likelihood, its options and a gain");
  GIBBS_REQUIRE(gain_degree.value_or(0) >= 0 && gain_degree.value_or(0) <= kMaxGainDegree,
                "gain_degree: ", *gain_degree, " is not from 0 to ", kMaxGainDegree);
  GIBBS_REQUIRE(!classes || kind != Likelihood::kEnsemble,
                "likelihood: ensemble needs a training mask");
  GIBBS_REQUIRE(bands <= kMaxBands, "bands: there are ", bands, "; the limit is ", kMaxBands);
  GIBBS_REQUIRE(!classes || (*classes >= 1 && *classes <= kMaxClasses), "classes: ", *classes,
                " is not from 1 to ", kMaxClasses);
  GIBBS_REQUIRE(!classes || kind != Likelihood::kCrf, "likelihood: crf needs a training mask");
  GIBBS_REQUIRE(!components || (*components >= 1 && *components <= kMaxComponents),
                "components: ", *components, " is not from 1 to ", kMaxComponents);
  GIBBS_REQUIRE(components.value_or(1) == 1 ||
                    (trained && (kind == Likelihood::kGaussian || kind == Likelihood::kStudent)),
                "components: only trained Gaussian classes have several");
  GIBBS_REQUIRE(covariance != Covariance::kShared || (classes && kind != Likelihood::kSar),
                "covariance: only Gaussian classes learnt by EM can share one");
  GIBBS_REQUIRE(!looks || kind == Likelihood::kSar, "looks: it needs the likelihood sar");
  GIBBS_REQUIRE(!looks || (*looks > 0 && *looks <= 1e4), "looks: ", *looks,
                " is not above 0 and at most 1e4");
  GIBBS_REQUIRE(std::ranges::all_of(proportions,
                                    [](double share) { return share >= 1e-12 && share <= 1e12; }),
                "proportions: each must be above 0");
  GIBBS_REQUIRE(!learn_proportions || (proportions.empty() && !model),
                "learn_proportions: it does not go with proportions or a model");
  GIBBS_REQUIRE(prior != LabelPrior::kLearnt || kind == Likelihood::kCrf,
                "prior: learnt needs the likelihood crf");
  GIBBS_REQUIRE(prior != LabelPrior::kNone || !(weight || adjacency || l_curve_points != 0),
                "prior: none takes no weight, adjacency or l_curve");
  GIBBS_REQUIRE(!weight || (*weight >= 0 && *weight <= 1e30), "weight: ", *weight,
                " is not from 0 to 1e30");
  GIBBS_RETURN_IF_ERROR(CheckSpacing(spacing));
  GIBBS_REQUIRE(topology != Topology::kEdgeList, "neighbors: the pixels must form a grid");
  GIBBS_RETURN_IF_ERROR(CheckLCurvePoints(l_curve_points));
  if (adjacency) GIBBS_RETURN_IF_ERROR(CheckAdjacency(*adjacency));
  return model ? Prefixed("model.", model->Validate(bands)) : absl::OkStatus();
}

std::vector<int> TrainingLabels(const Labeling& training) {
  std::vector<uint8_t> seen(kLabelValues);
  for (int row = 0; row < training.rows(); ++row) {
    ThrowIfCancelled();
    for (int x = 0; x < training.width(); ++x) seen[training.Row(row)[x]] = 1;
  }
  std::vector<int> labels;
  for (int label = 1; label < kLabelValues; ++label) {
    if (seen[label] != 0) labels.push_back(label);
  }
  return labels;
}

}  // namespace gibbs::labeling
