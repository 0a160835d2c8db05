#include "server/jobs/common/label_model.h"

#include "server/jobs/common/job.h"

namespace gibbs::jobs {
namespace {

template <class T>
std::vector<T> List(const google::protobuf::RepeatedField<T>& numbers) {
  return {numbers.begin(), numbers.end()};
}
template <class T>
google::protobuf::RepeatedField<T> List(const std::vector<T>& numbers) {
  return {numbers.begin(), numbers.end()};
}

// A triangle of the wrong size gives no covariance, which the engine then reports.
Gaussian Read(const v1::Gaussian& message) {
  Gaussian gaussian{GIBBS_OPTIONAL(message, weight).value_or(1), List(message.mean()),
                    List(message.covariance())};
  const int64_t bands = message.mean_size();
  if (!gaussian.covariance.empty() || message.covariance_triangle_size() != bands * (bands + 1) / 2)
    return gaussian;
  gaussian.covariance.resize(bands * bands);
  for (int i = 0, at = 0; i < bands; ++i) {
    for (int j = 0; j <= i; ++j)
      gaussian.covariance[i * bands + j] = gaussian.covariance[j * bands + i] =
          message.covariance_triangle(at++);
  }
  return gaussian;
}

void Write(const Gaussian& gaussian, v1::Gaussian& message) {
  message.set_weight(gaussian.weight);
  *message.mutable_mean() = List(gaussian.mean);
  const size_t bands = gaussian.mean.size();
  const auto is_narrow = [](double entry) { return static_cast<float>(entry) == entry; };
  if (bands <= labeling::kMostBandsInDoubles ||
      !std::ranges::all_of(gaussian.covariance, is_narrow)) {
    *message.mutable_covariance() = List(gaussian.covariance);
    return;
  }
  for (size_t i = 0; i < bands; ++i) {
    for (size_t j = 0; j <= i; ++j)
      message.add_covariance_triangle(static_cast<float>(gaussian.covariance[i * bands + j]));
  }
}

Voter Read(const v1::Voter& message) {
  Voter voter{.coefficients = List(message.coefficients())};
  for (const v1::DecisionTree& tree : message.trees())
    voter.trees.push_back(
        {List(tree.nodes()), List(tree.thresholds()), List(tree.classes()), List(tree.counts())});
  return voter;
}

void Write(const Voter& voter, v1::Voter& message) {
  *message.mutable_coefficients() = List(voter.coefficients);
  for (const DecisionTree& tree : voter.trees) {
    v1::DecisionTree& entry = *message.add_trees();
    *entry.mutable_nodes() = List(tree.nodes);
    *entry.mutable_thresholds() = List(tree.thresholds);
    *entry.mutable_classes() = List(tree.classes);
    *entry.mutable_counts() = List(tree.counts);
  }
}

}  // namespace

ClassModel FromMessage(const v1::LabelModel& message) {
  ClassModel model{.likelihood = static_cast<Likelihood>(
                       std::max(message.likelihood(), v1::LIKELIHOOD_GAUSSIAN)),
                   .looks = message.looks(),
                   .scale = {List(message.band_means()), List(message.band_deviations())},
                   .edge_coefficients = List(message.edge_coefficients()),
                   .weight = GIBBS_OPTIONAL(message, weight),
                   .degrees_of_freedom = message.degrees_of_freedom(),
                   .linear_share = message.linear_share(),
                   .gain_degree = message.gain_degree()};
  if (message.has_calibration())
    model.calibration = {message.calibration().evidence(), message.calibration().agreement()};
  for (const v1::Voter& voter : message.voters()) model.voters.push_back(Read(voter));
  for (const v1::ClassParameters& given : message.classes()) {
    ClassParameters parameters{
        .label = given.has_label() ? given.label() : static_cast<int>(model.classes.size()) + 1,
        .proportion = GIBBS_OPTIONAL(given, proportion),
        .intensities = List(given.intensities()),
        .coefficients = List(given.coefficients()),
        .examples = given.examples()};
    for (const v1::Gaussian& gaussian : given.components())
      parameters.components.push_back(Read(gaussian));
    for (const v1::Potential& potential : given.potentials()) {
      parameters.potentials.push_back({List(potential.values()), List(potential.costs()),
                                       GIBBS_OPTIONAL(potential, reliability).value_or(1)});
    }
    model.classes.push_back(std::move(parameters));
  }
  return model;
}

v1::LabelModel ToMessage(const ClassModel& model) {
  v1::LabelModel message;
  message.set_likelihood(static_cast<v1::Likelihood>(model.likelihood));
  if (model.likelihood == Likelihood::kSar) message.set_looks(model.looks);
  if (model.likelihood == Likelihood::kStudent)
    message.set_degrees_of_freedom(model.degrees_of_freedom);
  if (model.likelihood == Likelihood::kEnsemble) message.set_linear_share(model.linear_share);
  if (model.gain_degree > 0) message.set_gain_degree(model.gain_degree);
  if (model.calibration) {
    message.mutable_calibration()->set_evidence(model.calibration->evidence);
    message.mutable_calibration()->set_agreement(model.calibration->agreement);
  }
  for (const Voter& voter : model.voters) Write(voter, *message.add_voters());
  if (model.weight) message.set_weight(*model.weight);
  *message.mutable_band_means() = List(model.scale.mean);
  *message.mutable_band_deviations() = List(model.scale.deviation);
  *message.mutable_edge_coefficients() = List(model.edge_coefficients);
  for (const ClassParameters& parameters : model.classes) {
    v1::ClassParameters& entry = *message.add_classes();
    entry.set_label(parameters.label);
    if (parameters.proportion) entry.set_proportion(*parameters.proportion);
    *entry.mutable_intensities() = List(parameters.intensities);
    *entry.mutable_coefficients() = List(parameters.coefficients);
    entry.set_examples(parameters.examples);
    for (const Gaussian& gaussian : parameters.components) Write(gaussian, *entry.add_components());
    for (const Potential& potential : parameters.potentials) {
      v1::Potential& knots = *entry.add_potentials();
      *knots.mutable_values() = List(potential.values);
      *knots.mutable_costs() = List(potential.costs);
      knots.set_reliability(potential.reliability);
    }
  }
  return message;
}

}  // namespace gibbs::jobs
