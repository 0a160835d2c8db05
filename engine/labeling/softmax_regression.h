#pragma once

#include <span>
#include <vector>

namespace gibbs::labeling {

// Multinomial logistic regression. It minimises the mean log loss plus ridge / 2 times the squared
// coefficients, by Nesterov's method in the metric of Boehning's fixed bound on the Hessian, X X'
// / 2.
class SoftmaxRegression {
 public:
  struct Options {
    double ridge = 1e-4;
    int iterations = 100;
    bool balanced = true;  // Each class has the same total weight, however many examples it has.
  };

  // The first feature is the constant 1, whose ridge is always small.
  SoftmaxRegression(int features, int classes) : features_(features), counts_(classes) {}

  void Add(int label, std::span<const double> features);

  // The coefficients of each class.
  std::vector<std::vector<double>> Fit(const Options& options) const;

 private:
  int features_;
  std::vector<int> counts_;
  std::vector<double> values_;
  std::vector<int> labels_;
};

}  // namespace gibbs::labeling
