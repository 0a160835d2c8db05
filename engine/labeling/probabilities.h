#pragma once

#include <optional>
#include <span>

#include "engine/labeling/class_model.h"

namespace gibbs::labeling {

// Class probabilities as costs, and back.

// weight * -log(p + least), where p is each value times its class's factor, over the pixel's sum of
// those. No factors: all 1.
Image BoundedCosts(Image probabilities, const Image& weight, std::span<const double> factors,
                   float least);

// Whether another classifier's scores are logits. They are probabilities if none is negative, and
// they are at most 1 or have the same sum at every pixel.
bool LookLikeLogits(const Image& scores, const Image& weight);

// The costs of such scores. One channel is the score of the second of two classes.
Image ScoreCosts(Image scores, bool logits, const Image& weight, std::span<const double> factors);

// The width in pixels of the doubtful zone along the boundaries between the cheapest classes. It is
// under 1 where pixels err independently, and grows with the blur of a coarse classifier.
double DoubtWidth(const Image& costs, const Image& weight);

// The calibrated probability of class k is proportional to exp(evidence * a_k + agreement * b_k).
// Over the 5 x 5 pixels around, a_k is the log of its mean probability under the costs, and b_k the
// share that is labelled k. Sum-product would count the neighbours' evidence as independent, which
// in real images it is far from.
Image CalibratedMarginals(const Image& costs, const Image& weight, const Labeling& labeling,
                          Calibration calibration);

// The calibration with the least log loss on examples of each class.
Calibration Calibrate(const Image& costs, const Image& weight, const Labeling& labeling,
                      const std::vector<std::vector<PixelPosition>>& examples);

}  // namespace gibbs::labeling
