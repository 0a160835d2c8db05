#include "engine/problems/grabcut.h"

#include <cmath>

#include "engine/labeling/grabcut/grabcut_turns.h"

namespace gibbs {
namespace {

constexpr double kDefaultWeight = 60;
// The background is learnt from this share of the region's size around it: far colours mislead.
constexpr double kContextShare = 0.1;

double ReducedSide(Effort effort) { return ByEffort(effort, 100.0, 180.0, 400.0); }

Box Clip(Box box, Extent extent) {
  return {std::max(0, box.x0), std::max(0, box.y0), std::min(extent.width, box.x1),
          std::min(extent.height, box.y1)};
}

absl::Status CheckHints(Extent extent, const GrabCutHints& hints) {
  GIBBS_REQUIRE(hints.box || !hints.strokes.empty() || !hints.previous.empty(),
                "box: give a box around the object, or scribbles");
  GIBBS_REQUIRE(hints.strokes.empty() || hints.strokes.extent() == extent,
                "scribbles: they are not the image's size");
  GIBBS_REQUIRE(hints.previous.empty() || hints.previous.extent() == extent,
                "previous: it is not the image's size");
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

}  // namespace

absl::Status GrabCutOptions::Validate() const {
  GIBBS_REQUIRE(!weight || (*weight >= 0 && *weight <= 1e6), "weight: ", *weight,
                " is not from 0 to 1e6");
  GIBBS_REQUIRE(!components || (*components >= 1 && *components <= labeling::kMaxComponents),
                "components: ", *components, " is not from 1 to ", labeling::kMaxComponents);
  GIBBS_REQUIRE(rounds.value_or(0) >= 0, "rounds: ", *rounds, " is below 0");
  return absl::OkStatus();
}

absl::StatusOr<GrabCutResult> GrabCut(const Image& image, const GrabCutHints& hints,
                                      const GrabCutOptions& options, RunControl& control) {
  const Extent extent = image.extent();
  GIBBS_RETURN_IF_ERROR(options.Validate());
  GIBBS_REQUIRE(image.channels() <= kMaxGrabCutChannels, "image: it has ", image.channels(),
                " channels; the limit is ", kMaxGrabCutChannels);
  GIBBS_RETURN_IF_ERROR(CheckHints(extent, hints));
  GIBBS_RETURN_IF_ERROR(labeling::CheckLearnable("image: ", image));
  GrabCutResult result{.weight = options.weight.value_or(kDefaultWeight),
                       .components = options.components.value_or(5)};

  const Box region = labeling::RegionToCut(extent, hints);
  const double side = std::sqrt(region.extent().pixels());
  const int step =
      std::max(1, static_cast<int>(std::lround(side / ReducedSide(options.solver.effort))));
  const int margin = RoundUp(1 + static_cast<int>(side * kContextShare), step);
  const labeling::Scene reduced(
      image, hints,
      Clip({region.x0 - margin, region.y0 - margin, region.x1 + margin, region.y1 + margin},
           extent),
      step);
  // A reduced pixel stands for step^2 pixels, and its edges for `step` edges each.
  labeling::GrabCutTurns turns(reduced, result.components, result.weight / step, options.topology);
  GIBBS_RETURN_IF_ERROR(turns.Start(hints.box.has_value()));
  const int rounds = options.rounds.value_or(ByEffort(options.solver.effort, 3, 6, 12));
  if (rounds > 0 && !control.Interruption())
    Drive(turns, {.max_iterations = rounds}, "mixtures", control);

  const labeling::Scene scene(image, hints, region, 1);
  const Model model = turns.BuildModel(scene, result.weight);
  GIBBS_ASSIGN_OR_RETURN(MrfResult cut, SolveMrf(model, options.solver, {}, control));
  const Labeling uncleaned = cut.confidence.empty() ? Labeling() : cut.labeling.Clone();
  labeling::RemoveSpecks(scene, cut.labeling);
  for (int row = 0; row < cut.labeling.rows(); ++row) {
    const Label* labels = cut.labeling.Row(row);
    result.object_pixels += std::count(labels, labels + cut.labeling.width(), 1);
    for (int x = 0; x < uncleaned.width(); ++x) {
      if (uncleaned.Row(row)[x] != labels[x])
        cut.confidence.Row(row)[x] = 1 - cut.confidence.Row(row)[x];
    }
  }
  GIBBS_REQUIRE(result.object_pixels > 0 || control.Interruption(),
                "scribbles: nothing stands out from the background; add an object stroke (2), or "
                "lower the weight");

  result.summary = {model.Evaluate(cut.labeling), cut.summary.stop_reason};
  result.summary.measurement.lower_bound = cut.summary.measurement.lower_bound;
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
  // The reduced scene's turns end before the full cut, and need no more than it; its planes remain.
  const double reduced = std::min(
      1.0, 4 * std::pow(ReducedSide(solver.effort), 2) / static_cast<double>(extent.pixels()));
  const double specks = 16.0 * static_cast<double>(extent.pixels());
  const double outputs =
      Labeling::Bytes(extent, 2) + Image::Bytes(extent, solver.confidence ? 2 : 0);
  return (1 + reduced) * scene + Model::Bytes(size) +
         std::max({SolveMrfBytes(size, solver),
                   SolveMrfBytes(size, {.solver = MrfSolver::kMaxflow}), specks + outputs});
}

}  // namespace gibbs
