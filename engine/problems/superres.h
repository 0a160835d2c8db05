#pragma once

#include <vector>

#include "engine/restoration/options.h"
#include "engine/variational/sampling.h"

namespace gibbs {

inline constexpr int kMaxFrames = 256;

struct SuperresOptions {
  RestorationOptions restoration;
  Camera camera;
  std::vector<Shift> shifts;  // One a frame, or none to estimate them.
};

struct SuperresResult : RestorationResult {
  std::vector<Shift> shifts;
  std::vector<double> frame_weights;
};

absl::StatusOr<Method> SuperresMethod(const SuperresOptions& options, int frames);

// Minimises the sum over frames of weight |sampled u - frame|^2 / 2, plus lambda R(u). The frames
// have one size, and the result is the first one's field of view.
absl::StatusOr<SuperresResult> Superresolve(const std::vector<Image>& frames,
                                            const SuperresOptions& options, RunControl& control);

// An upper bound on the memory that Superresolve allocates, its result included.
double SuperresBytes(Space frame, int frames, const SuperresOptions& options, Method method);

}  // namespace gibbs
