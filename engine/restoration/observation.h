#pragma once

#include <optional>

#include "engine/restoration/blocks/splitting.h"
#include "engine/variational/solvers/energy.h"

namespace gibbs::restoration {

// What a job knows of the image that it seeks. Values are multiples of `image_unit`, and costs of
// `energy_unit`; both are 1 or near the noise, which keeps everything within single precision.
struct Observation {
  variational::Term data;
  Image start;
  bool nonnegative = false;

  // The part of the unknown image that is returned; all of it by default.
  Point corner;
  std::optional<Extent> view;

  double image_unit = 1;
  double energy_unit = 1;

  // From these, every prior but the block ones takes its defaults.
  double tv_weight = 1;  // Of least error.
  double edge = 1;       // A step between neighbours that is as likely real as not.

  // For the block priors: their weight, and a schedule that suits it.
  double block_lambda = 1;
  FrameSplitting::Schedule schedule;
};

// The same for an unknown of this size, whose data term may keep `data_bytes`.
struct ObservationSize {
  Space unknown;
  Space observed;
  double data_bytes = 0;
};

}  // namespace gibbs::restoration
