#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "engine/restoration/blocks/splitting.h"
#include "engine/variational/penalties/fidelity.h"
#include "engine/variational/solvers/energy.h"

namespace gibbs::restoration {

// What a job knows of the image that it seeks: a data term, a start, and the scales from which any
// prior takes its defaults. Restore() joins it with the prior.
//
// Units. A job divides its input by the noise's deviation sigma, so that solvers see noise of
// deviation 1 whatever the input's range, and every square fits single precision. A value here
// times `image_unit` is in the input's units, and so is a cost times `energy_unit`. Under Gaussian
// noise these are sigma and sigma^2. Options and results are always in the input's units.
struct Observation {
  variational::Term data;
  Image start;
  bool nonnegative = false;

  // The part of the unknown image that is returned; all of it by default.
  Point corner;
  std::optional<Extent> view;

  double image_unit = 1;
  double energy_unit = 1;

  // The lambda with which total variation comes closest to a true photograph. Priors on the
  // gradient and in frames scale their defaults from it, by the factors in priors.cc.
  double tv_weight = 1;
  // The size of a step between neighbours that is as likely real as due to noise.
  double edge = 1;

  // The default lambda of the block priors, and the schedule that suits it. Another lambda moves
  // the schedule's end in proportion.
  double block_lambda = 1;
  FrameSplitting::Schedule schedule;
};

// The same for an unknown of this size, whose data term may keep `data_bytes`.
struct ObservationSize {
  Space unknown;
  Space observed;
  double data_bytes = 0;
};

// weights (y - values)^2 / 2. The weights are empty, or have one channel, or one for each.
std::shared_ptr<variational::Fidelity> GaussianFidelity(Image values, Image weights);

// The units and defaults for an operator that loses fine detail, as a blur does, and multiplies
// coarse detail by `gain`. `detail` is NoiseLevel::detail of the observed image over sigma.
Observation InverseDefaults(double sigma, double detail, Effort effort, double gain = 1);

}  // namespace gibbs::restoration
