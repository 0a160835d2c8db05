#pragma once

#include "engine/labeling/ensemble.h"
#include "engine/labeling/label_options.h"

namespace gibbs::labeling {

// How `label` comes by its class model.

// Pixels to learn from when there is no training mask: an image or volume has at most about these.
int64_t SpatialSampleLimit(int bands, int classes, Effort effort);

// By EM with the spatial prior, from k-means. Classes are numbered from 1 by rising mean. Unless
// `weight` is given, the model holds the one that was learnt.
ClassModel DiscoverClasses(const Samples& image, const LabelOptions& options,
                           std::optional<double> weight, RunControl& control);

struct TrainedClasses {
  ClassModel model;
  std::vector<std::vector<PixelPosition>> examples;  // Of each class.
  std::vector<double> shares;                        // Of the mask's pixels, for each class.
  Folds folds;                                       // For the ensemble.
};

// From the labelled pixels of a training mask.
absl::StatusOr<TrainedClasses> TrainClasses(const Samples& image, const Labeling& training,
                                            const LabelOptions& options);

// The weight of the Potts prior that suits an image whose classes are known. For the ensemble, the
// samples hold the classes' costs.
double LearnWeight(const Samples& image, const ClassModel& model, const LabelOptions& options,
                   RunControl& control);

}  // namespace gibbs::labeling
