#include "engine/labeling/label_tiles.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/core/magnitude.h"
#include "engine/labeling/gain_field.h"
#include "engine/labeling/mosaic.h"

namespace gibbs::labeling {
namespace {

constexpr double kOverviewPixels = 1 << 20;
constexpr int64_t kMosaicPixels = 1 << 22;

int64_t MosaicPixels(Extent tile) { return std::min(kMosaicPixels, tile.pixels() / 2); }

// Every n-th pixel of an image along each axis, and the gain that is estimated on those.
class Overview {
 public:
  Overview(Extent whole, int bands, Extent tile) : step_(StepFor(whole, tile)) {
    const Extent extent = ExtentFor(whole, step_);
    samples_ = {Image(extent, bands), Image(extent, 1)};
  }

  static double Bytes(Extent whole, int bands, Extent tile) {
    return Image::Bytes(ExtentFor(whole, StepFor(whole, tile)), bands + 2);
  }

  void Add(const Samples& image, Cuboid box) {
    ForEachRow(box.size, 1, [&](int row) {
      const int y = box.corner.y + row % box.size.height;
      const int z = box.corner.z + row / box.size.height;
      if (y % step_ != 0 || z % step_ != 0) return;
      for (int x = RoundUp(box.corner.x, step_); x < box.corner.x + box.size.width; x += step_) {
        samples_.weight.Row(RowAt(y, z))[x / step_] = image.weight.Row(row)[x - box.corner.x];
        for (int band = 0; band < image.values.channels(); ++band)
          samples_.values.Row(RowAt(y, z), band)[x / step_] =
              image.values.Row(row, band)[x - box.corner.x];
      }
    });
  }

  // Returns its degree.
  int FindGain(int classes, std::optional<int> degree) {
    if (degree == 0 || RangeOf(samples_.weight).greatest == 0) return 0;
    ClampOutliers(samples_);
    GainField field = EstimateGain(samples_, classes, degree);
    gain_ = std::move(field.gain);
    return field.degree;
  }

  // Empty if there is none.
  Image Gain(Cuboid box) const {
    if (gain_.empty()) return {};
    Image gain(box.size, 1);
    ForEachRow(box.size, 2, [&](int row) {
      const float* coarse = gain_.Row(
          RowAt(box.corner.y + row % box.size.height, box.corner.z + row / box.size.height));
      for (int x = 0; x < box.size.width; ++x)
        gain.Row(row)[x] = coarse[(box.corner.x + x) / step_];
    });
    return gain;
  }

 private:
  static int StepFor(Extent whole, Extent tile) {
    const double most = std::min(kOverviewPixels, static_cast<double>(tile.pixels()));
    int step = 1;
    while (static_cast<double>(ExtentFor(whole, step).pixels()) > most) ++step;
    return step;
  }
  static Extent ExtentFor(Extent whole, int step) {
    return {DivideRoundingUp(whole.width, step), DivideRoundingUp(whole.height, step),
            DivideRoundingUp(whole.depth, step)};
  }
  int RowAt(int y, int z) const { return z / step_ * samples_.weight.extent().height + y / step_; }

