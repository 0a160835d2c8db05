#include "engine/problems/deblur.h"

#include <cmath>

#include "engine/core/magnitude.h"
#include "engine/problems/components.h"
#include "engine/problems/noise_level.h"
#include "engine/variational/blur.h"
#include "engine/variational/splitting.h"

namespace gibbs {
namespace {

constexpr double kLambdaPerNoise = 0.4;

absl::Status Normalize(Image& kernel) {
  GIBBS_RETURN_IF_ERROR(CheckKernelSize(kernel.extent()));
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, Prefixed("kernel: ", LargestMagnitude(kernel)));
  double sum = 0;
  for (int row = 0; row < kernel.rows(); ++row) {
    for (int x = 0; x < kernel.width(); ++x) sum += kernel.Row(row)[x];
  }
  GIBBS_REQUIRE(sum > std::max(1e-30, 0.01 * magnitude), "kernel: its entries add up to ", sum,
                ", but a blur's have a positive sum");
  Scale(kernel, 1 / sum);
  return absl::OkStatus();
}

// Without its blank margins, which would only add unknowns. The centre stays where it is.
Image Trim(const Image& kernel) {
  int left = kernel.width();
  int top = kernel.rows();
  for (int y = 0; y < kernel.rows(); ++y) {
    for (int x = 0; x < kernel.width(); ++x) {
      if (kernel.Row(y)[x] == 0) continue;
      left = std::min({left, x, kernel.width() - 1 - x});
      top = std::min({top, y, kernel.rows() - 1 - y});
    }
  }
  Image trimmed({kernel.width() - 2 * left, kernel.rows() - 2 * top}, 1);
  CopyMirrored(kernel, 0, {left, top}, 0, trimmed, 0);
  return trimmed;
}

// In units of the noise, with constants fitted on photographs. The lower the noise against the
// detail, the further the schedule has to fall.
FrameSplitting::Schedule ChooseSchedule(double lambda, double detail, Effort effort) {
  const double last_sigma = 2.6 * lambda / kLambdaPerNoise;
  const double first_sigma = std::max(last_sigma, 3 * std::sqrt(detail * last_sigma));
  const double length = std::max(1.0, std::log(first_sigma / last_sigma) / 1.8);
  return {static_cast<int>(length * ByEffort(effort, 5, 10, 22)), ByEffort(effort, 4, 4, 7),
          first_sigma, last_sigma};
}

// The change that deblurring makes to one component, which is given in units of its noise, `unit`.
Image Sharpen(const Image& blurred, Blur& blur, double unit, double lambda, double detail,
              Effort effort, SolveSummary& summary, RunControl& control) {
  const Tile view = blur.field_of_view();
  Image start(blur.unknown_extent(), 1);
  CopyMirrored(blurred, 0, {-view.left, -view.top}, 0, start, 0);
  const FrameSplitting::Schedule schedule = ChooseSchedule(lambda, detail, effort);
  FrameSplitting solver(blur, blurred, std::move(start), unit, lambda, schedule);
  summary = Drive(solver, {.max_iterations = schedule.iterations, .measure_interval = 5},
                  "splitting", control);
  Image change(blurred.extent(), 1);
  CopyMirrored(solver.estimate(), 0, view, 0, change, 0);
  AddScaled(blurred, 0, -1, change, 0);
  return change;
}

}  // namespace

absl::Status CheckKernelSize(Extent kernel) {
  GIBBS_REQUIRE(std::max(kernel.width, kernel.height) <= kMaxKernelSide, "kernel: it is ",
                kernel.height, " x ", kernel.width, "; the limit is ", kMaxKernelSide, " a side");
  return absl::OkStatus();
}

absl::Status DeblurOptions::Validate() const {
  GIBBS_RETURN_IF_ERROR(CheckIntensity("sigma", sigma));
  GIBBS_REQUIRE(!lambda || (*lambda > 0 && *lambda <= kMaxIntensity), "lambda: ", *lambda,
                " is not above 0 and at most 1e30");
  return absl::OkStatus();
}

absl::StatusOr<RestorationResult> Deblur(const Image& blurred, Image kernel,
                                         const DeblurOptions& options, RunControl& control) {
  GIBBS_RETURN_IF_ERROR(options.Validate());
  GIBBS_RETURN_IF_ERROR(Normalize(kernel));
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, CheckRestorable(blurred));
  Blur blur(Trim(kernel), blurred.extent());
  RestorationResult result{blurred.Clone()};
  double variance = 0;
  for (int component = 0; component < blurred.channels(); ++component) {
    Image mixed = ExtractComponent(blurred, component);
    const NoiseLevel level = EstimateNoise(mixed);
    // No kernel is known so well that less noise than this should be assumed.
    const double sigma = std::max(
        {options.sigma.value_or(level.sigma), 2e-3 * level.detail, 1e-5 * magnitude, 1e-30});
    variance += sigma * sigma / blurred.channels();
    Scale(mixed, 1 / sigma);
    const double lambda =
        options.lambda ? std::clamp(*options.lambda / sigma, 1e-4, 1e4) : kLambdaPerNoise;
    SolveSummary summary;
    AddComponent(
        Sharpen(mixed, blur, sigma, lambda, level.detail / sigma, options.effort, summary, control),
        component, sigma, result.image);
    result.summary.stop_reason = summary.stop_reason;
    result.summary.measurement.AddEnergy(summary.measurement);
  }
  result.sigma = std::sqrt(variance);
  result.lambda = options.lambda.value_or(kLambdaPerNoise * *result.sigma);
  return result;
}

double DeblurBytes(Extent extent, int channels, Extent kernel) {
  return Image::Bytes(extent, channels + 1) + Image::Bytes(Blur::Grown(extent, kernel, 2), 1) +
         FrameSplitting::Bytes(Blur::Grown(extent, kernel));
}

}  // namespace gibbs
