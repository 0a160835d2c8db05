#pragma once

#include "server/jobs/job.h"

namespace gibbs {

// What stereo, flow and register have in common.

// In PNG as KITTI stores them: 256 d; and 64 u + 32768, 64 v + 32768 and 1.
OutputForm DisparityForm(const Axes& axes);
OutputForm FlowForm(const Axes& axes);

// 8-bit RGB.
OutputForm PictureForm(const Axes& axes);

// `moving`'s channels and type at the size of `fixed`.
OutputForm WarpedForm(v1::OutputKind kind, const Input& fixed, const Input& moving);

// Encodes the picture as the flow's first image sees it; 0, and transparent, where it ends.
absl::Status EmitWarped(v1::OutputKind kind, const Input::Picture& picture, const Image& flow,
                        OutputSet& outputs);

// An upper bound on the memory of both pictures, of that, and of packing or colouring a flow.
double FlowOutputBytes(const Input& fixed, const Input& moving);

}  // namespace gibbs
