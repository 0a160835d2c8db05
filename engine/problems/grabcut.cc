#include "engine/problems/grabcut.h"

#include <cmath>

#include "engine/core/checks.h"
#include "engine/core/opencv_view.h"
#include "engine/labeling/grabcut/grabcut_turns.h"
#include "engine/labeling/grabcut/matte.h"

namespace gibbs {
namespace {

// The default weight: without a box, and for each pixel of the side of a square as large as the
// box.
constexpr double kWeightWithoutBox = 60;
constexpr double kWeightPerSide = 0.1;
// The background is learnt from this share of the region's size around it: far colours mislead.
constexpr double kContextShare = 0.15;

double ReducedSide(Effort effort) { return ByEffort(effort, 80.0, 120.0, 400.0); }

Box Clip(Box box, Extent extent) {
  return {std::max(0, box.x0), std::max(0, box.y0), std::min(extent.width, box.x1),
          std::min(extent.height, box.y1)};
}

absl::Status CheckHints(Extent extent, const GrabCutHints& hints) {
  GIBBS_REQUIRE(hints.box || !hints.strokes.empty() || !hints.previous.empty(),
                "box: give a box around the object, or scribbles");
  GIBBS_RETURN_IF_ERROR(CheckMask("scribbles", hints.strokes, extent));
  GIBBS_RETURN_IF_ERROR(CheckMask("previous", hints.previous, extent));
  for (int row = 0; row < hints.strokes.rows(); ++row) {
    const Label greatest = std::ranges::max(std::span(hints.strokes.Row(row), extent.width));
    GIBBS_REQUIRE(greatest <= kObjectStroke, "scribbles: row ", row, " has ", greatest,
                  ", not 0, 1 or 2");
  }
  if (!hints.box) return absl::OkStatus();
  const auto [x0, y0, x1, y1] = *hints.box;
  const Box inside = Clip(*hints.box, extent);
  GIBBS_REQUIRE(x0 < x1 && y0 < y1, "box: ", x0, ",", y0, ",", x1, ",", y1,
                " is empty; it is X0,Y0,X1,Y1, not a width and height");
  GIBBS_REQUIRE(inside.x0 < inside.x1 && inside.y0 < inside.y1, "box: ", x0, ",", y0, ",", x1, ",",
                y1, " lies outside the image, which is ", extent.width, " wide and ", extent.height,
                " high");
  return absl::OkStatus();
}

// Copies a region's planes into those of the whole image, through `convert`; `outside` fills the
// rest.
template <class T, class Convert>
Planes<T> Uncrop(const Planes<T>& part, Box region, Extent extent, T outside, Convert convert) {
  Planes<T> whole(extent, 1);
  ForEachRow(extent, 1, [&](int y) {
    std::fill_n(whole.Row(y), extent.width, outside);
    if (y < region.y0 || y >= region.y1) return;
    std::transform(part.Row(y - region.y0), part.Row(y - region.y0) + part.width(),
                   whole.Row(y) + region.x0, convert);
  });
  return whole;
}

// The region with a share of its side around it, reduced so that it is about `across` pixels
// across.
labeling::Scene Reduce(const Image& image, const GrabCutHints& hints, Box region, double across,
                       double context) {
  const double side = std::sqrt(region.extent().pixels());
  const int step = std::max(1, static_cast<int>(std::lround(side / across)));
  const int margin = RoundUp(1 + static_cast<int>(side * context), step);
  const Box wider{region.x0 - margin, region.y0 - margin, region.x1 + margin, region.y1 + margin};
  return {image, hints, Clip(wider, image.extent()), step};
}

bool IsFlat(const Image& image) {
  for (int channel = 0; channel < image.channels(); ++channel) {
    if (cv::countNonZero(AsMat(image, channel) != image.Row(0, channel)[0]) > 0) return false;
  }
  return true;
}

// The full-size cut, without its specks. Its summary is that of the labeling returned.
absl::StatusOr<MrfResult> CutAtFullSize(const labeling::GrabCutTurns& turns,
                                        const labeling::Scene& scene, const MrfOptions& options,
                                        RunControl& control) {
  const Model model = turns.BuildModel(scene);
  GIBBS_ASSIGN_OR_RETURN(MrfResult cut, SolveMrf(model, options, {}, control));
  const Labeling uncleaned = cut.confidence.empty() ? Labeling() : cut.labeling.Clone();
  labeling::RemoveSpecks(scene, cut.labeling);
  // Where a short boundary is worth more than the object, the box's word stands.
  const bool lost = turns.IsLost(scene, labeling::Area(cut.labeling));
  if (lost) cut.labeling = turns.Enlarged(scene);
  for (int row = 0; row < uncleaned.rows(); ++row) {
    for (int x = 0; x < uncleaned.width(); ++x) {
      if (uncleaned.Row(row)[x] != cut.labeling.Row(row)[x])
        cut.confidence.Row(row)[x] = 1 - cut.confidence.Row(row)[x];
    }
  }
  Measurement& measurement = cut.summary.measurement;
  // No edge joins two parts, so the rest of a minimum is the minimum of the masks without its
  // specks
  // and pinholes.
  const bool exact = !lost && measurement.RelativeGap() == 0;
  const std::optional<double> bound = measurement.lower_bound;
  measurement = model.Evaluate(cut.labeling);
  measurement.lower_bound = exact ? measurement.energy() : bound;
  return cut;
}

void AddMatte(const Image& image, const labeling::Scene& scene, Box region, const Labeling& cut,
              Effort effort, GrabCutResult& result, RunControl& control) {
  const Image alpha = labeling::SolveMatte(scene, cut, effort, control);
  const Image colors = labeling::RemoveBackground(scene.colors, alpha);
  result.matte = Uncrop(alpha, region, image.extent(), 0.0F, std::identity());
  result.foreground = image.Clone();
  ForEachRow(colors.extent(), colors.channels(), [&](int row) {
    for (int channel = 0; channel < colors.channels(); ++channel)
      std::copy_n(colors.Row(row, channel), colors.width(),
                  result.foreground.Row(region.y0 + row, channel) + region.x0);
  });
}

}  // namespace

absl::Status GrabCutOptions::Validate() const {
  GIBBS_REQUIRE(!weight || (*weight >= 0 && *weight <= 1e6), "weight: ", *weight,
                " is not from 0 to 1e6");
  GIBBS_REQUIRE(!components || (*components >= 1 && *components <= labeling::kMaxComponents),
                "components: ", *components, " is not from 1 to ", labeling::kMaxComponents);
  GIBBS_REQUIRE(rounds.value_or(0) >= 0, "rounds: ", *rounds, " is below 0");
  GIBBS_REQUIRE(topology == Topology::kGrid4 || topology == Topology::kGrid8,
                "neighbors: an image has 4 or 8");
  return solver.Validate();
}

absl::StatusOr<GrabCutResult> GrabCut(const Image& image, const GrabCutHints& hints,
                                      const GrabCutOptions& options, RunControl& control) {
  const Extent extent = image.extent();
  GIBBS_RETURN_IF_ERROR(options.Validate());
  GIBBS_RETURN_IF_ERROR(CheckFlat("image", image));
  GIBBS_REQUIRE(image.channels() <= kMaxGrabCutChannels, "image: it has ", image.channels(),
                " channels; the limit is ", kMaxGrabCutChannels);
  GIBBS_RETURN_IF_ERROR(CheckHints(extent, hints));
  GIBBS_RETURN_IF_ERROR(labeling::CheckLearnable("image: ", image));
  const Effort effort = options.solver.effort;
  const Box region = labeling::RegionToCut(extent, hints);
  const Box box = Clip(hints.box.value_or(region), extent);
  GrabCutResult result{.weight = options.weight.value_or(
                           hints.box ? std::ceil(kWeightPerSide * std::sqrt(box.extent().pixels()))
                                     : kWeightWithoutBox),
                       .components = options.components.value_or(5)};

  constexpr absl::string_view kNoObject =
      "scribbles: nothing stands out from the background; add an object stroke (2), or lower the "
      "weight";
  const labeling::Scene reduced = Reduce(image, hints, region, ReducedSide(effort), kContextShare);
  GIBBS_REQUIRE(!hints.strokes.empty() || !hints.previous.empty() || !IsFlat(reduced.colors),
                kNoObject);
  labeling::GrabCutTurns turns(reduced, result.components, result.weight, options.topology);
  if (hints.box) {
    const labeling::Scene coarse =
        Reduce(image, hints, box, labeling::kLocatorSide, labeling::kLocatorContext);
    labeling::ObjectPrior prior = labeling::LocateObject(coarse, box);
    prior.log_odds = labeling::Resample(prior.log_odds, coarse, reduced);
    turns.SetPrior(std::move(prior));
  }
  GIBBS_RETURN_IF_ERROR(turns.Start());
  const int rounds = options.rounds.value_or(ByEffort(effort, 2, 4, 12));
  if (rounds > 0 && !control.Interruption()) {
    const JobShare share(control, options.matte ? 0.15 : 0.5);
    Drive(turns, {.max_iterations = rounds}, "mixtures", control);
  }

  const labeling::Scene scene(image, hints, region, 1);
  MrfResult cut;
  {
    const JobShare share(control, options.matte ? 0.2 : 1);
    GIBBS_ASSIGN_OR_RETURN(cut, CutAtFullSize(turns, scene, options.solver, control));
  }
  result.object_pixels = labeling::Area(cut.labeling);
  GIBBS_REQUIRE(result.object_pixels > 0 || control.Interruption(), kNoObject);
  if (options.matte) AddMatte(image, scene, region, cut.labeling, effort, result, control);

  result.summary = cut.summary;
  result.solvers = std::move(cut.solvers);
  result.mask =
      Uncrop(cut.labeling, region, extent, Label{0}, [](Label label) { return 255 * label; });
  if (!cut.confidence.empty())
    result.confidence = Uncrop(cut.confidence, region, extent, 1.0F, std::identity());
  return result;
}

double GrabCutBytes(Extent extent, int channels, const GrabCutOptions& options) {
  const ModelSize size{extent, 2, options.topology, 0, true};
  MrfOptions solver = options.solver;
  if (solver.solver == MrfSolver::kAuto) solver.solver = MrfSolver::kMaxflow;
  const double scene = Image::Bytes(extent, channels + 1) + Labeling::Bytes(extent, 1);
  // The reduced scenes' turns end before the full cut, and need no more than it; their planes
  // remain. The locator's histograms and a thin box's margins are small, but not in proportion.
  const double reduced = std::min(
      1.0, 4 * std::pow(ReducedSide(solver.effort), 2) / static_cast<double>(extent.pixels()));
  constexpr double kLocatorBytes = 4 << 20;
  const double specks = 16.0 * static_cast<double>(extent.pixels());
  const double outputs =
      Labeling::Bytes(extent, 2) + Image::Bytes(extent, solver.confidence ? 2 : 0);
  const double matte =
      options.matte ? labeling::MatteBytes(extent, channels) + Image::Bytes(extent, channels + 1)
                    : 0;
  return (1 + reduced) * scene + kLocatorBytes + Model::Bytes(size) +
         std::max({SolveMrfBytes(size, solver),
                   SolveMrfBytes(size, {.solver = MrfSolver::kMaxflow}), specks + outputs + matte});
}

}  // namespace gibbs
