#pragma once

#include "engine/core/driver.h"
#include "engine/labeling/label_options.h"

namespace gibbs::labeling {

struct SpatialEmOptions {
  bool learn_classes = true;      // Gaussian, Student or SAR.
  bool values_are_costs = false;  // The samples hold the cost of each class, and not bands.
  bool learn_looks = false;
  // The power of its share of the pixels that is a class's proportion: from 0, none, to 1.
  double proportion_power = 0;
  double least_weight = 1;  // In units of the weight at which regions form.
  Covariance covariance = Covariance::kAuto;
  std::optional<double> weight;  // Of the Potts prior. Unset: learnt.
  Spacing spacing;
};

// EM for a hidden Potts field, with the mean-field approximation as its E step. The energy that it
// reports is the variational free energy, with the prior's normalising constant, so that learning
// the weight lowers it too.
//
// In a smooth Potts field of K classes and z neighbours, a share of about 2 (K - 1) exp(-z weight)
// of the edges disagree. The weight is learnt by matching that to the share in the posterior,
// but is never below that at which regions form, where the formula fails.
//
// Real speckle is correlated, so that several pixels hold the evidence of one. For SAR, the costs
// are divided by their number while learning, and the final weight is multiplied by it.
class SpatialEm final : public Solver {
 public:
  // `samples` must outlive it. With `shares`, the classes are first fitted to those.
  SpatialEm(const Samples& samples, const BandScale& scale, ClassModel model, Image shares,
            const SpatialEmOptions& options);

  const ClassModel& model() const { return model_; }
  double weight() const { return weight_ * speckle_area_; }
  // The posterior probability of each class at each sample.
  const Image& shares() const { return shares_; }

  int Step(int most) override;
  Measurement Measure() override;
  // From before the first step, so the steps that chose between starts count as part of the stage.
  Measurement MeasureStart() override { return first_; }
  Image Preview() const override;

 private:
  void FitClasses();
  Mixture FitMoments() const;
  void ShareCovariance(Mixture& moments) const;
  void UpdateCosts();
  MeanFieldSums UpdateShares(double weight);

  const Samples& samples_;
  const BandScale& scale_;
  SpatialEmOptions options_;
  ClassModel model_;
  Image shares_;
  Image costs_;  // Of the present classes.
  double neighbors_;
  double least_weight_;
  double weight_;
  double sample_count_;
  double speckle_area_;
  int steps_ = 0;
  Measurement first_;
};

inline constexpr double kClassVarianceFloor = 1e-4;

// The correlation between neighbours' deviations from the mean of the class that both are in.
double ResidualCorrelation(const Samples& samples, const BandScale& scale, const Image& shares);

}  // namespace gibbs::labeling
