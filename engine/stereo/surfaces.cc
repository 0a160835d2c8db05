#include "engine/stereo/surfaces.h"

#include <algorithm>
#include <cmath>

#include "engine/core/parallel.h"

namespace gibbs::stereo {
namespace {

// Fitted on the driving, indoor and Middlebury pairs.
constexpr int kSegmentSide = 14;
constexpr motion::AffineFitOptions kFit{
    .tolerance = 2, .jump = 4, .smoothness = 0.5F, .contrast = 40, .rounds = 4};
constexpr float kFullDistinctness = 0.08F;   // A less distinct match weighs less,
constexpr float kLeastDistinctness = 0.02F;  // and below this it yields to the plane.
constexpr float kOnPlane = 0.7F;             // In pixels.
constexpr int kMatchesAcross = 4;            // Of a cell.

}  // namespace

Surfaces FitSurfaces(const Image& picture, const ViewMatch& match, const MrfOptions& options,
                     RunControl& control) {
  Surfaces surfaces{
      motion::FindSegments(picture, motion::SegmentSide(picture.extent(), kSegmentSide))};
  const int step = surfaces.segments.side / kMatchesAcross;
  std::vector<motion::Match> matches;
  for (int y = 0; y < picture.rows(); y += step) {
    for (int x = y / step % step; x < picture.width(); x += step) {
      const float weight =
          match.valid.Row(y)[x] * std::min(1.0F, match.distinctness.Row(y)[x] / kFullDistinctness);
      if (weight > 0)
        matches.push_back(
            {x, y, {match.disparity.Row(y)[x], 0}, weight * static_cast<float>(step * step)});
    }
  }
  motion::AffineFitOptions fit = kFit;
  fit.rounds *= options.effort == Effort::kBest ? 4 : 1;
  fit.seed = options.seed;
  surfaces.fit = motion::FitPiecewiseAffine(surfaces.segments, matches, fit, "planes", control);
  return surfaces;
}

void FillFromSurfaces(const Surfaces& surfaces, DisparityRange range, ViewMatch& match) {
  const Image planes = motion::Render(surfaces.segments, surfaces.fit.functions, 1);
  const auto least = static_cast<float>(range.least);
  const auto greatest = static_cast<float>(range.greatest);
  ForEachRow(planes.extent(), 1, [&](int y) {
    float* own = match.disparity.Row(y);
    for (int x = 0, width = planes.width(); x < width; ++x) {
      const float plane = std::clamp(planes.Row(y)[x], least, greatest);
      const bool sure = match.valid.Row(y)[x] * match.distinctness.Row(y)[x] >= kLeastDistinctness;
      own[x] = sure && std::abs(plane - own[x]) >= kOnPlane ? own[x] : plane;
    }
  });
}

double SurfacesBytes(Extent extent) {
  const int side = motion::SegmentSide(extent, kSegmentSide);
  const int step = side / kMatchesAcross;
  return Image::Bytes(extent, 2) +
         motion::PiecewiseAffineBytes(
             extent, side, (1 + 1.0 * extent.width / step) * (1 + 1.0 * extent.height / step));
}

}  // namespace gibbs::stereo