  int step_;
  Samples samples_;
  Image gain_;
};

// The options that repeat on a tile what was learnt.
LabelOptions OptionsForTiles(const LabelOptions& options, const LabelResult& learnt, bool scored) {
  LabelOptions own{.prior = learnt.prior,
                   .adjacency = options.adjacency,
                   .weight = learnt.model.weight,
                   .topology = options.topology,
                   .solver = options.solver,
                   .spacing = options.spacing,
                   .gain_degree = 0};
  if (scored) {
    own.proportions = options.proportions;
    own.logits = learnt.logits;
  } else {
    own.model = learnt.model;
  }
  return own;
}

std::vector<int64_t> ClassSizes(const Labeling& labels, const ClassModel& model) {
  std::vector<int64_t> counts(kLabelValues);
  for (int row = 0; row < labels.rows(); ++row) {
    ThrowIfCancelled();
    for (const Label label : std::span(labels.Row(row), labels.width())) ++counts[label];
  }
  std::vector<int64_t> sizes(model.classes.size());
  std::ranges::transform(model.classes, sizes.begin(),
                         [&](const ClassParameters& own) { return counts[own.label]; });
  return sizes;
}

}  // namespace

OverlappingTiles LabelTiles(Extent extent, int bands, int classes, const LabelOptions& options,
                            bool has_matrix) {
  // The outputs that are wanted must not move the tiles.
  LabelOptions plain = options;
  plain.solver.confidence = plain.solver.marginals = false;
  return {extent, Mosaic::PatchSize(extent), options.tile_bytes, [&](Extent size) {
            return Image::Bytes(size, bands) +
                   LabelSamplesBytes(size, bands, classes, plain, has_matrix) -
                   LabelSamplesBytes({1, 1}, bands, classes, plain, has_matrix);
          }};
}

absl::StatusOr<LabelResult> LabelInTiles(const LabelInput& input, int classes,
                                         const OverlappingTiles& tiles, const LabelOptions& options,
                                         RunControl& control) {
  const BandSource& source = input.source;
  bool masked = false;
  const auto read = [&](Cuboid box) {
    Labeling mask = Crop(input.mask, box);
    Image bands = source.read(box, mask);
    masked = masked || !mask.empty();
    return SelectPixels(std::move(bands), mask, options);
  };
  Overview overview(source.extent, source.bands, tiles.largest());
  Mosaic mosaic(source.extent, MosaicPixels(tiles.largest()), input);
  for (const OverlappingTiles::Tile& tile : tiles.All()) {
    GIBBS_ASSIGN_OR_RETURN(const Samples image, read(tile.solved));
    overview.Add(image, tile.solved);
    mosaic.Offer(image, tile);
  }
  const int gain_degree = overview.FindGain(classes, GainDegree(options));
  LabelInput parts;
  Samples typical = std::move(mosaic).Assemble(
      [&](Cuboid box, Image& bands) { DivideByGain(overview.Gain(box), bands); }, parts);
  GIBBS_REQUIRE(!typical.values.empty() || input.training.empty(),
                "train: no pixel that has data has a label other than 0");
  GIBBS_RETURN_IF_ERROR(CheckAnySelected(!typical.values.empty(), masked));
  LabelResult result;
  {
    const JobShare share(control, 0.1);
    LabelOptions level = options;
    level.gain_degree = 0;
    GIBBS_ASSIGN_OR_RETURN(result, LabelSamples(typical, parts, typical, level, true, control));
  }
  GIBBS_RETURN_IF_ERROR(InitialIndices(input.initial.Clone(), result.model).status());

  const LabelOptions fixed = OptionsForTiles(options, result, !input.scores.empty());
  result.labels = Labeling(source.extent, 1);
  if (options.keep_bands) result.bands = Image(source.extent, source.bands);
  const auto solve = [&](const OverlappingTiles::Tile& tile,
                         RunControl& own) -> absl::StatusOr<SolveSummary> {
    GIBBS_ASSIGN_OR_RETURN(Samples image, read(tile.solved));
    const Image gain = overview.Gain(tile.solved);
    if (options.keep_gain) Paste(gain, tile, source.extent, result.gain);
    if (RangeOf(image.weight).greatest == 0) return SolveSummary();
    DivideByGain(gain, image.values);
    LabelInput given{.initial = Crop(input.initial, tile.solved),
                     .scores = Crop(input.scores, tile.solved)};
    GIBBS_ASSIGN_OR_RETURN(const LabelResult part,
                           LabelSamples(image, given, typical, fixed, false, own));
    Paste(part.labels, tile, source.extent, result.labels);
    Paste(part.confidence, tile, source.extent, result.confidence);
    Paste(part.marginals, tile, source.extent, result.marginals);
    if (!result.bands.empty()) Paste(image.values, tile, source.extent, result.bands);
    if (part.solvers.size() > result.solvers.size()) result.solvers = part.solvers;
    return part.summary;
  };
  GIBBS_ASSIGN_OR_RETURN(
      result.summary, tiles.Solve(control, solve, [&] { return LabelThumbnail(result.labels); }));
  result.model.gain_degree = gain_degree;
  result.sizes = ClassSizes(result.labels, result.model);
  return result;
}

double LabelInTilesBytes(Extent extent, Extent tile, int bands, int classes,
                         const LabelOptions& options) {
  const int whole_planes = (options.keep_bands ? bands : 0) + (options.solver.confidence ? 1 : 0) +
                           (options.solver.marginals ? classes : 0) +
                           (options.keep_gain && GainDegree(options) != 0 ? 1 : 0);
  // Gaps and padding add to the mosaic.
  return Labeling::Bytes(extent, 1) + Image::Bytes(extent, whole_planes) +
         Overview::Bytes(extent, bands, tile) + Image::Bytes(tile, bands + 1) +
         1.2 * sizeof(float) * (bands + 1) * static_cast<double>(MosaicPixels(tile));
}

}  // namespace gibbs::labeling
