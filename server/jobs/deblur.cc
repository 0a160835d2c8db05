#include "engine/problems/deblur.h"

#include "server/jobs/common/deconvolution.h"
#include "server/jobs/common/restoration.h"

namespace gibbs::jobs {
namespace {

absl::StatusOr<Image> ShapedKernel(const v1::DeblurSpec& spec, const Input& input) {
  if (!spec.has_gaussian() && !spec.has_disc() && !spec.has_motion()) return Image();
  if (spec.has_gaussian())
    return GaussianKernel(spec.gaussian(), input.extent().depth > 1, input.spacing());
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

// In the middle of zeros.
Image Padded(const Image& kernel, Extent size) {
  Image padded(size, 1);
  const int top = (size.rows() - kernel.rows()) / 2;
  for (int row = 0; row < kernel.rows(); ++row)
    std::copy_n(kernel.Row(row), kernel.width(),
                padded.Row(top + row) + (size.width - kernel.width()) / 2);
  return padded;
}

absl::StatusOr<Image> WithWhitePeak(const Image& kernel) {
  Image scaled = kernel.Clone();
  Scale(scaled, 65535 / double{RangeOf(kernel).greatest});
  return scaled;
}

OutputForm KernelForm(Extent size) {
  const io::Shape shape = size.depth > 1 ? io::Shape{size.depth, size.height, size.width}
                                         : io::Shape{size.height, size.width};
  OutputForm form = OutputForm::Real(v1::OUTPUT_KIND_SAVE_KERNEL, shape,
                                     static_cast<int>(shape.size()), io::SampleType::kFloat32);
  form.png = {shape, WithWhitePeak};
  return form;
}

}  // namespace

absl::StatusOr<JobPlan> PlanDeblur(const v1::Job& job, Intake& intake) {
  const v1::DeblurSpec& spec = job.deblur();
  RestorationOptions options = ReadRestorationOptions(job, spec);
  GIBBS_RETURN_IF_ERROR(DeblurMethod(options).status());
  const std::array given = {spec.has_kernel(), spec.has_gaussian(), spec.has_disc(),
                            spec.has_motion()};
  GIBBS_REQUIRE(std::ranges::count(given, true) <= 1,
                "kernel: give at most one of kernel, gaussian, disc and motion");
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

  GIBBS_ASSIGN_OR_RETURN(const Image shape, file ? Image() : ShapedKernel(spec, input));
  const Extent mosaic = file ? file->extent() : shape.extent();
  if (NeedsDeconvolution(spec, mosaic)) {
    const auto read = [=, &spec] { return file ? ReadKernel(*file) : ShapedKernel(spec, input); };
    return PlanDeconvolution(job, input, {mosaic, read});
  }
  GIBBS_ASSIGN_OR_RETURN(const Method method, DeblurMethod(options, SolvedSpace(input)));
  const Extent grid =
      spec.has_grid() ? Extent{spec.grid().columns(), spec.grid().rows()} : Extent{1, 1};
  const bool blind = !file && shape.empty();
  if (blind) GIBBS_RETURN_IF_ERROR(CheckBlind(input.extent(), grid));
  GIBBS_ASSIGN_OR_RETURN(const Extent size,
                         blind ? Extent() : KernelSize(mosaic, grid, input.extent()));

  const Extent saved = blind ? Extent{kMaxKernelSide, kMaxKernelSide} : mosaic;
  const double bytes = 2 * Image::Bytes(saved, 1) +
                       (input.has_separate_channels() ? 2 : 1) * input.PictureBytes() +
                       (file ? 3 * file->PictureBytes() : 0) +
                       DeblurBytes(input.extent(), input.channels(), size, grid, options, method);
  const auto run = [=, &spec](JobRun& state) -> absl::Status {
    KernelGrid kernels{.grid = grid, .gamma = GIBBS_OPTIONAL(spec, gamma)};
    GIBBS_ASSIGN_OR_RETURN(kernels.mosaic, file ? ReadKernel(*file) : ShapedKernel(spec, input));
    GIBBS_ASSIGN_OR_RETURN(const io::Picture blurred, state.Read(input));
    const Image known = blurred.validity.Known();
    RunControl& control = state.StartSolve();
    const auto solve = [&](const Image& pixels, const Image& own) {
      return Deblur(pixels, kernels, options, control, own);
    };
    GIBBS_ASSIGN_OR_RETURN(DeblurResult result,
                           SolveChannels(input, blurred.pixels, known, control, solve));
    state.summary().mutable_restoration()->set_gamma(result.gamma);
    // Before the image's place and mask are passed on, which are not the kernel's.
    GIBBS_RETURN_IF_ERROR(
        state.outputs().Emit(v1::OUTPUT_KIND_SAVE_KERNEL, Padded(result.kernel, saved)));
    state.outputs().Inherit(blurred);
    return EndRestoration(result, method, state, blurred.alpha, blurred.validity);
  };
  std::vector<OutputForm> forms = RestoredForms(input);
  forms.push_back(KernelForm(saved));
  return JobPlan{forms, bytes, run};
}

}  // namespace gibbs::jobs
