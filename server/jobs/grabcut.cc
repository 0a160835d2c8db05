#include "engine/problems/grabcut.h"

#include <absl/strings/match.h>

#include <span>

#include "engine/core/parallel.h"
#include "server/jobs/common/discrete.h"

namespace gibbs::jobs {
namespace {

struct GrabCutJob {
  Input image;
  std::optional<Input> scribbles;
  std::optional<Input> previous;
  std::optional<Box> box;
  GrabCutOptions options;
  bool cutout = false;
};

// The matte, or else the mask, as opacity in the image's own range, within any opacity that the
// image had.
Image Opacity(const GrabCutResult& result, const Image& alpha, io::SampleType type) {
  const Labeling& mask = result.mask;
  const float opaque = VisitSampleType(type, [](auto zero) {
    if constexpr (std::is_integral_v<decltype(zero)>)
      return static_cast<float>(std::numeric_limits<decltype(zero)>::max());
    return 1.0F;
  });
  Image opacity(mask.extent(), 1);
  ForEachRow(mask.extent(), 1, [&](int row) {
    for (int x = 0; x < mask.width(); ++x) {
      const float share = result.matte.empty() ? static_cast<float>(mask.Row(row)[x] != 0)
                                               : result.matte.Row(row)[x];
      opacity.Row(row)[x] = share * (alpha.empty() ? opaque : alpha.Row(row)[x]);
    }
  });
  return opacity;
}

// Green is the object and blue the background. Red is either by custom, so it needs one of them.
absl::StatusOr<Labeling> ReadStrokes(const Input& input) {
  GIBBS_ASSIGN_OR_RETURN(io::Painting painting, input.ReadPainting(kObjectStroke));
  if (painting.colours.empty()) return std::move(painting.labels);
  std::string hues;
  for (const uint32_t colour : painting.colours) {
    const std::array<uint32_t, 3> parts = {colour >> 16, colour >> 8 & 255, colour & 255};
    const auto* strongest = std::ranges::max_element(parts);
    const auto rivals =
        std::ranges::count_if(parts, [&](uint32_t part) { return 4 * part >= 3 * *strongest; });
    hues += rivals == 1 ? "rgb"[strongest - parts.begin()] : '?';
  }
  const auto has = [&hues](char hue) { return absl::StrContains(hues, hue); };
  if (has('?') || (has('r') && has('g') == has('b'))) {
    return input.Error(
        "its colours do not say which strokes are the object; paint the object green "
        "and the background blue, or use red for one of them");
  }
  const char object = has('g') || !has('r') ? 'g' : 'r';
  ForEachRow(input.extent(), 1, [&](int row) {
    for (Label& label : std::span(painting.labels.Row(row), input.extent().width)) {
      if (label != 0) label = hues[label - 1] == object ? kObjectStroke : kBackgroundStroke;
    }
  });
  return std::move(painting.labels);
}

// What has no data is no part of the object.
void KeepKnown(const Planes<uint8_t>& known, GrabCutResult& result) {
  for (int row = 0; row < known.rows(); ++row) {
    for (int x = 0; x < known.width(); ++x) {
      if (known.Row(row)[x] != 0) continue;
      if (std::exchange(result.mask.Row(row)[x], 0) != 0) --result.object_pixels;
      if (!result.matte.empty()) result.matte.Row(row)[x] = 0;
    }
  }
}

absl::Status Run(const GrabCutJob& job, JobRun& state) {
  GrabCutHints hints{job.box};
  if (job.scribbles) {
    GIBBS_ASSIGN_OR_RETURN(hints.strokes, ReadStrokes(*job.scribbles));
  }
  if (job.previous) {
    GIBBS_ASSIGN_OR_RETURN(hints.previous, job.previous->ReadMask());
  }
  GIBBS_ASSIGN_OR_RETURN(io::Picture picture, state.Read(job.image));
  state.outputs().Inherit(picture);
  GIBBS_ASSIGN_OR_RETURN(GrabCutResult result,
                         GrabCut(picture.pixels, hints, job.options, state.StartSolve()));
  KeepKnown(picture.validity.Mask(), result);
  state.EndSolve(result.summary);

  v1::GrabCutSummary& chosen = *state.summary().mutable_grabcut();
  ReportSolvers(result.solvers, chosen);
  chosen.set_weight(result.weight);
  chosen.set_components(result.components);
  chosen.set_object_pixels(static_cast<int>(result.object_pixels));
  GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_MASK, result.mask));
  GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_CONFIDENCE, result.confidence));
  GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_MATTE, result.matte));
  if (!job.cutout) return absl::OkStatus();
  state.outputs().EmitPicture(
      v1::OUTPUT_KIND_CUTOUT, job.options.matte ? result.foreground : picture.pixels,
      Opacity(result, picture.alpha, job.image.info().type), picture.validity);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<JobPlan> PlanGrabCut(const v1::Job& request, Intake& intake) {
  const v1::GrabCutSpec& spec = request.grabcut();
  GrabCutJob job{.options = {.weight = GIBBS_OPTIONAL(spec, weight),
                             .components = GIBBS_OPTIONAL(spec, components),
                             .rounds = GIBBS_OPTIONAL(spec, rounds),
                             .matte = WantsOutput(request, v1::OUTPUT_KIND_MATTE)},
                 .cutout = WantsOutput(request, v1::OUTPUT_KIND_CUTOUT)};
  if (spec.has_box())
    job.box = {spec.box().x0(), spec.box().y0(), spec.box().x1(), spec.box().y1()};
  GIBBS_ASSIGN_OR_RETURN(job.options.topology,
                         ChooseGrid(GIBBS_OPTIONAL(spec, neighbors), false, Topology::kGrid8));
  GIBBS_ASSIGN_OR_RETURN(job.options.solver, ReadSolverOptions(request, spec.solver_options()));
  GIBBS_RETURN_IF_ERROR(job.options.Validate());
  GIBBS_ASSIGN_OR_RETURN(job.image, intake.Open("image", spec.image(), Intake::FlatImage()));
  const int channels = job.image.channels();
  const io::Axes& axes = job.image.axes();
  GIBBS_ASSIGN_OR_RETURN(job.scribbles, intake.OpenLabels("scribbles", spec.scribbles(), axes));
  GIBBS_ASSIGN_OR_RETURN(job.previous, intake.OpenLabels("previous", spec.previous(), axes));

  double bytes = job.image.PictureBytes() + GrabCutBytes(axes.extent, channels, job.options);
  for (const std::optional<Input>& input : {job.scribbles, job.previous})
    bytes += input ? input->LabelBytes() : 0;
  const io::Shape with_alpha = {axes.extent.height, axes.extent.width, channels + 1};
  return JobPlan{{OutputForm::Whole(v1::OUTPUT_KIND_MASK, axes, 255),
                  OutputForm::Real(v1::OUTPUT_KIND_CUTOUT, with_alpha, 2, job.image.info().type),
                  OutputForm::Share(v1::OUTPUT_KIND_CONFIDENCE, axes),
                  OutputForm::Share(v1::OUTPUT_KIND_MATTE, axes)},
                 bytes,
                 [job](JobRun& state) { return Run(job, state); }};
}

}  // namespace gibbs::jobs
