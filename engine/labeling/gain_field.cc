#include "engine/labeling/gain_field.h"

#include <Eigen/Cholesky>
#include <cmath>

#include "engine/labeling/gaussians.h"

namespace gibbs::labeling {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// Chosen on brain scans with and without shading, against photographs and radar scenes.
constexpr int kUsualDegree = 2;
constexpr double kLeastPredictedShare = 0.04;  // Of the residuals' squares.
constexpr double kLeastSeparationGain = 1.02;
constexpr int kSamples = 8192;
constexpr int kMostRounds = 40;
constexpr double kChangeAtRest = 3e-4;  // Of the log gain, as a root mean square.
constexpr double kMostLogGain = 1.5;
constexpr double kRidge =
    1e-4;  // Of the total weight; it holds the terms that the pixels leave open.
constexpr double kOutlierSquares = 8;  // A residual of so many mean squares has half the weight.

// From -1 to 1 along an axis.
double Coordinate(int at, int size) { return (2 * at + 1.0) / size - 1; }

// The exponents of x, y and z in each term.
std::vector<Point> Terms(Extent extent, int degree) {
  std::vector<Point> terms;
  for (int z = 0; z <= std::min(degree, extent.depth - 1); ++z) {
    for (int y = 0; y <= std::min(degree - z, extent.height - 1); ++y) {
      for (int x = 0; x <= std::min(degree - z - y, extent.width - 1); ++x)
        terms.push_back({x, y, z});
    }
  }
  return terms;
}

double Power(double base, int exponent) {
  double power = 1;
  for (int i = 0; i < exponent; ++i) power *= base;
  return power;
}

// A term without its power of x.
double RowFactor(Point term, Extent extent, int row) {
  return Power(Coordinate(row % extent.height, extent.height), term.y) *
         Power(Coordinate(row / extent.height, extent.depth), term.z);
}

class GainFit {
 public:
  GainFit(const Samples& image, int classes, int degree)
      : extent_(image.values.extent()), terms_(Terms(extent_, degree)) {
    const std::vector<PixelPosition> pixels =
        PickPixels(extent_, kSamples, [&](int row, int x) { return image.weight.Row(row)[x] > 0; });
    const Samples samples = GatherSamples(image.values, pixels);
    const BandScale scale = MeasureBands(samples);
    const Mixture clusters = Cluster(samples, classes, scale);
    const int bands = image.values.channels();
    values_.resize(bands, std::ssize(pixels));
    means_.resize(bands, classes);
    basis_.resize(std::ssize(terms_), std::ssize(pixels));
    for (int band = 0; band < bands; ++band) {
      for (int k = 0; k < classes; ++k)
        means_(band, k) = clusters[k].mean[band] / scale.deviation[band];
      for (int i = 0; i < values_.cols(); ++i)
        values_(band, i) =
            image.values.Row(pixels[i].row, band)[pixels[i].x] / scale.deviation[band];
    }
    for (int i = 0; i < basis_.cols(); ++i) {
      for (int term = 0; term < basis_.rows(); ++term)
        basis_(term, i) = RowFactor(terms_[term], extent_, pixels[i].row) *
                          Power(Coordinate(pixels[i].x, extent_.width), terms_[term].x);
    }
    coefficients_ = VectorXd::Zero(basis_.rows());
    gains_ = VectorXd::Ones(values_.cols());
    labels_.resize(pixels.size());
    for (int round = 0; round < 3; ++round) FitClasses();
  }

  // The share of the squared residuals that gains fitted to the other classes take away.
  double PredictedShare() const {
    const std::vector<Equations> own = ClassEquations();
    const Equations all = Sum(own);
    double saved = 0;
    for (const Equations& left_out : own) {
      VectorXd step = Equations{all.matrix - left_out.matrix, all.right - left_out.right}.Solve();
      // The class's own mean takes up the constant.
      if (left_out.matrix(0, 0) > 0)
        step[0] += (left_out.right[0] - left_out.matrix.row(0).dot(step)) / left_out.matrix(0, 0);
      saved += step.dot(2 * left_out.right - left_out.matrix.lazyProduct(step));
    }
    return saved / (within_ + 1e-30);
  }

  // The scatter between the classes over that within them.
  double Separation() const { return between_ / (within_ + 1e-30); }

  void Converge() {
    for (int round = 0; round < kMostRounds; ++round) {
      VectorXd step = Sum(ClassEquations()).Solve();
      step[0] -= basis_.rowwise().mean().dot(step);
      coefficients_ += step;
      gains_ = basis_.transpose()
                   .lazyProduct(coefficients_)
                   .cwiseMax(-kMostLogGain)
                   .cwiseMin(kMostLogGain)
                   .array()
                   .exp();
      FitClasses();
      if (basis_.transpose().lazyProduct(step).norm() < kChangeAtRest * std::sqrt(gains_.size()))
        break;
    }
  }

