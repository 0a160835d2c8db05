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
#include "engine/core/opencv_view.h"
#include "engine/motion/flow_layout.h"
#include "engine/motion/flow_steps.h"
#include "engine/motion/homography.h"
#include "engine/motion/pyramid.h"
#include "engine/motion/weighted_median.h"

namespace gibbs::motion {
namespace {

struct LevelPlan {
  int warps;
  int iterations;            // Of each warp.
  int weighted_medians = 0;  // After the last so many warps; the others have a plain median.
  int radius = 7;            // Of their window,
  int sparsity = 1;          // in which one pixel in so many counts.

  MedianWindow window() const {
    return {.radius = radius, .sparsity = sparsity, .spatial_deviation = 7, .colour_deviation = 5};
  }
};

// Fitted on the Middlebury pairs and the motion set.
LevelPlan PlanFor(const WarpingOptions& options, int level) {
  const Effort effort = options.effort;
  if (options.model != FlowModel::kRobust)
    return {.warps = ByEffort(effort, 2, 5, 12), .iterations = ByEffort(effort, 16, 32, 64)};
  // For levels 0, 1, and those beyond. More work at level 1 would let hidden parts drift.
  using Plans = std::array<LevelPlan, 3>;
  constexpr LevelPlan kQuickCoarse{
      .warps = 3, .iterations = 16, .weighted_medians = 2, .radius = 6, .sparsity = 7};
  constexpr Plans kFast = {kQuickCoarse, {.warps = 1, .iterations = 16}, kQuickCoarse};
  constexpr Plans kDefault = {
      {{.warps = 3, .iterations = 24, .weighted_medians = 1, .sparsity = 7},
       {.warps = 3, .iterations = 16, .weighted_medians = 2, .sparsity = 5},
       {.warps = 5, .iterations = 16, .weighted_medians = 3, .sparsity = 5}}};
  constexpr Plans kBest = {{{.warps = 8, .iterations = 32, .weighted_medians = 5, .sparsity = 2},
                            {.warps = 3, .iterations = 16, .weighted_medians = 3},
                            {.warps = 8, .iterations = 40, .weighted_medians = 5}}};
  return ByEffort(effort, kFast, kDefault, kBest)[std::min(level, 2)];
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
  LevelSolver(const Image& first, const Image& second, const Image& guide, Image flow, Image slopes,
              const WarpingOptions& options, const LevelPlan& plan)
      : first_(first),
        second_(second),
        guide_(guide),
        plan_(plan),
        prior_{options.model, static_cast<float>(options.lambda), EdgeWeights(options.model, guide),
               std::move(slopes)},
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
                 ? WeightedMedian(flow(), guide_, Visibility(Pair()), plan_.window())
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

bool SkipsFullSize(const WarpingOptions& options) {
  return options.model == FlowModel::kRobust && options.effort == Effort::kFast;
}

// What the finest level compares.
Image Compared(const Image& picture, const WarpingOptions& options) {
  return options.model == FlowModel::kRobust && options.effort != Effort::kFast
             ? GaussianSmoothed(picture, 0.7)
             : Brightness(picture);
}

SolveSummary DriveLevel(LevelSolver& solver, const LevelPlan& plan, int level,
                        RunControl& control) {
  return Drive(solver, {.max_iterations = plan.warps, .measure_interval = plan.warps},
               "level " + std::to_string(level), control);
}

// The pair is the original's level `reduced`.
WarpingResult SolveWhole(const PicturePair& pair, const WarpingOptions& options, int reduced,
                         RunControl& control) {
  constexpr int kInitialLevel = 2;  // An initial flow may then be off by about ten pixels.
  const int levels = PyramidLevels(pair.first.extent(), 10);
  const int finest = SkipsFullSize(options) && reduced == 0 ? std::min(levels - 1, 1) : 0;
  std::array<std::vector<Image>, 2> pyramids;
  ParallelFor(2, [&](int index) {
    const Image& picture = index == 0 ? pair.first : pair.second;
    pyramids[index] = Pyramid(Compared(picture, options), levels);
  });
  const auto& [firsts, seconds] = pyramids;

  WarpingResult result;
  int coarsest = levels - 1;
  std::optional<FlowLayout> layout;
  if (options.initial != nullptr) {
    coarsest = std::min(coarsest, kInitialLevel);
    result.flow = std::move(Pyramid(options.initial->Clone(), coarsest + 1).back());
    Scale(result.flow, std::ldexp(1, -coarsest));
  } else if (options.search) {
    const JobShare share(control, 0.4);
    layout = FindLayout(firsts, seconds, options.effort, options.seed, control);
    coarsest = layout->level;
    result.flow = std::move(layout->flow);
  } else {
    result.flow = Image(firsts.back().extent(), 2);
  }
  for (int level = coarsest; level >= 0; --level) {
    if (level < coarsest) result.flow = Doubled(result.flow, firsts[level].extent());
    if (level < coarsest && (level < finest || control.Interruption())) continue;
    const LevelPlan plan = PlanFor(options, reduced + level);
    const JobShare share(control, LevelShare(std::max(0, level - finest)));
    // Edges guide the prior and the medians; at full size, unsmoothed.
    LevelSolver solver(firsts[level], seconds[level], level == 0 ? pair.first : firsts[level],
                       std::move(result.flow),
                       layout ? layout->Slopes(level, firsts[level].extent()) : Image(), options,
                       plan);
    result.summary = DriveLevel(solver, plan, reduced + level, control);
    result.flow = std::move(solver.flow());
  }
  result.summary.stop_reason = control.Interruption().value_or(result.summary.stop_reason);
  return result;
}

double WholeBytes(Extent extent, int channels) {
  // Three pyramids, the second picture padded and warped, the terms, and the filters' copies.
  const double level = Interpolator::Bytes(extent, 3 * channels + kDataChannels + 18) +
                       variational::Wavefront::Bytes(extent, 2);
  return Interpolator::Bytes(extent, 3 * channels) + std::max(level, FindLayoutBytes(extent));
}

OverlappingTiles TilesFor(Extent extent, int channels, double tile_bytes) {
  constexpr int kMargin = 48;
  return {extent, {kMargin, kMargin}, tile_bytes, [=](Extent size) {
            return WholeBytes(size, channels);
          }};
}

void AddToFlow(Point shift, Image& flow) {
  AsMat(flow, 0) += shift.x;
  AsMat(flow, 1) += shift.y;
}

// The part of the second picture that a tile moves into. Where its motions differ by more than half
// its size, the extremes count as leaving the picture.
Cuboid Destination(Cuboid tile, const Image& flow, Extent picture) {
  constexpr int kSlack = 16;
  const auto along = [&](int part, int start, int size, int whole) {
    double least = 0;
    double greatest = 0;
    cv::minMaxLoc(AsMat(flow, part), &least, &greatest);
    const double mean = cv::mean(AsMat(flow, part))[0];
    const auto place = [&](double motion, int offset, int first, int last) {
      return static_cast<int>(std::clamp<double>(
          start + offset + std::clamp(motion, mean - size / 4.0, mean + size / 4.0), first, last));
    };
    const int begin = place(least, -kSlack, 0, whole - 1);
    return std::pair(begin, place(greatest, size + kSlack, begin + 1, whole) - begin);
  };
  const auto [left, width] = along(0, tile.corner.x, tile.size.width, picture.width);
  const auto [top, height] = along(1, tile.corner.y, tile.size.height, picture.height);
  return {{left, top}, {width, height}};
}

// Halves a large pair until it can be solved whole, and refines each larger size in tiles.
WarpingResult Solve(const PicturePair& pair, const WarpingOptions& options, int reduced,
                    RunControl& control) {
  const Extent extent = pair.first.extent();
  const OverlappingTiles tiles = TilesFor(extent, pair.first.channels(), options.tile_bytes);
  if (tiles.single()) return SolveWhole(pair, options, reduced, control);
  const bool refine = !SkipsFullSize(options) || reduced > 0;
  WarpingResult result;
  {
    const JobShare share(control, refine ? 0.35 : 1);
    Image initial = options.initial != nullptr ? Halved(*options.initial) : Image();
    Scale(initial, 0.5);
    WarpingOptions halved = options;
    halved.initial = initial.empty() ? nullptr : &initial;
    result = Solve({Halved(pair.first), Halved(pair.second)}, halved, reduced + 1, control);
  }
  result.flow = Doubled(result.flow, extent);
  if (!refine) return result;
  const Image start = std::exchange(result.flow, {});
  const LevelPlan plan = PlanFor(options, reduced);
  const auto solve = [&](const OverlappingTiles::Tile& tile, RunControl& own) {
    Image flow = Crop(start, tile.solved);
    SolveSummary summary{.stop_reason = own.Interruption().value_or(StopReason::kConverged)};
    if (!own.Interruption()) {
      const Cuboid seen = Destination(tile.solved, flow, extent);
      const Point shift{tile.solved.corner.x - seen.corner.x, tile.solved.corner.y - seen.corner.y};
      AddToFlow(shift, flow);
      const Image guide = Crop(pair.first, tile.solved);
      const Image first = Compared(guide, options);
      LevelSolver solver(first, Compared(Crop(pair.second, seen), options), guide, std::move(flow),
                         {}, options, plan);
      summary = DriveLevel(solver, plan, reduced, own);
      flow = std::move(solver.flow());
      AddToFlow({-shift.x, -shift.y}, flow);
    }
    Paste(flow, tile, extent, result.flow);
    return summary;
  };
  result.summary =
      *tiles.Solve(control, solve, [&] { return Thumbnail(result.flow, std::identity()); });
  return result;
}

}  // namespace

WarpingResult SolveByWarping(const PicturePair& pair, const WarpingOptions& options,
                             RunControl& control) {
  return Solve(pair, options, 0, control);
}

double WarpingBytes(Extent extent, int channels, double tile_bytes) {
  const OverlappingTiles tiles = TilesFor(extent, channels, tile_bytes);
  if (tiles.single()) return WholeBytes(extent, channels);
  const Extent half{DivideRoundingUp(extent.width, 2), DivideRoundingUp(extent.height, 2)};
  return std::max(Image::Bytes(half, 2 * channels + 2) + WarpingBytes(half, channels, tile_bytes),
                  Image::Bytes(extent, 4) + WholeBytes(tiles.largest(), channels));
}

}  // namespace gibbs::motion
