#include "engine/problems/label.h"

#include <algorithm>
#include <utility>

#include "engine/core/checks.h"
#include "engine/core/magnitude.h"
#include "engine/labeling/label_tiles.h"

namespace gibbs {
namespace {

absl::Status CheckInput(const LabelInput& input, const LabelOptions& options) {
  const Extent extent = input.source.extent;
  GIBBS_REQUIRE(std::min({extent.width, extent.height, extent.depth, input.source.bands}) > 0,
                "bands: it is empty");
  GIBBS_RETURN_IF_ERROR(
      options.Validate(input.source.bands, !input.training.empty(), !input.scores.empty()));
  GIBBS_RETURN_IF_ERROR(CheckMask("mask", input.mask, extent));
  GIBBS_RETURN_IF_ERROR(CheckMask("train", input.training, extent));
  GIBBS_RETURN_IF_ERROR(CheckMask("initial", input.initial, extent));
  GIBBS_RETURN_IF_ERROR(CheckMask("validate", input.reference, extent));
  GIBBS_REQUIRE(extent.depth == 1 || IsVolume(options.topology),
                "neighbors: a volume has 6, 18 or 26");
  GIBBS_REQUIRE(input.scores.channels() <= kMaxClasses, "probabilities: they have ",
                input.scores.channels(), " classes; the limit is ", kMaxClasses);
  if (!input.scores.empty())
    GIBBS_RETURN_IF_ERROR(CheckExtent("probabilities", input.scores, extent));
  return options.solver.Validate();
}

int ClassCount(const LabelInput& input, const LabelOptions& options) {
  if (options.model) return static_cast<int>(options.model->classes.size());
  if (!input.scores.empty()) return std::max(2, input.scores.channels());
  return options.classes
             ? *options.classes
             : std::clamp(static_cast<int>(TrainingLabels(input.training).size()), 1, kMaxClasses);
}

absl::StatusOr<LabelResult> LabelWhole(LabelInput& input, const LabelOptions& options,
                                       RunControl& control) {
  if (input.bands.empty()) input.bands = input.source.read({{}, input.source.extent}, input.mask);
  GIBBS_ASSIGN_OR_RETURN(labeling::Samples image,
                         labeling::SelectPixels(std::move(input.bands), input.mask, options));
  GIBBS_RETURN_IF_ERROR(
      labeling::CheckAnySelected(RangeOf(image.weight).greatest > 0, !input.mask.empty()));
  GIBBS_ASSIGN_OR_RETURN(LabelResult result,
                         labeling::LabelSamples(image, input, image, options, false, control));
  result.bands = std::move(image.values);
  return result;
}

}  // namespace

absl::StatusOr<LabelResult> LabelPixels(LabelInput input, const LabelOptions& options,
                                        RunControl& control) {
  if (!input.source.read) {
    input.source = {input.bands.extent(), input.bands.channels(),
                    [&](Cuboid box, Labeling& /*mask*/) { return Crop(input.bands, box); }};
  }
  GIBBS_RETURN_IF_ERROR(CheckInput(input, options));
  const int classes = ClassCount(input, options);
  const OverlappingTiles tiles = labeling::LabelTiles(
      input.source.extent, input.source.bands, classes, options, options.adjacency.has_value());
  GIBBS_ASSIGN_OR_RETURN(LabelResult result,
                         tiles.single()
                             ? LabelWhole(input, options, control)
                             : labeling::LabelInTiles(input, classes, tiles, options, control));
  if (!input.reference.empty()) {
    GIBBS_ASSIGN_OR_RETURN(
        result.accuracy, labeling::MeasureAccuracy(result.labels, input.reference, input.training));
  }
  return result;
}

bool IsLabelledInTiles(Extent extent, int bands, int classes, const LabelOptions& options,
                       bool has_matrix) {
  return !labeling::LabelTiles(extent, bands, classes, options, has_matrix).single();
}

double LabelPixelsBytes(Extent extent, int bands, int classes, const LabelOptions& options,
                        bool has_matrix) {
  const OverlappingTiles tiles = labeling::LabelTiles(extent, bands, classes, options, has_matrix);
  const double tile =
      labeling::LabelSamplesBytes(tiles.largest(), bands, classes, options, has_matrix);
  return tile + (tiles.single() ? 0
                                : labeling::LabelInTilesBytes(extent, tiles.largest(), bands,
                                                              classes, options));
}

}  // namespace gibbs
