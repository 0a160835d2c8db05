#include "engine/motion/flow_layout.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "engine/core/arithmetic.h"
#include "engine/motion/patch_search.h"
#include "engine/motion/piecewise_affine.h"
#include "engine/motion/weighted_median.h"

namespace gibbs::motion {
namespace {

// Fitted on the motion set and the Middlebury pairs. Lengths are in the layout's pixels.
constexpr AffineFitOptions kFit{
    .tolerance = 2, .jump = 6, .smoothness = 1, .contrast = 35, .rounds = 6};
constexpr int kQuickRounds = 2;
constexpr std::array kSegmentSides = {8, 6, 10, 8, 6};  // Of the layouts that vote.
constexpr float kSameFlow = 2;                          // Further apart, two votes simply differ.
constexpr float kLeastSlope = 0.02F;                    // Less is more likely an error of the fit.
constexpr int kSlopeMedians = 6;
constexpr int64_t kLeastPixels = 10'000;  // Small pictures have no detail to spare.

// A segment that straddles two motions has a false gradient, so each takes the median of those
// around it.
Image CellSlopes(Extent grid, const std::vector<AffineFunction>& functions) {
  Image slopes(grid, 4);
  for (int index = 0; const AffineFunction& function : functions) {
    for (int part = 0; part < 4; ++part)
      slopes.Row(index / grid.width, part)[index % grid.width] = function(part / 2, part % 2);
    ++index;
  }
  for (int pass = 0; pass < kSlopeMedians; ++pass) slopes = Median3x3(slopes);
  Transform(slopes, [](float slope) { return std::abs(slope) < kLeastSlope ? 0 : slope; });
  return slopes;
}

FlowLayout OneLayout(const std::vector<Image>& firsts, const std::vector<Image>& seconds,
                     const SearchPlan& plan, int least_side, RunControl& control) {
  std::vector<Match> matches;
  {
    const JobShare share(control, 0.6);
    matches = SearchPatches(firsts, seconds, plan, control);
  }
  const Image& picture = firsts[plan.level];
  const Segments segments = FindSegments(picture, SegmentSide(picture.extent(), least_side));
  AffineFitOptions options = kFit;
  options.rounds = plan.finer ? kFit.rounds : kQuickRounds;
  options.seed = plan.seed;
  const AffineFit fit = FitPiecewiseAffine(segments, matches, options, "interpolation", control);
  return {.level = plan.level,
          .flow = Render(segments, fit.functions, 2),
          .cell_slopes = CellSlopes(segments.grid, fit.functions),
          .side = segments.side};
}

// At each pixel, the flow that lies nearest to the others.
Image Vote(const std::vector<FlowLayout>& layouts) {
  Image chosen(layouts[0].flow.extent(), 2);
  ForEachRow(chosen.extent(), 64, [&](int y) {
    for (int x = 0; x < chosen.width(); ++x) {
      const auto at = [&](const FlowLayout& layout) {
        return Eigen::Vector2f(layout.flow.Row(y, 0)[x], layout.flow.Row(y, 1)[x]);
      };
      float least = INFINITY;
      for (const FlowLayout& candidate : layouts) {
        float sum = 0;
        for (const FlowLayout& other : layouts)
          sum += std::min(kSameFlow, (at(candidate) - at(other)).norm());
        if (sum >= least) continue;
        least = sum;
        for (const int part : {0, 1}) chosen.Row(y, part)[x] = at(candidate)[part];
      }
    }
  });
  return chosen;
}

}  // namespace

Image FlowLayout::Slopes(int finer_level, Extent extent) const {
  const int cell = side << (level - finer_level);
  Image slopes(extent, 4);
  ForEachRow(extent, 1, [&](int y) {
    const std::array ends = {extent.width - 1, y + 1 < extent.height ? extent.width : 0};
    for (int part = 0; part < 4; ++part) {
      for (int x = 0, end = ends[part % 2]; x < end; x += cell)
        std::fill_n(slopes.Row(y, part) + x, std::min(cell, end - x),
                    cell_slopes.Row(y / cell, part)[x / cell]);
    }
  });
  return slopes;
}

FlowLayout FindLayout(const std::vector<Image>& firsts, const std::vector<Image>& seconds,
                      Effort effort, uint64_t seed, RunControl& control) {
  SearchPlan plan{.level = std::min(ByEffort(effort, 2, 1, 1), static_cast<int>(firsts.size()) - 1),
                  .finer = effort != Effort::kFast,
                  .seed = seed};
  while (plan.level > 0 && firsts[plan.level].extent().pixels() < kLeastPixels) --plan.level;
  const size_t count = effort == Effort::kBest ? kSegmentSides.size() : 1;
  std::vector<FlowLayout> layouts;
  for (; layouts.empty() || (layouts.size() < count && !control.Interruption()); ++plan.seed) {
    const JobShare share(control, 1.0 / static_cast<double>(count - layouts.size()));
    layouts.push_back(OneLayout(firsts, seconds, plan, kSegmentSides[layouts.size()], control));
  }
  if (layouts.size() > 1) layouts[0].flow = Vote(layouts);
  return std::move(layouts[0]);
}

double FindLayoutBytes(Extent extent) {
  // Only small or narrow pictures are laid out at their full size, where this is still a bound.
  return SearchPatchesBytes(extent) +
         PiecewiseAffineBytes(extent, SegmentSide(extent, std::ranges::min(kSegmentSides)), 0) +
         Image::Bytes(extent, 2 * kSegmentSides.size() + 2);
}

}  // namespace gibbs::motion