  Image Render() const {
    const ClassKernels kernels = SelectClassKernels();
    Image gain(extent_, 1);
    ForEachRow(extent_, 8, [&](int row) {
      std::array<float, kMaxGainDegree + 1> along{};
      for (int term = 0; term < std::ssize(terms_); ++term)
        along[terms_[term].x] +=
            static_cast<float>(coefficients_[term] * RowFactor(terms_[term], extent_, row));
      for (int x = 0; x < extent_.width; ++x) {
        const auto u = static_cast<float>(Coordinate(x, extent_.width));
        float sum = 0;
        for (int power = kMaxGainDegree; power >= 0; --power) sum = sum * u + along[power];
        gain.Row(row)[x] = std::min<float>(std::max<float>(sum, -kMostLogGain), kMostLogGain);
      }
      kernels.exponentiate(gain.Row(row), extent_.width);
    });
    return gain;
  }

 private:
  // Of a Gauss-Newton step of the coefficients.
  struct Equations {
    VectorXd Solve() const {
      const double ridge = kRidge * matrix(0, 0) + 1e-30;
      return (matrix + ridge * MatrixXd::Identity(matrix.rows(), matrix.cols())).llt().solve(right);
    }

    MatrixXd matrix;
    VectorXd right;
  };

  static Equations Sum(const std::vector<Equations>& parts) {
    Equations sum = parts[0];
    for (const Equations& part : std::span(parts).subspan(1)) {
      sum.matrix += part.matrix;
      sum.right += part.right;
    }
    return sum;
  }

  std::vector<Equations> ClassEquations() const {
    const Eigen::Index terms = basis_.rows();
    std::vector<Equations> own(means_.cols(),
                               {MatrixXd::Zero(terms, terms), VectorXd::Zero(terms)});
    for (int i = 0; i < values_.cols(); ++i) {
      const auto expected = gains_[i] * means_.col(labels_[i]);
      own[labels_[i]].matrix += (weights_[i] * expected.squaredNorm() * basis_.col(i))
                                    .lazyProduct(basis_.col(i).transpose());
      own[labels_[i]].right +=
          weights_[i] * expected.dot(values_.col(i) - expected) * basis_.col(i);
    }
    return own;
  }

  // One round of k-means under the present gain.
  void FitClasses() {
    ThrowIfCancelled();
    VectorXd squares = VectorXd::Constant(values_.cols(), std::numeric_limits<double>::max());
    for (int i = 0; i < values_.cols(); ++i) {
      for (int k = 0; k < means_.cols(); ++k) {
        const double square = (values_.col(i) - gains_[i] * means_.col(k)).squaredNorm();
        if (square < squares[i]) labels_[i] = k;
        squares[i] = std::min(squares[i], square);
      }
    }
    weights_ = (1 + squares.array() / (kOutlierSquares * squares.mean() + 1e-30)).inverse();
    MatrixXd sums = MatrixXd::Zero(means_.rows(), means_.cols());
    VectorXd mass = VectorXd::Zero(means_.cols());
    for (int i = 0; i < values_.cols(); ++i) {
      sums.col(labels_[i]) += weights_[i] * gains_[i] * values_.col(i);
      mass[labels_[i]] += weights_[i] * gains_[i] * gains_[i];
    }
    const VectorXd centre = sums.rowwise().sum() / mass.sum();
    within_ = weights_.dot(squares);
    between_ = 0;
    for (int k = 0; k < means_.cols(); ++k) {
      if (mass[k] > 0) means_.col(k) = sums.col(k) / mass[k];
      between_ += mass[k] * (means_.col(k) - centre).squaredNorm();
    }
  }

  Extent extent_;
  std::vector<Point> terms_;
  // A column for each sample, or class. Bands are divided by their deviations, but not centred.
  MatrixXd values_;
  MatrixXd means_;
  MatrixXd basis_;
  VectorXd coefficients_;
  VectorXd gains_;
  VectorXd weights_;
  std::vector<int> labels_;
  double within_ = 0;
  double between_ = 0;
};

}  // namespace

GainField EstimateGain(const Samples& image, int classes, std::optional<int> degree) {
  if (degree == 0) return {};
  GainFit fit(image, classes, degree.value_or(kUsualDegree));
  if (!degree && !(fit.PredictedShare() > kLeastPredictedShare)) return {};
  const double separation = fit.Separation();
  fit.Converge();
  if (!degree && !(fit.Separation() > kLeastSeparationGain * separation)) return {};
  return {degree.value_or(kUsualDegree), fit.Render()};
}

void DivideByGain(const Image& gain, Image& bands) {
  ForEachRow(gain.extent(), bands.channels(), [&](int row) {
    for (int band = 0; band < bands.channels(); ++band) {
      float* values = bands.Row(row, band);
      for (int x = 0; x < bands.width(); ++x) values[x] /= gain.Row(row)[x];
    }
  });
}

}  // namespace gibbs::labeling
