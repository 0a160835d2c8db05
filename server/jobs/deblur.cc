#include "engine/problems/deblur.h"

#include "engine/problems/kernel_shapes.h"
#include "server/jobs/restoration.h"

namespace gibbs {
namespace {

absl::StatusOr<Image> ShapedKernel(const v1::DeblurSpec& spec) {
  if (spec.has_gaussian()) return GaussianKernel(spec.gaussian());
  return spec.has_disc() ? DiscKernel(spec.disc())
                         : MotionKernel(spec.motion().length(), spec.motion().degrees());
}

// A kernel saved in colour counts by its brightness.
absl::StatusOr<Image> ReadKernel(const Input& input) {
  GIBBS_ASSIGN_OR_RETURN(const Input::Picture picture, input.ReadPicture());
  Image kernel(input.extent(), 1);
  for (int row = 0; row < kernel.rows(); ++row) {
    for (int x = 0; x < kernel.width(); ++x) {
      for (int channel = 0; channel < input.channels(); ++channel)
        kernel.Row(row)[x] += picture.pixels.Row(row, channel)[x];
      if (!picture.alpha.empty()) kernel.Row(row)[x] *= picture.alpha.Row(row)[x];
    }
  }
  return kernel;
}

}  // namespace

absl::StatusOr<JobPlan> PlanDeblur(const v1::Job& job, Intake& intake) {
  const v1::DeblurSpec& spec = job.deblur();
  const DeblurOptions options{GIBBS_OPTIONAL(spec, sigma), GIBBS_OPTIONAL(spec, lambda),
                              EffortOf(job)};
  GIBBS_RETURN_IF_ERROR(options.Validate());
  GIBBS_RETURN_IF_ERROR(RequireSolver(spec.solver(), v1::RESTORATION_SOLVER_SPLITTING, "deblur"));
  const std::array given = {spec.has_kernel(), spec.has_gaussian(), spec.has_disc(),
                            spec.has_motion()};
  GIBBS_REQUIRE(std::ranges::count(given, true) == 1,
                "kernel: give exactly one of kernel, gaussian, disc and motion");
  GIBBS_ASSIGN_OR_RETURN(const Input input, intake.Open("image", spec.image(), Intake::Pixels(2)));
  GIBBS_ASSIGN_OR_RETURN(
      const std::optional<Input> file,
      intake.OpenIfSet("kernel", spec.kernel(), Intake::Pixels(2, Content::kKernel)));
  GIBBS_ASSIGN_OR_RETURN(const Image shape, file ? Image() : ShapedKernel(spec));
  const Extent size = file ? file->extent() : shape.extent();
  GIBBS_RETURN_IF_ERROR(CheckKernelSize(size));

  const auto run = [&spec, input, file, options](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(Image kernel, file ? ReadKernel(*file) : ShapedKernel(spec));
    GIBBS_ASSIGN_OR_RETURN(const Input::Picture blurred, input.ReadPicture());
    GIBBS_ASSIGN_OR_RETURN(const RestorationResult result,
                           Deblur(blurred.pixels, std::move(kernel), options, state.StartSolve()));
    EndRestoration(result.summary, result.sigma, result.lambda, v1::PRIOR_DCT,
                   v1::RESTORATION_SOLVER_SPLITTING, state);
    state.outputs().Emit(v1::OUTPUT_KIND_IMAGE, result.image, blurred.alpha);
    return absl::OkStatus();
  };
  return JobPlan{{RestoredForm(input)},
                 input.PictureBytes() + (file ? file->PictureBytes() : 0) +
                     DeblurBytes(input.extent(), input.channels(), size),
                 run};
}

}  // namespace gibbs
