#include "engine/labeling/softmax_regression.h"

#include <Eigen/Cholesky>

#include "engine/core/cancellation.h"

namespace gibbs::labeling {

void SoftmaxRegression::Add(int label, std::span<const double> features) {
  values_.insert(values_.end(), features.begin(), features.end());
  labels_.push_back(label);
  ++counts_[label];
}

std::vector<std::vector<double>> SoftmaxRegression::Fit(const Options& options) const {
  using Matrix = Eigen::MatrixXd;
  const Eigen::Index count = std::ssize(labels_);
  const Eigen::Index classes = std::ssize(counts_);
  const Eigen::Map<const Matrix> x(values_.data(), features_, count);
  Matrix weighted = x.transpose();
  for (Eigen::Index i = 0; i < count; ++i)
    weighted.row(i) /=
        static_cast<double>(options.balanced ? classes * counts_[labels_[i]] : count);
  Eigen::VectorXd ridge = Eigen::VectorXd::Constant(features_, options.ridge);
  ridge[0] = Options().ridge;
  Matrix hessian = x * weighted / 2;
  hessian.diagonal() += ridge;
  const Matrix inverse = hessian.llt().solve(Matrix::Identity(features_, features_));
  Matrix best = Matrix::Zero(classes, features_);
  Matrix ahead = best;
  for (int iteration = 0; iteration < options.iterations; ++iteration) {
    ThrowIfCancelled();
    Matrix error = ahead * x;
    for (Eigen::Index i = 0; i < count; ++i) {
      error.col(i) = (error.col(i).array() - error.col(i).maxCoeff()).exp();
      error.col(i) /= error.col(i).sum();
      error(labels_[i], i) -= 1;
    }
    const Matrix gradient = error * weighted + ahead * ridge.asDiagonal();
    const Matrix next = ahead - gradient * inverse;
    ahead = next + (next - best) * (iteration / (iteration + 3.0));
    best = next;
  }
  std::vector<std::vector<double>> coefficients;
  for (const auto row : best.rowwise()) coefficients.emplace_back(row.begin(), row.end());
  return coefficients;
}

}  // namespace gibbs::labeling
