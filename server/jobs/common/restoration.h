#pragma once

#include <vector>

#include "engine/restoration/options.h"
#include "server/jobs/common/job.h"

namespace gibbs::jobs {

// What the restoration jobs have in common.

RestorationOptions ReadPriorOptions(const v1::Job& job, const v1::PriorOptions& options);

// From the fields that every restoration spec has.
template <class Spec>
RestorationOptions ReadRestorationOptions(const v1::Job& job, const Spec& spec) {
  RestorationOptions options = ReadPriorOptions(job, spec.prior_options());
  options.prior = OptionalEnum<Prior>(spec.prior());
  options.solver = OptionalEnum<RestorationSolver>(spec.solver());
  options.lambda = GIBBS_OPTIONAL(spec, lambda);
  options.tolerance = GIBBS_OPTIONAL(spec, tolerance);
  options.max_iterations = GIBBS_OPTIONAL(spec, max_iterations);
  if constexpr (requires { spec.sigma(); }) options.sigma = GIBBS_OPTIONAL(spec, sigma);
  return options;
}

// The restored image, of this shape and stored type, and its edge map.
std::vector<OutputForm> RestoredForms(const io::Shape& shape, int spatial_rank,
                                      io::SampleType stored);

inline std::vector<OutputForm> RestoredForms(const Input& input) {
  return RestoredForms(input.axes().ImageShape(), input.axes().spatial_rank, input.info().type);
}

// Ends the solve, reports what the job used, and emits the result, into which it first puts back
// what the input's invalid samples held.
absl::Status EndRestoration(RestorationResult& result, Method method, JobRun& state,
                            const Image& alpha = {}, const io::Validity& validity = {});

}  // namespace gibbs::jobs
