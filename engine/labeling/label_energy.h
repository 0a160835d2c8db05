#pragma once

#include "engine/labeling/label_options.h"

namespace gibbs::labeling {

// The energy of `label` for any costs of the classes and any weight of the prior, and the ways to
// choose that weight. Its labelings hold class indices.
class LabelEnergy {
 public:
  // A weight, and how it labels the training pixels.
  struct Trial {
    // Whether it is no worse than another, but for chance. Regions of this size err as a whole.
    bool Matches(const Trial& other, double region_size) const;

    double weight = 0;
    double errors = 0;
    double examples = 0;
    int variant = 0;  // The caller's own mark.
    int block = 1;    // Each pixel of the labeling stands for block x block of the image.
    Labeling labeling;
  };

  // What counts as a strong edge is measured on `typical`. All must outlive it.
  LabelEnergy(const Samples& image, const Samples& typical, const ClassModel& model,
              const LabelOptions& options, LabelPrior prior)
      : image_(image), typical_(typical), model_(model), options_(options), prior_(prior) {}

  absl::StatusOr<Model> Build(Image costs, double weight) const {
    return Build(std::move(costs), weight, image_.weight);
  }

  // Solves quickly at `count` weights around `centre`. An interruption leaves the curve shorter.
  absl::StatusOr<std::vector<LCurvePoint>> Sweep(const Image& costs, double centre, int count,
                                                 RunControl& control) const;

  // Solves quickly, and counts the errors on the training pixels, which are not held to their
  // labels. A large image under a firm Potts prior is solved in blocks. It takes this share of the
  // job.
  absl::StatusOr<Trial> Try(const Image& costs, double weight, const Labeling& training,
                            double share, RunControl& control) const;

  // A trial's labeling at the image's size.
  Labeling Enlarged(const Trial& trial) const;

 private:
  absl::StatusOr<Model> Build(Image costs, double weight, const Image& used) const;
  // As one stage, which takes this share of what is left of the job.
  absl::StatusOr<MrfResult> SolveQuickly(const Model& model, std::string_view name, double share,
                                         RunControl& control) const;

  const Samples& image_;
  const Samples& typical_;
  const ClassModel& model_;
  const LabelOptions& options_;
  LabelPrior prior_;
};

}  // namespace gibbs::labeling
