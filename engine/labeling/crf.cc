#include "engine/labeling/crf.h"

#include <cmath>

#include "engine/core/random.h"
#include "engine/labeling/softmax_regression.h"

namespace gibbs::labeling {
namespace {

constexpr int kMaxExamples = 4096;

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
  SoftmaxRegression examples(1 + 3 * bands, static_cast<int>(pixels.size()));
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
  const auto coefficients = examples.Fit({});
  for (int k = 0; k < std::ssize(pixels); ++k) model.classes[k].coefficients = coefficients[k];
}

// Training masks seldom hold a boundary, so pixels of different classes stand in for one.
void TrainEdges(const Samples& image, const std::vector<std::vector<PixelPosition>>& pixels,
                ClassModel& model) {
  const Image& values = image.values;
  SoftmaxRegression examples(1 + values.channels(), 2);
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
  const auto coefficients = examples.Fit({});
  std::ranges::transform(coefficients[1], coefficients[0],
                         std::back_inserter(model.edge_coefficients), std::minus());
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
