#pragma once

#include <optional>
#include <string>

#include "engine/problems/registration.h"
#include "server/jobs/common/job.h"

namespace gibbs::jobs {

// What stereo, flow and register have in common.

// In PNG as KITTI stores them: 256 d; and 64 u + 32768, 64 v + 32768 and 1.
OutputForm DisparityForm(const io::Axes& axes);
OutputForm FlowForm(const io::Axes& axes);

// An input in the form of a flow output, on the grid of `first`. Nothing if the field is unset.
absl::StatusOr<std::optional<Input>> OpenFlow(Intake& intake, std::string field,
                                              const v1::Image& image, const Input& first);
absl::StatusOr<Image> ReadFlow(const Input& input);

// 8-bit RGB.
OutputForm PictureForm(const io::Axes& axes);

// `moving`'s channels and type at the size of `fixed`.
OutputForm WarpedForm(const Input& fixed, const Input& moving);

struct WarpOptions {
  std::optional<double> fill;
  Interpolation interpolation = Interpolation::kSmooth;
};

// Emits the picture as the flow's first image sees it. Beyond its edge it is transparent, and holds
// `fill`, else its no-data value, else the lesser of 0 and its least value.
absl::Status EmitWarped(const io::Picture& picture, const Image& flow, const WarpOptions& options,
                        OutputSet& outputs);

// What such a result keeps: the picture's metadata, on the grid of the flow's first image.
void InheritWarped(const io::Picture& first, const io::Picture& moving, OutputSet& outputs);

// An upper bound on the memory of both pictures and the solver, or after it of the flow, that
// warping, and packing or colouring the flow.
double MotionJobBytes(const Input& fixed, const Input& moving, double solver_bytes);

}  // namespace gibbs::jobs
