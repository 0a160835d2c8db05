#pragma once

#include <vector>

#include "engine/restoration/frames/sampling.h"
#include "engine/restoration/options.h"

namespace gibbs {

inline constexpr int kMaxFrames = 256;

struct SuperresOptions {
  RestorationOptions restoration;
  Camera camera;
  std::vector<Shift> shifts;  // One a frame, or none to estimate any motion.
};

struct SuperresResult : RestorationResult {
  std::vector<Shift> shifts;          // Of the frames' centres.
  std::vector<double> frame_weights;  // The means of their pixels' weights.
  // Given masks: 0 at the first frame's pixels that no frame shows. It has one channel, or one for
  // each if any mask has.
  Image seen;
};

absl::StatusOr<Method> SuperresMethod(const SuperresOptions& options, int frames, int channels = 1);

// Minimises the sum over frames of weight |sampled u - frame|^2 / 2, plus lambda R(u). Frames may
// differ by perspective and local motion, and a pixel that does not fit the first frame has no
// weight. They have one size, and the result is the first one's field of view. `known` is empty, or
// has for each frame an empty image, or one with 0 at pixels that are only filled in and 1
// elsewhere, in one channel or in one for each of the frame's.
absl::StatusOr<SuperresResult> Superresolve(const std::vector<Image>& frames,
                                            const std::vector<Image>& known,
                                            const SuperresOptions& options, RunControl& control);

// An upper bound on the memory that Superresolve allocates, its result included.
double SuperresBytes(Space frame, int frames, const SuperresOptions& options, Method method);

}  // namespace gibbs
