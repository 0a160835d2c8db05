#pragma once

#include "server/jobs/common/job.h"
#include "server/jobs/common/no_data.h"

namespace gibbs::jobs {

// What stereo, flow and register have in common.

// A picture whose pixels without data have been filled in, so that they attract no match.
struct View : Input::Picture {
  Image known;  // 0 at those pixels; empty if there are none.
};
absl::StatusOr<View> ReadView(const Input& input);

// In PNG as KITTI stores them: 256 d; and 64 u + 32768, 64 v + 32768 and 1.
OutputForm DisparityForm(const io::Axes& axes);
OutputForm FlowForm(const io::Axes& axes);

// 8-bit RGB.
OutputForm PictureForm(const io::Axes& axes);

// `moving`'s channels and type at the size of `fixed`.
OutputForm WarpedForm(const Input& fixed, const Input& moving);

// Encodes the picture as the flow's first image sees it. Where it ends, it is transparent, and 0 or
// its no-data value.
absl::Status EmitWarped(const View& picture, const Image& flow, OutputSet& outputs);

// An upper bound on the memory of both pictures, of that, and of packing or colouring a flow.
double FlowOutputBytes(const Input& fixed, const Input& moving);

}  // namespace gibbs::jobs
