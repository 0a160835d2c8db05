#pragma once

#include <vector>

#include "engine/labeling/class_model.h"

namespace gibbs::labeling {

// The discriminative model of `label`: p(class | pixel) is the mean vote of a few voters, each a
// blend of a small random forest and a strongly regularised softmax. The forest follows curved
// boundaries between the classes, and the softmax carries their trends to pixels unlike any
// example.
//
// The features are each band's z = (y - mean) / deviation and then each band's mean of z over 5 x 5
// pixels, all squashed by z / (1 + |z| / 6).
//
// The training mask's regions are dealt out into folds, and each voter never sees one fold. So
// every training pixel has a voter to which it is new, and cross-validation needs no further
// training.

struct Folds {
  Labeling of_pixels;      // From 1, and 0 where there is no training pixel.
  double region_size = 1;  // The mean, in pixels.
};

// A connected region of one label stays whole, unless it holds so much of its class that a voter
// would know little of that without it.
Folds DealFolds(const Labeling& training);

// Fills in the voters, and the blend that predicts held-back examples best. `pixels` has the
// examples of each class; `model` has its scale and its classes' labels already.
void TrainEnsemble(const Samples& image, const std::vector<std::vector<PixelPosition>>& pixels,
                   const Labeling& folds, ClassModel& model);

// The votes for each class, which sum to 1. Unless `folds` is empty, a pixel with a fold hears only
// the voter that has not seen it.
Image EnsembleVotes(const ClassModel& model, const Samples& image, const Labeling& folds = {});

// Turns such votes into those of all voters.
void ReleaseFolds(const ClassModel& model, const Samples& image, const Labeling& folds,
                  Image& votes);

// The costs, with the votes moved from the examples' proportions to the classes' own.
Image VoteCosts(const ClassModel& model, const Image& weight, Image votes);

}  // namespace gibbs::labeling
