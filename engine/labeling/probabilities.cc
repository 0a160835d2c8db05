#include "engine/labeling/probabilities.h"

#include <Eigen/LU>
#include <cmath>
#include <valarray>

#include "engine/core/magnitude.h"

namespace gibbs::labeling {
namespace {

constexpr float kLeastGivenProbability =
    1e-3F;  // So no class costs over 6.9 nats more than another.
constexpr float kLeastLocalProbability = 0.01F;
constexpr double kDoubtfulGap = 2;  // Nats between a pixel's two cheapest classes.

// costs <- softmax(-costs), in one row.
void ToProbabilities(const ClassKernels& kernels, const Image& weight, int row, Image& costs) {
  kernels.update_shares(costs, weight, 0, {}, row, costs);
}

// For each class, its probability and then whether it is the label.
Image Evidence(const Image& costs, const Image& weight, const Labeling& labeling) {
  const ClassKernels kernels = SelectClassKernels();
  const int classes = costs.channels();
  Image evidence(costs.extent(), 2 * classes);
  ForEachRow(costs.extent(), 2 * classes, [&](int row) {
    kernels.update_shares(costs, weight, 0, {}, row, evidence);
    for (int x = 0; x < costs.width(); ++x)
      evidence.Row(row, classes + labeling.Row(row)[x])[x] = 1;
  });
  return evidence;
}

// One row of -a for each class, and then of b.
Image LocalCues(const ClassKernels& kernels, const Image& evidence, const Image& weight, int row) {
  Image cues({evidence.width(), 1}, evidence.channels());
  LocalMeansOfRow(evidence, weight, row, cues.Row(0));
  for (int k = 0; k < evidence.channels() / 2; ++k)
    kernels.negative_log(cues.Row(0, k), cues.width(), kLeastLocalProbability);
  return cues;
}

}  // namespace

Image BoundedCosts(Image probabilities, const Image& weight, std::span<const double> factors,
                   float least) {
  const ClassKernels kernels = SelectClassKernels();
  const int width = probabilities.width();
  const double greatest = factors.empty() ? 1 : std::ranges::max(factors);
  ForEachRow(probabilities.extent(), 2 * probabilities.channels(), [&](int row) {
    std::vector<float> totals(width, std::numeric_limits<float>::min());
    for (int k = 0; k < probabilities.channels(); ++k) {
      const auto factor = static_cast<float>(factors.empty() ? 1 : factors[k] / greatest);
      float* values = probabilities.Row(row, k);
      for (int x = 0; x < width; ++x) totals[x] += values[x] *= factor;
    }
    for (int k = 0; k < probabilities.channels(); ++k) {
      float* values = probabilities.Row(row, k);
      for (int x = 0; x < width; ++x) values[x] /= totals[x];
      kernels.negative_log(values, width, least);
      for (int x = 0; x < width; ++x) values[x] *= weight.Row(row)[x];
    }
  });
  return probabilities;
}

bool LookLikeLogits(const Image& scores, const Image& weight) {
  constexpr float kRounding = 0.05F;  // Of probabilities that were stored as bytes, or resampled.
  ValueRange values;
  ValueRange sums;
  for (int row = 0; row < scores.rows(); ++row) {
    ThrowIfCancelled();
    for (int x = 0; x < scores.width(); ++x) {
      if (weight.Row(row)[x] == 0) continue;
      float sum = 0;
      for (int k = 0; k < scores.channels(); ++k) {
        const float value = scores.Row(row, k)[x];
        values = {std::min(values.least, value), std::max(values.greatest, value)};
        sum += value;
      }
      if (sum > 0) sums = {std::min(sums.least, sum), std::max(sums.greatest, sum)};
    }
  }
  if (values.least < -kRounding) return true;
  return values.greatest > 1 + kRounding &&
         (scores.channels() == 1 || sums.least < (1 - kRounding) * sums.greatest);
}

Image ScoreCosts(Image scores, bool logits, const Image& weight, std::span<const double> factors) {
  const ClassKernels kernels = SelectClassKernels();
  const bool binary = scores.channels() == 1;
  Image values(scores.extent(), binary ? 2 : scores.channels());
  ForEachRow(scores.extent(), 2 * values.channels(), [&](int row) {
    for (int k = 0; k < values.channels(); ++k) {
      const float* given = scores.Row(row, binary ? 0 : k);
      const bool other = binary && k == 0;
      float* value = values.Row(row, k);
      for (int x = 0; x < scores.width(); ++x)
        value[x] =
            logits ? (other ? 0 : -given[x]) : std::max(0.0F, other ? 1 - given[x] : given[x]);
    }
    if (logits) ToProbabilities(kernels, weight, row, values);
  });
  scores = {};
  return BoundedCosts(std::move(values), weight, factors, kLeastGivenProbability);
}

double DoubtWidth(const Image& costs, const Image& weight) {
  // The doubtful pixels, and the edges along the rows that join different classes.
  const std::valarray<double> sums =
      SumOverRows(costs.extent(), costs.channels(), std::valarray<double>(2),
                  [&](int row, std::valarray<double>& sum) {
                    int before = -1;
                    for (int x = 0; x < costs.width(); ++x) {
                      if (weight.Row(row)[x] == 0) {
                        before = -1;
                        continue;
                      }
                      int cheapest = 0;
                      float second = std::numeric_limits<float>::max();
                      for (int k = 1; k < costs.channels(); ++k) {
                        const float least = costs.Row(row, cheapest)[x];
                        second = std::min(second, std::max(least, costs.Row(row, k)[x]));
                        if (costs.Row(row, k)[x] < least) cheapest = k;
                      }
                      sum[0] += second - costs.Row(row, cheapest)[x] < kDoubtfulGap ? 1 : 0;
                      sum[1] += before >= 0 && before != cheapest ? 1 : 0;
                      before = cheapest;
                    }
                  });
  // As many edges again run down the columns.
  return sums[1] > 0 ? sums[0] / (2 * sums[1]) : 0;
}

Image CalibratedMarginals(const Image& costs, const Image& weight, const Labeling& labeling,
                          Calibration calibration) {
  const ClassKernels kernels = SelectClassKernels();
  const Image evidence = Evidence(costs, weight, labeling);
  const int classes = costs.channels();
  const auto evidence_factor = static_cast<float>(calibration.evidence);
  const auto agreement_factor = static_cast<float>(calibration.agreement);
  Image marginals(costs.extent(), classes);
  ForEachRow(costs.extent(), 16 * classes, [&](int row) {
    const Image cues = LocalCues(kernels, evidence, weight, row);
    for (int k = 0; k < classes; ++k) {
      for (int x = 0; x < costs.width(); ++x) {
        marginals.Row(row, k)[x] =
            weight.Row(row)[x] *
            (evidence_factor * cues.Row(0, k)[x] - agreement_factor * cues.Row(0, classes + k)[x]);
      }
    }
    ToProbabilities(kernels, weight, row, marginals);
  });
  return marginals;
}

Calibration Calibrate(const Image& costs, const Image& weight, const Labeling& labeling,
                      const std::vector<std::vector<PixelPosition>>& examples) {
  // On the mean log loss. It pulls towards the default, and keeps an error-free mask from promising
  // certainty.
  constexpr double kRidge = 0.01;
  const ClassKernels kernels = SelectClassKernels();
  const int classes = costs.channels();
  struct Case {
    int x;
    int truth;
    Eigen::Matrix2Xd cues;
  };
  std::vector<std::vector<Case>> rows(costs.rows());
  double count = 0;
  for (int k = 0; k < classes; ++k) {
    for (const auto [row, x] : examples[k])
      rows[row].push_back({x, k, Eigen::Matrix2Xd(2, classes)});
    count += static_cast<double>(examples[k].size());
  }
  const Image evidence = Evidence(costs, weight, labeling);
  ForEachRow(costs.extent(), 16 * classes, [&](int row) {
    if (rows[row].empty()) return;
    const Image cues = LocalCues(kernels, evidence, weight, row);
    for (Case& own : rows[row]) {
      for (int k = 0; k < classes; ++k)
        own.cues.col(k) << -cues.Row(0, k)[own.x], cues.Row(0, classes + k)[own.x];
    }
  });
  // Newton's method, with steps of limited length.
  const Eigen::Vector2d usual(Calibration().evidence, Calibration().agreement);
  Eigen::Vector2d factors = usual / 2;
  Eigen::VectorXd mass(classes);
  for (int iteration = 0; iteration < 10; ++iteration) {
    ThrowIfCancelled();
    Eigen::Vector2d gradient = kRidge * count * (factors - usual);
    Eigen::Matrix2d hessian = kRidge * count * Eigen::Matrix2d::Identity();
    for (const std::vector<Case>& row : rows) {
      for (const Case& own : row) {
        mass = own.cues.transpose().lazyProduct(factors).array().exp();
        mass /= mass.sum();
        const Eigen::Vector2d mean = own.cues.lazyProduct(mass);
        gradient += mean - own.cues.col(own.truth);
        hessian += (own.cues * mass.asDiagonal()).lazyProduct(own.cues.transpose()) -
                   mean * mean.transpose();
      }
    }
    const Eigen::Vector2d step = hessian.inverse() * gradient;
    factors -= step / std::max(1.0, 2 * step.norm());
  }
  return {factors[0], factors[1]};
}

}  // namespace gibbs::labeling
