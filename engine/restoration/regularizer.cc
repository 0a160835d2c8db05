#include "engine/restoration/regularizer.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "engine/restoration/noise/noise_level.h"
#include "engine/restoration/priors.h"
#include "engine/variational/operators/differences.h"
#include "engine/variational/penalties/fidelity.h"

namespace gibbs::restoration {
namespace {

using Family = PriorTraits::Family;

// What the default weight is multiplied by; fitted for least error on photographs.
constexpr double kReweightedGain = 1.2;
constexpr double kSynthesisGain = 2;

bool ByAxis(const RestorationOptions& options, Method method) {
  return options.anisotropic || method.prior == Prior::kAnisotropicTv ||
         method.solver == RestorationSolver::kLabels;
}

bool ByChannel(const RestorationOptions& options, Method method) {
  return options.separate_channels || method.solver == RestorationSolver::kLabels;
}

class Grouping {
 public:
  Grouping(int channels, bool separate) : channels_(channels), separate_(separate) {}

  // The next so many bands are one vector, or one for each channel.
  void Add(int bands, double weight) {
    for (int channel = 0; channel < (separate_ ? channels_ : 1); ++channel) {
      groups.push_back({next_ + channel, separate_ ? bands : bands * channels_,
                        separate_ ? channels_ : 1, static_cast<float>(weight)});
    }
    next_ += bands * channels_;
  }

  std::vector<variational::Group> groups;

 private:
  int channels_;
  bool separate_;
  int next_ = 0;
};

// The deviation of a filter's response to white noise.
double NormOf(const variational::Filter& filter) {
  double square = 0;
  for (const variational::Tap& tap : filter) square += tap.weight * tap.weight;
  return std::sqrt(square);
}

}  // namespace

int ReweightingRounds(const RestorationOptions& options, Method method) {
  return options.reweightings.value_or(TraitsOf(method.prior).family == Family::kFrame ? 1 : 0);
}

variational::GroupTerms ChooseTerms(const Observation& observation,
                                    const RestorationOptions& options, Method method,
                                    RestorationResult& result) {
  const PriorTraits& traits = TraitsOf(method.prior);
  variational::GroupTerms terms{
      {traits.potential, static_cast<float>(options.power.value_or(0.5))}};
  const int joined = ByChannel(options, method) ? 1 : observation.start.channels();
  const double unit = observation.image_unit;
  terms.edge = observation.edge * std::sqrt(joined);
  terms.delta =
      options.delta ? std::clamp(*options.delta / unit, 1e-6, 1e8) : traits.delta * terms.edge;
  const double degree = method.prior == Prior::kLp ? terms.potential.power : traits.degree;
  const double weight_per_lambda = std::pow(terms.delta * unit, degree) / observation.energy_unit;
  double slope = traits.weight * observation.tv_weight * JointGain(joined, ByAxis(options, method));
  if (ReweightingRounds(options, method) > 0) slope *= kReweightedGain;
  if (options.synthesis) slope *= kSynthesisGain;
  result.lambda = options.lambda.value_or(slope * terms.delta / weight_per_lambda);
  terms.weight = std::min(result.lambda * weight_per_lambda, 1e12 * terms.delta * terms.delta);
  if (traits.has_delta()) result.delta = terms.delta * unit;
  if (method.prior == Prior::kL0)
    result.delta = variational::Potential::kNegligible * terms.delta * unit;
  return terms;
}

variational::Energy DataEnergy(const Observation& observation,
                               const variational::Operator& readout) {
  variational::Energy energy{
      .data = {variational::Compose(observation.data.map, readout), observation.data.penalty,
               readout->IsIdentity() ? observation.data.sketch : nullptr,
               observation.data.nonlinear},
      .readout = readout,
      .image_unit = observation.image_unit,
      .energy_unit = observation.energy_unit};
  if (observation.nonnegative) {
    energy.constraint = {readout, std::make_shared<variational::Fidelity>(variational::Observed{
                                      .likelihood = variational::Likelihood::kNonnegative,
                                      .channels = observation.start.channels()})};
  }
  return energy;
}

Regularized Regularize(const Observation& observation, const RestorationOptions& options,
                       Method method, variational::GroupTerms terms) {
  constexpr double kSecondOrderWeight = 2;
  const PriorTraits& traits = TraitsOf(method.prior);
  const Space image = Space::Of(observation.start);
  const int axes = variational::AxisCount(image.extent);
  Grouping grouping(image.channels, ByChannel(options, method));
  variational::Operator readout = variational::Identity(image);
  variational::Operator map;
  Image x;
  if (traits.family == Family::kFrame) {
    const variational::Frame frame = variational::MakeFrame(traits.frame, observation.start);
    if (options.synthesis) {
      readout = variational::FrameSynthesis(frame, image);
      x = variational::FrameCoefficients(frame, observation.start);
      // Free means could make up any image, so they pay for leaving those of the start.
      terms.centre = Image(x.extent(), image.channels);
      BlendInto(x, {}, terms.centre);
    }
    map = options.synthesis ? variational::Identity(Space::Of(x))
                            : variational::FrameAnalysis(frame, image);
    for (const variational::Filter& filter :
         std::span(frame.filters).subspan(options.synthesis ? 0 : 1))
      grouping.Add(1, NormOf(filter));
  } else if (traits.family == Family::kTgv) {
    map = variational::TgvOperator(image, options.spacing);
    grouping.Add(axes, 1);
    grouping.Add(axes * (axes + 1) / 2, kSecondOrderWeight);
  } else {
    map = variational::GradientOperator(image, options.spacing);
    const int joined = ByAxis(options, method) ? 1 : axes;
    for (int axis = 0; axis < axes; axis += joined) grouping.Add(joined, 1);
  }
  if (x.empty()) {
    x = map->domain().Zeros();
    BlendInto(observation.start, {}, x);
  }
  terms.groups = std::move(grouping.groups);
  Regularized result{DataEnergy(observation, readout),
                     std::make_shared<variational::GroupPenalty>(std::move(terms)), std::move(x)};
  result.energy.prior = {map, result.penalty};
  return result;
}

}  // namespace gibbs::restoration
