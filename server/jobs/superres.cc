
#include <optional>
#include <utility>
#include <vector>

#include "engine/motion/homography.h"
#include "engine/problems/superres.h"
#include "server/jobs/common/job.h"
#include "server/jobs/common/no_data.h"
#include "server/jobs/common/restoration.h"

namespace gibbs::jobs {
namespace {

absl::StatusOr<std::vector<Shift>> ReadShifts(Intake& intake, const v1::SuperresSpec& spec) {
  GIBBS_ASSIGN_OR_RETURN(const std::optional<Input> input,
                         intake.OpenIfSet("shifts", spec.shifts(), Intake::Matrix()));
  std::vector<Shift> shifts;
  if (!input) return shifts;
  if (input->info().shape != io::Shape{spec.frames_size(), 2}) {
    return input->Error("it is ", io::ShapeText(input->info().shape), ", but ", spec.frames_size(),
                        " frames need ", spec.frames_size(), " x 2");
  }
  GIBBS_ASSIGN_OR_RETURN(const std::vector<double> values, input->ReadMatrix());
  for (size_t at = 0; at < values.size(); at += 2) shifts.push_back({values[at], values[at + 1]});
  return shifts;
}

// `seen` has a pixel for each square of `scale` a side.
void MarkUnseen(const Image& seen, int scale, float no_data, Image& image) {
  ForEachRow(image.extent(), image.channels(), [&](int row) {
    for (int channel = 0; channel < image.channels(); ++channel) {
      for (int x = 0; x < image.width(); ++x) {
        if (seen.Row(row / scale)[x / scale] == 0) image.Row(row, channel)[x] = no_data;
      }
    }
  });
}

absl::Status Run(const std::vector<Input>& inputs, const SuperresOptions& options, Method method,
                 JobRun& state) {
  std::vector<Image> frames;
  std::vector<Image> known;
  std::optional<double> blank;
  Image alpha;
  for (const Input& input : inputs) {
    GIBBS_ASSIGN_OR_RETURN(Input::Picture picture, input.ReadPicture());
    if (const NoData no_data(picture); !no_data.empty()) {
      known.resize(inputs.size());
      known[frames.size()] = no_data.Fill(picture.pixels);
    }
    if (frames.empty()) {
      blank = picture.metadata.meaning.no_data;
      alpha = std::move(picture.alpha);
      picture.metadata.place.Refine(options.camera.scale);
      state.outputs().Inherit(std::move(picture.metadata));
    }
    frames.push_back(std::move(picture.pixels));
  }
  GIBBS_ASSIGN_OR_RETURN(SuperresResult result,
                         Superresolve(frames, known, options, state.StartSolve()));
  if (blank && !known.empty())
    MarkUnseen(result.seen, options.camera.scale, static_cast<float>(*blank), result.image);
  if (!alpha.empty())
    alpha = motion::Enlarge(alpha, options.camera.scale, 0, result.image.extent());
  v1::RestorationSummary& chosen = *state.summary().mutable_restoration();
  for (size_t index = 0; index < frames.size(); ++index) {
    v1::FrameFit& fit = *chosen.add_frames();
    fit.set_x(result.shifts[index].x);
    fit.set_y(result.shifts[index].y);
    fit.set_weight(result.frame_weights[index]);
  }
  return EndRestoration(result, method, alpha, state);
}

}  // namespace

absl::StatusOr<JobPlan> PlanSuperres(const v1::Job& job, Intake& intake) {
  const v1::SuperresSpec& spec = job.superres();
  SuperresOptions options{ReadRestorationOptions(job, spec),
                          {GIBBS_OPTIONAL(spec, scale).value_or(2), spec.blur()}};
  GIBBS_RETURN_IF_ERROR(SuperresMethod(options, spec.frames_size()).status());
  GIBBS_ASSIGN_OR_RETURN(options.shifts, ReadShifts(intake, spec));
  GIBBS_ASSIGN_OR_RETURN(const Method method, SuperresMethod(options, spec.frames_size()));
  std::vector<Input> inputs;
  double bytes = 0;
  for (const v1::Image& frame : spec.frames()) {
    GIBBS_ASSIGN_OR_RETURN(Input input, intake.Open(absl::StrCat("frames[", inputs.size(), "]"),
                                                    frame, Intake::Pixels(2)));
    if (!inputs.empty()) GIBBS_RETURN_IF_ERROR(input.RequireLike(inputs[0], "the first"));
    bytes += input.PictureBytes() + Image::Bytes(input.extent(), 1);
    inputs.push_back(std::move(input));
  }
  const Input& first = inputs[0];
  io::Shape shape = first.info().shape;
  for (const int axis : {0, 1}) shape[axis] *= options.camera.scale;
  GIBBS_RETURN_IF_ERROR(intake.CountPixels("scale", {shape[0], shape[1]}));
  return JobPlan{RestoredForms(shape, 2, first.info().type),
                 bytes + SuperresBytes({first.extent(), first.channels()}, spec.frames_size(),
                                       options, method),
                 [=](JobRun& state) { return Run(inputs, options, method, state); }};
}

}  // namespace gibbs::jobs
