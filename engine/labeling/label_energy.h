#pragma once

#include "engine/labeling/label_options.h"

namespace gibbs::labeling {

// The energy of `label` for any weight of the prior, and the ways to choose that weight. Its
// labelings hold class indices.
class LabelEnergy {
 public:
  // All three must outlive it.
  LabelEnergy(const Samples& image, const ClassModel& model, const LabelOptions& options,
              LabelPrior prior)
      : image_(image), model_(model), options_(options), prior_(prior) {}

  absl::StatusOr<Model> Build(double weight) const;

  // Solves quickly at `count` weights around `centre`. An interruption leaves the curve shorter.
  absl::StatusOr<std::vector<LCurvePoint>> Sweep(double centre, int count,
                                                 RunControl& control) const;

  // Doubles the weight from `least` while that helps, and returns the smallest that labels the
  // training pixels as well as any, to within a standard error. The pixels are not held to their
  // labels, and the classes have few parameters, so this measures the weight fairly.
  absl::StatusOr<double> Validate(double least, const Labeling& training,
                                  RunControl& control) const;

  // The typical gap between a pixel's two cheapest classes.
  double TypicalGap() const;

 private:
  // As one stage, which takes this share of what is left of the job.
  absl::StatusOr<MrfResult> SolveQuickly(double weight, std::string_view name, double share,
                                         RunControl& control) const;

  const Samples& image_;
  const ClassModel& model_;
  const LabelOptions& options_;
  LabelPrior prior_;
};

}  // namespace gibbs::labeling
