#include "server/jobs/common/label_model.h"

#include "server/jobs/common/job.h"

namespace gibbs::jobs {
namespace {

using Numbers = google::protobuf::RepeatedField<double>;

std::vector<double> List(const Numbers& numbers) { return {numbers.begin(), numbers.end()}; }
Numbers List(const std::vector<double>& numbers) { return {numbers.begin(), numbers.end()}; }

}  // namespace

ClassModel FromMessage(const v1::LabelModel& message) {
  ClassModel model{.likelihood = static_cast<Likelihood>(
                       std::max(message.likelihood(), v1::LIKELIHOOD_GAUSSIAN)),
                   .looks = message.looks(),
                   .scale = {List(message.band_means()), List(message.band_deviations())},
                   .edge_coefficients = List(message.edge_coefficients()),
                   .weight = GIBBS_OPTIONAL(message, weight)};
  for (const v1::ClassParameters& given : message.classes()) {
    ClassParameters parameters{
        .label = given.has_label() ? given.label() : static_cast<int>(model.classes.size()) + 1,
        .proportion = GIBBS_OPTIONAL(given, proportion),
        .intensities = List(given.intensities()),
        .coefficients = List(given.coefficients())};
    for (const v1::Gaussian& gaussian : given.components()) {
      parameters.components.push_back({GIBBS_OPTIONAL(gaussian, weight).value_or(1),
                                       List(gaussian.mean()), List(gaussian.covariance())});
    }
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
    for (const Gaussian& gaussian : parameters.components) {
      v1::Gaussian& component = *entry.add_components();
      component.set_weight(gaussian.weight);
      *component.mutable_mean() = List(gaussian.mean);
      *component.mutable_covariance() = List(gaussian.covariance);
    }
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
