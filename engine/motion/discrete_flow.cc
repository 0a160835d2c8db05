#include "engine/motion/discrete_flow.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/parallel.h"
#include "engine/motion/flow_terms.h"
#include "engine/motion/homography.h"
#include "engine/motion/mismatch.h"

namespace gibbs::motion {

absl::StatusOr<DiscreteFlow> SolveDiscreteFlow(const PicturePair& pair, FlowWindow window,
                                               double lambda, const MrfOptions& options,
                                               RunControl& control) {
  constexpr double kTruncation = 4;
  const Extent extent = pair.first.extent();
  const int labels = window.labels();
  const auto u = [&](int label) { return window.step * (label % window.side() - window.radius); };
  const auto v = [&](int label) { return u(label / window.side()); };
  const Interpolator second(pair.second);
  Image unary(extent, labels);
  std::vector<double> matrix;
  for (int label = 0; label < labels; ++label) {
    Image inside;
    const Image warped = Resample(second, Similarity(1, u(label), v(label)), extent, &inside);
    // Where nothing tells vectors apart, the shortest wins.
    const auto tie_break =
        static_cast<float>(0.02 * (std::abs(u(label)) + std::abs(v(label))) / window.step);
    Image costs = Mismatch(pair.first, warped, inside, 7);
    Transform(costs, [=](float cost) { return cost + tie_break; });
    BlendChannel(costs, 0, {}, unary, label);
    for (int other = 0; other < labels; ++other)
      matrix.push_back(lambda * std::min(kTruncation, std::abs(u(label) - u(other)) +
                                                          std::abs(v(label) - v(other))));
  }
  const Image strengths = EdgeWeights(FlowModel::kRobust, pair.first);
  Image weights(extent, 2);
  for (const int axis : {0, 1}) BlendChannel(strengths, 0, {}, weights, axis);
  GIBBS_ASSIGN_OR_RETURN(const Model model, Model::Create({.unary = Costs(std::move(unary)),
                                                           .pairwise = {labels, std::move(matrix)},
                                                           .weights = Costs(std::move(weights)),
                                                           .resolution = 0.02}));
  GIBBS_ASSIGN_OR_RETURN(const MrfResult solved, SolveMrf(model, options, {}, control));
  DiscreteFlow result{Image(extent, 2), solved.solvers, solved.summary};
  ForEachRow(extent, 4, [&](int row) {
    std::transform(solved.labeling.Row(row), solved.labeling.Row(row) + extent.width,
                   result.flow.Row(row, 0), u);
    std::transform(solved.labeling.Row(row), solved.labeling.Row(row) + extent.width,
                   result.flow.Row(row, 1), v);
  });
  return result;
}

double DiscreteFlowBytes(Extent extent, int channels, FlowWindow window,
                         const MrfOptions& options) {
  const ModelSize size{.extent = extent, .labels = window.labels(), .narrow = true};
  return Model::Bytes(size) + SolveMrfBytes(size, options) +
         Interpolator::Bytes(extent, 2 * channels + 6);
}

}  // namespace gibbs::motion
