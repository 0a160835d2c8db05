#include "engine/problems/deblur.h"

#include "server/jobs/common/restoration.h"

namespace gibbs::jobs {
namespace {

absl::StatusOr<Image> ShapedKernel(const v1::DeblurSpec& spec, bool volume) {
  if (spec.has_gaussian()) return GaussianKernel(spec.gaussian(), volume);
  return spec.has_disc() ? DiscKernel(spec.disc())
                         : MotionKernel(spec.motion().length(), spec.motion().degrees());
}

// A kernel saved in colour counts by its brightness.
absl::StatusOr<Image> ReadKernel(const Input& input) {
  GIBBS_ASSIGN_OR_RETURN(const io::Picture picture, input.ReadSamples());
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
  RestorationOptions options = ReadRestorationOptions(job, spec);
  GIBBS_ASSIGN_OR_RETURN(const Method method, DeblurMethod(options));
  const std::array given = {spec.has_kernel(), spec.has_gaussian(), spec.has_disc(),
                            spec.has_motion()};
  GIBBS_REQUIRE(std::ranges::count(given, true) == 1,
                "kernel: give exactly one of kernel, gaussian, disc and motion");
  GIBBS_REQUIRE(spec.has_kernel() || !spec.has_grid(), "grid: it needs a kernel file to divide");
  GIBBS_ASSIGN_OR_RETURN(const Input input,
                         intake.Open("image", spec.image(), Intake::ImageOrVolume(spec.volume())));
  Intake::Form form = Intake::Pixels(2, io::Content::kKernel);
  if (input.axes().spatial_rank == 3) {
    form.spatial_rank = [](const io::Shape& shape, int named) {
      return Intake::Pixels(named != 2 && shape.size() > 2 ? 3 : 2).spatial_rank(shape, named);
    };
  }
  GIBBS_ASSIGN_OR_RETURN(const std::optional<Input> file,
                         intake.OpenIfSet("kernel", spec.kernel(), form));
  options.spacing = input.spacing();
  const bool volume = input.extent().depth > 1;
  GIBBS_ASSIGN_OR_RETURN(const Image shape, file ? Image() : ShapedKernel(spec, volume));
  const Extent grid =
      spec.has_grid() ? Extent{spec.grid().columns(), spec.grid().rows()} : Extent{1, 1};
  GIBBS_ASSIGN_OR_RETURN(const Extent size,
                         KernelSize(file ? file->extent() : shape.extent(), grid, input.extent()));

  const double bytes = input.PictureBytes() + (file ? 3 * file->PictureBytes() : 0) +
                       DeblurBytes(input.extent(), input.channels(), size, grid, options, method);
  const auto run = [=, &spec](JobRun& state) -> absl::Status {
    KernelGrid kernels{.grid = grid};
    GIBBS_ASSIGN_OR_RETURN(kernels.mosaic, file ? ReadKernel(*file) : ShapedKernel(spec, volume));
    GIBBS_ASSIGN_OR_RETURN(const io::Picture blurred, state.Read(input));
    const Image known = blurred.validity.Known();
    GIBBS_ASSIGN_OR_RETURN(RestorationResult result,
                           Deblur(blurred.pixels, kernels, options, state.StartSolve(), known));
    state.outputs().Inherit(blurred);
    return EndRestoration(result, method, state, blurred.alpha, blurred.validity);
  };
  return JobPlan{RestoredForms(input), bytes, run};
}

}  // namespace gibbs::jobs
