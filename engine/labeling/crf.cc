#include "engine/labeling/crf.h"

#include <Eigen/Cholesky>
#include <cmath>

#include "engine/core/random.h"

namespace gibbs::labeling {
namespace {

using Matrix = Eigen::MatrixXd;

constexpr int kMaxExamples = 4096;

// Examples for a softmax regression. Each class has the same total weight.
class Examples {
 public:
  Examples(int features, int classes) : features_(features), counts_(classes) {}

  void Add(int label, const std::vector<double>& features) {
    values_.insert(values_.end(), features.begin(), features.end());
    labels_.push_back(label);
    ++counts_[label];
  }

  // One row of coefficients a class. It minimises the mean log loss plus a small ridge, by
  // Nesterov's method in the metric of Boehning's fixed bound on the Hessian, X X' / 2.
  Matrix Fit() const {
    constexpr double kRidge = 1e-4;
    constexpr int kIterations = 100;
    const Eigen::Index count = std::ssize(labels_);
    const Eigen::Index classes = std::ssize(counts_);
    const Eigen::Map<const Matrix> x(values_.data(), features_, count);
    Matrix weighted = x;
    for (Eigen::Index i = 0; i < count; ++i)
      weighted.col(i) /= static_cast<double>(classes * counts_[labels_[i]]);
    const Matrix transposed = weighted.transpose();
    Matrix hessian = x * transposed / 2;
    hessian.diagonal().array() += kRidge;
    const Matrix inverse = hessian.llt().solve(Matrix::Identity(features_, features_));
    Matrix best = Matrix::Zero(classes, features_);
    Matrix ahead = best;
    for (int iteration = 0; iteration < kIterations; ++iteration) {
      ThrowIfCancelled();
      Matrix error = ahead * x;
      for (Eigen::Index i = 0; i < count; ++i) {
        error.col(i) = (error.col(i).array() - error.col(i).maxCoeff()).exp();
        error.col(i) /= error.col(i).sum();
        error(labels_[i], i) -= 1;
      }
      const Matrix gradient = error * transposed + kRidge * ahead;
      const Matrix next = ahead - gradient * inverse;
      ahead = next + (next - best) * (iteration / (iteration + 3.0));
      best = next;
    }
    return best;
  }

 private:
  Eigen::Index features_;
  std::vector<int> counts_;
  std::vector<double> values_;
  std::vector<int> labels_;
};

std::vector<double> RowOf(const Matrix& matrix, Eigen::Index row) {
  return {matrix.row(row).begin(), matrix.row(row).end()};
}

// Calls `use(class, pixel)` for an even share of kMaxExamples from each class.
template <class Use>
void ForEachExample(const std::vector<std::vector<PixelPosition>>& pixels, Use use) {
  for (int k = 0; k < std::ssize(pixels); ++k) {
    const size_t count = std::min(pixels[k].size(), kMaxExamples / pixels.size());
    for (size_t i = 0; i < count; ++i) use(k, pixels[k][i * pixels[k].size() / count]);
  }
}

void TrainScores(const Samples& image, const std::vector<std::vector<PixelPosition>>& pixels,
                 ClassModel& model) {
  const int bands = image.values.channels();
  const Image local_means = LocalMeans(image);
  Examples examples(1 + 3 * bands, static_cast<int>(pixels.size()));
  ForEachExample(pixels, [&](int k, PixelPosition at) {
    std::vector<double> features = {1};
    for (int band = 0; band < bands; ++band) {
      const auto z = [&](const Image& from) {
        return (from.Row(at.row, band)[at.x] - model.scale.mean[band]) /
               model.scale.deviation[band];
      };
      features.insert(features.end(),
                      {z(image.values), z(image.values) * z(image.values), z(local_means)});
    }
    examples.Add(k, features);
  });
  const Matrix coefficients = examples.Fit();
  for (int k = 0; k < std::ssize(pixels); ++k)
    model.classes[k].coefficients = RowOf(coefficients, k);
}

// Training masks seldom hold a boundary, so pixels of different classes stand in for one.
void TrainEdges(const Samples& image, const std::vector<std::vector<PixelPosition>>& pixels,
                ClassModel& model) {
  const Image& values = image.values;
  Examples examples(1 + values.channels(), 2);
  const auto add = [&](bool alike, PixelPosition a, PixelPosition b) {
    std::vector<double> features = {1};
    for (int band = 0; band < values.channels(); ++band) {
      features.push_back(std::abs(values.Row(a.row, band)[a.x] - values.Row(b.row, band)[b.x]) /
                         model.scale.deviation[band]);
    }
    examples.Add(alike ? 1 : 0, features);
  };
  const RandomStream random(0);
  uint64_t draws = 0;
  ForEachExample(pixels, [&](int k, PixelPosition at) {
    const Offset offset = mrf::kImageOffsets[random.Bits(draws++) % 2];
    const mrf::NeighborSpan span = mrf::Neighbors(values.extent(), at.row, offset);
    const bool has_neighbor = at.x < span.end && image.weight.Row(span.row)[at.x + offset.dx] > 0;
    add(true, at, has_neighbor ? PixelPosition{span.row, at.x + offset.dx} : at);
    if (pixels.size() < 2) return;
    const auto& others =
        pixels[(k + 1 + random.Bits(draws++) % (pixels.size() - 1)) % pixels.size()];
    add(false, at, others[random.Bits(draws++) % others.size()]);
  });
  const Matrix coefficients = examples.Fit();
  model.edge_coefficients = RowOf(coefficients.row(1) - coefficients.row(0), 0);
}

}  // namespace

void TrainCrf(const Samples& image, const std::vector<std::vector<PixelPosition>>& pixels,
              ClassModel& model) {
  ParallelFor(2, [&](int part) { (part == 0 ? TrainScores : TrainEdges)(image, pixels, model); });
}

mrf::Affinity CrfAffinity(const ClassModel& model, const Image& values) {
  return [&model, &values, kernels = SelectClassKernels()](const mrf::EdgeRow& edges,
                                                           float* affinities) {
    const auto [begin, end, other_row] = edges.span;
    std::fill(affinities + begin, affinities + end, -model.edge_coefficients[0]);
    for (int band = 0; band < values.channels(); ++band) {
      const float* own = values.Row(edges.row, band);
      const float* other = values.Row(other_row, band) + edges.offset.dx;
      const auto rate = static_cast<float>(
          std::clamp(model.edge_coefficients[1 + band] / model.scale.deviation[band], -1e20, 1e20));
      for (int x = begin; x < end; ++x) affinities[x] -= rate * std::abs(own[x] - other[x]);
    }
    kernels.exponentiate(affinities, values.width());
    for (int x = begin; x < end; ++x) affinities[x] = 1 / (1 + affinities[x]);
  };
}

}  // namespace gibbs::labeling
