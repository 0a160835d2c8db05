#pragma once

#include <vector>

#include "engine/core/arithmetic.h"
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

// What the engine is given of an input at a time.
inline Space SolvedSpace(const Input& input) {
  return {input.extent(), input.has_separate_channels() ? 1 : input.channels()};
}

// One channel of planes that have one for all or one for each. Empty planes stay empty.
template <class T>
Planes<T> ChannelOf(const Planes<T>& planes, int channel) {
  if (planes.empty()) return {};
  Planes<T> one(planes.extent(), 1);
  for (int row = 0; row < one.rows(); ++row)
    std::copy_n(planes.Row(row, channel % planes.channels()), one.width(), one.Row(row));
  return one;
}

// Adds its energy to the total, and keeps the stronger edges.
void AddChannel(const RestorationResult& channel, RestorationResult& total);

// Calls `solve(pixels, mask)` once; or for each channel, if they are a microscope's and have
// nothing to do with each other. The summary's choices are then the first channel's.
template <class Mask, class Solve>
auto SolveChannels(const Input& input, const Image& pixels, const Mask& mask, RunControl& control,
                   Solve solve) -> decltype(solve(pixels, mask)) {
  if (!input.has_separate_channels() || pixels.channels() == 1) return solve(pixels, mask);
  Image image(pixels.extent(), pixels.channels());
  typename decltype(solve(pixels, mask))::value_type result;
  for (int channel = 0; channel < pixels.channels(); ++channel) {
    const JobShare share(control, 1.0 / (pixels.channels() - channel));
    GIBBS_ASSIGN_OR_RETURN(auto own, solve(ChannelOf(pixels, channel), ChannelOf(mask, channel)));
    BlendChannel(own.image, 0, {}, image, channel);
    if (channel == 0) {
      result = std::move(own);
    } else {
      AddChannel(own, result);
    }
  }
  result.image = std::move(image);
  return result;
}

// Ends the solve, reports what the job used, and emits the result, into which it first puts back
// what the input's invalid samples held.
absl::Status EndRestoration(RestorationResult& result, Method method, JobRun& state,
                            const Image& alpha = {}, const io::Validity& validity = {});

}  // namespace gibbs::jobs
