
#include <optional>
#include <utility>
#include <vector>

#include "engine/motion/homography.h"
#include "engine/problems/superres.h"
#include "server/jobs/common/job.h"
#include "server/jobs/common/restoration.h"

namespace gibbs::jobs {
namespace {

absl::StatusOr<std::vector<Shift>> ReadShifts(Intake& intake, const v1::SuperresSpec& spec,
                                              int frames) {
  GIBBS_ASSIGN_OR_RETURN(const std::optional<Input> input,
                         intake.OpenIfSet("shifts", spec.shifts(), Intake::Matrix()));
  std::vector<Shift> shifts;
  if (!input) return shifts;
  if (input->info().shape != io::Shape{frames, 2}) {
    return input->Error("it is ", io::ShapeText(input->info().shape), ", but ", frames,
                        " frames need ", frames, " x 2");
  }
  GIBBS_ASSIGN_OR_RETURN(const std::vector<double> values, input->ReadMatrix());
  for (size_t at = 0; at < values.size(); at += 2) shifts.push_back({values[at], values[at + 1]});
  return shifts;
}

// The first frame's invalid samples, where no other frame shows the scene either.
io::Validity Unseen(const io::Validity& first, const SuperresResult& result, int scale) {
  if (result.seen.empty()) return {};
  return first.Resampled(result.image.extent(), [&](int row, int x) {
    return result.seen.Row(row / scale)[x / scale] == 0
               ? std::optional(Point{x / scale, row / scale})
               : std::nullopt;
  });
}

absl::Status Run(const std::vector<Input>& inputs, const SuperresOptions& options, Method method,
                 JobRun& state) {
  std::vector<Image> frames;
  std::vector<Image> known;
  io::Picture first;
  for (const Input& input : inputs) {
    GIBBS_ASSIGN_OR_RETURN(io::Picture picture, state.Read(input));
    if (Image valid = picture.validity.Known(); !valid.empty()) {
      known.resize(inputs.size());
      known[frames.size()] = std::move(valid);
    }
    frames.push_back(std::move(picture.pixels));
    if (frames.size() == 1) first = std::move(picture);
  }
  GIBBS_ASSIGN_OR_RETURN(SuperresResult result,
                         Superresolve(frames, known, options, state.StartSolve()));
  const int scale = options.camera.scale;
  const io::Validity validity = Unseen(first.validity, result, scale);
  const Image alpha =
      first.alpha.empty() ? Image() : motion::Enlarge(first.alpha, scale, 0, result.image.extent());
  first.metadata.geometry.Refine(scale);
  state.outputs().Inherit(first.metadata, validity);
  v1::RestorationSummary& chosen = *state.summary().mutable_restoration();
  for (size_t index = 0; index < frames.size(); ++index) {
    v1::FrameFit& fit = *chosen.add_frames();
    fit.set_x(result.shifts[index].x);
    fit.set_y(result.shifts[index].y);
    fit.set_weight(result.frame_weights[index]);
  }
  return EndRestoration(result, method, state, alpha, validity);
}

}  // namespace

absl::StatusOr<JobPlan> PlanSuperres(const v1::Job& job, Intake& intake) {
  const v1::SuperresSpec& spec = job.superres();
  SuperresOptions options{ReadRestorationOptions(job, spec),
                          {GIBBS_OPTIONAL(spec, scale).value_or(2), spec.blur()}};
  GIBBS_RETURN_IF_ERROR(SuperresMethod(options, spec.frames_size()).status());
  std::vector<Input> inputs;
  double bytes = 0;
  for (int file = 0; file < spec.frames_size() && inputs.size() <= kMaxFrames; ++file) {
    GIBBS_ASSIGN_OR_RETURN(
        std::vector<Input> pages,
        intake.OpenFrames(absl::StrCat("frames[", file, "]"), spec.frames(file)));
    for (Input& input : pages) {
      if (!inputs.empty()) GIBBS_RETURN_IF_ERROR(input.RequireLike(inputs[0], "the first"));
      bytes += input.PictureBytes() + Image::Bytes(input.extent(), 1);
      inputs.push_back(std::move(input));
    }
  }
  const auto frames = static_cast<int>(inputs.size());
  GIBBS_ASSIGN_OR_RETURN(options.shifts, ReadShifts(intake, spec, frames));
  GIBBS_ASSIGN_OR_RETURN(const Method method,
                         SuperresMethod(options, frames, inputs[0].channels()));
  const Input& first = inputs[0];
  io::Shape shape = first.axes().ImageShape();
  for (const int axis : {0, 1}) shape[axis] *= options.camera.scale;
  GIBBS_RETURN_IF_ERROR(intake.CountPixels("scale", {shape[0], shape[1]}));
  return JobPlan{RestoredForms(shape, 2, first.info().type),
                 bytes + SuperresBytes({first.extent(), first.channels()}, frames, options, method),
                 [=](JobRun& state) { return Run(inputs, options, method, state); }};
}

}  // namespace gibbs::jobs
