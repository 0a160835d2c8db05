#include "engine/motion/warping.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"

#include "engine/motion/flow_steps.h"
#include "engine/motion/homography.h"
#include "engine/motion/mismatch.h"
#include "engine/motion/pyramid.h"
#include "engine/motion/weighted_median.h"

namespace gibbs::motion {
namespace {

struct LevelPlan {
  int warps;
  int iterations;        // Of each warp.
  int weighted_medians;  // After the last so many warps; the others have a plain median.
  MedianWindow window;
};

// Fitted on the Middlebury pairs. Coarse levels are cheap, so they get more work.
LevelPlan PlanFor(const WarpingOptions& options, int level) {
  const Effort effort = options.effort;
  if (options.model != FlowModel::kRobust)
    return {ByEffort(effort, 2, 5, 12), ByEffort(effort, 16, 32, 64), 0, {}};
  const auto window = [](int radius, int sparsity) { return MedianWindow{radius, sparsity, 7, 5}; };
  if (effort == Effort::kBest) return {8, 40, level == 0 ? 3 : 5, window(7, level == 0 ? 2 : 1)};
  if (effort == Effort::kFast) return {level == 1 ? 1 : 3, 16, level == 1 ? 0 : 1, window(6, 7)};
  if (level == 0) return {2, 24, 1, window(7, 7)};
  return {level == 1 ? 3 : 5, 16, level == 1 ? 1 : 3, window(7, 5)};
}

// The flow of the next finer level.
Image Doubled(const Image& flow, Extent extent) {
  Image doubled = Resample(Interpolator(flow), Similarity(0.5, 0, 0), extent);
  Scale(doubled, 2);
  return doubled;
}

// One level. An iteration is one warp.
class LevelSolver final : public Solver {
 public:
  LevelSolver(const Image& first, const Image& second, const Image& guide, Image flow,
              const WarpingOptions& options, const LevelPlan& plan)
      : first_(first),
        second_(second),
        guide_(guide),
        plan_(plan),
        prior_{options.model, static_cast<float>(options.lambda),
               EdgeWeights(options.model, guide)},
        wavefront_(std::move(flow)),
        terms_(first.extent(), kDataChannels) {}

  int Step(int /*most*/) override {
    if (steps_ == 0) {
      start_energy_ = Measure().energy();
      start_ = flow().Clone();
    }
    if (!data_energy_) Linearize();
    data_energy_.reset();
    IterateFlow(prior_, terms_, plan_.iterations, wavefront_);
    const int left = plan_.warps - ++steps_;
    flow() = left < plan_.weighted_medians
                 ? WeightedMedian(flow(), guide_, Visibility(Pair()), plan_.window)
                 : Median3x3(flow());
    return 1;
  }

  Measurement Measure() override {
    if (!data_energy_) Linearize();
    const Measurement present{*data_energy_, prior_.Energy(flow())};
    if (start_.empty() || present.energy() <= start_energy_) return present;
    // Neither a linearised step nor a median is sure to descend.
    flow() = std::exchange(start_, {});
    data_energy_.reset();
    return Measure();
  }

  Image Preview() const override { return Thumbnail(wavefront_.primal(), std::identity()); }

  Image& flow() { return wavefront_.primal(); }

 private:
  FlowPair Pair() { return {first_, warped_, inside_, flow()}; }

  void Linearize() {
    warped_ = {};
    warped_ = second_.Warp(flow(), &inside_);
    data_energy_ = LinearizeData(prior_.model, Pair(), prior_.step(), terms_);
  }

  const Image& first_;
  Interpolator second_;
  const Image& guide_;
  LevelPlan plan_;
  FlowPrior prior_;
  variational::Wavefront wavefront_;
  Image terms_;
  Image warped_;
  Image inside_;
  std::optional<double> data_energy_;  // Set while the terms are those of the present flow.
  Image start_;
  double start_energy_ = 0;
  int steps_ = 0;
};

}  // namespace

WarpingResult SolveByWarping(const PicturePair& pair, const WarpingOptions& options,
                             RunControl& control) {
  constexpr int64_t kMostSearchedPixels = 30'000;
  const bool robust = options.model == FlowModel::kRobust;
  const bool quick = robust && options.effort == Effort::kFast;
  const int levels = PyramidLevels(pair.first.extent(), 10);
  const int finest = quick ? std::min(levels - 1, 1) : 0;
  std::array<std::vector<Image>, 2> pyramids;
  ParallelFor(2, [&](int index) {
    const Image& picture = index == 0 ? pair.first : pair.second;
    pyramids[index] =
        Pyramid(robust && !quick ? GaussianSmoothed(picture, 0.7) : Brightness(picture), levels);
  });
  const auto& [firsts, seconds] = pyramids;

  const auto searchable = [&](int level) {
    return level >= 0 && pyramids[0][level].extent().pixels() <= kMostSearchedPixels;
  };

  WarpingResult result{Image(firsts.back().extent(), 2)};
  for (int level = levels - 1; level >= 0; --level) {
    if (level + 1 < levels) result.flow = Doubled(result.flow, firsts[level].extent());
    if (level < finest || (control.Interruption() && level + 1 < levels)) continue;
    if (robust && !quick && searchable(level) && !searchable(level - 1))
      AdoptFarMatches(Brightness(firsts[level]), Brightness(seconds[level]),
                      options.effort == Effort::kBest ? 40 : 16, result.flow);
    const LevelPlan plan = PlanFor(options, level);
    // Each level takes about three times as long as the one before.
    const JobShare share(control, 2 / (std::pow(3, level - finest + 1) - 1));
    // Edges guide the prior and the medians; at full size, unsmoothed.
    LevelSolver solver(firsts[level], seconds[level], level == 0 ? pair.first : firsts[level],
                       std::move(result.flow), options, plan);
    result.summary = Drive(solver, {.max_iterations = plan.warps, .measure_interval = plan.warps},
                           "level " + std::to_string(level), control);
    result.flow = std::move(solver.flow());
  }
  result.summary.stop_reason = control.Interruption().value_or(result.summary.stop_reason);
  return result;
}

double WarpingBytes(Extent extent, int channels) {
  // Three pyramids, the second picture padded and warped, the terms, and the filters' copies.
  return Interpolator::Bytes(extent, 6 * channels + kDataChannels + 14) +
         variational::Wavefront::Bytes(extent, 2);
}

}  // namespace gibbs::motion
