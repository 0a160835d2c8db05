#pragma once

#include <functional>

#include "server/jobs/common/job.h"

namespace gibbs::jobs {

// The part of `deblur` that microscopes need: Poisson noise, computed point spread functions, and
// large kernels in three dimensions.

// The kernel that a spec names. It has no pixels if there is none.
struct KernelSource {
  Extent extent;
  std::function<absl::StatusOr<Image>()> read;
};

bool NeedsDeconvolution(const v1::DeblurSpec& spec, Extent kernel);

absl::StatusOr<JobPlan> PlanDeconvolution(const v1::Job& job, const Input& input,
                                          KernelSource kernel);

}  // namespace gibbs::jobs
