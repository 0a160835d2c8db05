#include "server/jobs/common/deconvolution.h"

#include <algorithm>
#include <utility>

#include "engine/problems/deconvolve.h"
#include "engine/restoration/blur/kernel_shapes.h"
#include "server/jobs/common/restoration.h"

namespace gibbs::jobs {
namespace {

static_assert(SameNumbers<Microscope>(v1::Microscope_MAX,
                                      {{Microscope::kWidefield, v1::MICROSCOPE_WIDEFIELD},
                                       {Microscope::kConfocal, v1::MICROSCOPE_CONFOCAL}}));

// Of air, water or oil: the first that the aperture allows.
double UsualRefractiveIndex(double aperture) {
  return aperture <= 0.95 ? 1 : aperture <= 1.27 ? 1.333 : 1.515;
}

absl::StatusOr<KernelSource> ComputedKernel(const v1::MicroscopeOptions& microscope,
                                            const Input& input) {
  GIBBS_REQUIRE(microscope.has_aperture() && microscope.has_wavelength(),
                "psf: it needs aperture and wavelength");
  const io::VoxelSize& voxel = input.geometry().voxel;
  const double micrometres = voxel.unit_metres > 0 ? voxel.unit_metres * 1e6 : 1;
  const Optics optics{
      .microscope = static_cast<Microscope>(microscope.psf()),
      .aperture = microscope.aperture(),
      .wavelength = microscope.wavelength() / 1000,
      .refractive_index = GIBBS_OPTIONAL(microscope, refractive_index)
                              .value_or(UsualRefractiveIndex(microscope.aperture())),
      .voxel_x = voxel.x * micrometres,
      .voxel_y = voxel.y * micrometres,
      .voxel_z = voxel.z * micrometres};
  const Extent image = input.extent();
  GIBBS_ASSIGN_OR_RETURN(const Extent extent, PsfExtent(optics, image));
  return KernelSource{extent, [optics, image] { return MicroscopePsf(optics, image); }};
}

// One channel at a time. The summary's choices are the first one's.
absl::StatusOr<DeconvolveResult> DeconvolveChannels(const io::Picture& blurred, const Image& psf,
                                                    const DeconvolveOptions& options,
                                                    RunControl& control) {
  const Image known = blurred.validity.Known();
  const int channels = blurred.pixels.channels();
  Image image(blurred.pixels.extent(), channels);
  DeconvolveResult result;
  for (int channel = 0; channel < channels; ++channel) {
    const JobShare share(control, 1.0 / (channels - channel));
    GIBBS_ASSIGN_OR_RETURN(DeconvolveResult own,
                           Deconvolve(ChannelOf(blurred.pixels, channel), psf, options, control,
                                      ChannelOf(known, channel)));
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

}  // namespace

bool NeedsDeconvolution(const v1::DeblurSpec& spec, Extent kernel) {
  const bool large = kernel.depth > 1 && std::max({kernel.width, kernel.height, kernel.depth}) >
                                             restoration::kMaxVolumeKernelSide;
  return large || spec.noise() > v1::NOISE_GAUSSIAN || spec.microscope().ByteSizeLong() > 0;
}

absl::StatusOr<JobPlan> PlanDeconvolution(const v1::Job& job, const Input& input,
                                          KernelSource kernel) {
  const v1::DeblurSpec& spec = job.deblur();
  const v1::MicroscopeOptions& microscope = spec.microscope();
  const bool computed = microscope.psf() != v1::MICROSCOPE_UNSPECIFIED;
  const bool poisson =
      spec.noise() == v1::NOISE_POISSON || (computed && spec.noise() == v1::NOISE_UNSPECIFIED);
  GIBBS_REQUIRE(poisson || spec.noise() <= v1::NOISE_GAUSSIAN,
                "noise: deblur takes gaussian or poisson");
  GIBBS_REQUIRE(
      computed || !(microscope.has_aperture() || microscope.has_wavelength() ||
                    microscope.has_refractive_index()),
      "psf: aperture, wavelength and refractive_index need it set to widefield or confocal");
  DeconvolveOptions options{.restoration = ReadRestorationOptions(job, spec),
                            .poisson = poisson,
                            .gain = GIBBS_OPTIONAL(microscope, gain),
                            .baseline = GIBBS_OPTIONAL(microscope, baseline)};
  options.restoration.spacing = input.spacing();
  GIBBS_ASSIGN_OR_RETURN(const Method method, DeconvolveMethod(options));
  GIBBS_REQUIRE(computed == (kernel.extent.pixels() == 0),
                "kernel: give exactly one of kernel, gaussian, disc, motion and psf");
  GIBBS_REQUIRE(!spec.has_grid() && GIBBS_OPTIONAL(spec, gamma).value_or(1) == 1,
                spec.has_grid() ? "grid" : "gamma",
                ": it does not apply to Poisson noise, psf or a large kernel of several slices");
  if (computed) {
    GIBBS_ASSIGN_OR_RETURN(kernel, ComputedKernel(microscope, input));
  }

  const Extent size = kernel.extent;
  std::vector<OutputForm> forms = RestoredForms(input);
  io::Shape shape = {size.height, size.width};
  if (size.depth > 1) shape.insert(shape.begin(), size.depth);
  forms.push_back(OutputForm::Real(v1::OUTPUT_KIND_SAVE_KERNEL, shape,
                                   static_cast<int>(shape.size()), io::SampleType::kFloat32));
  const auto run = [=](JobRun& state) -> absl::Status {
    GIBBS_ASSIGN_OR_RETURN(Image psf, kernel.read());
    GIBBS_ASSIGN_OR_RETURN(const io::Picture blurred, state.Read(input));
    GIBBS_ASSIGN_OR_RETURN(DeconvolveResult result,
                           DeconvolveChannels(blurred, psf, options, state.StartSolve()));
    Scale(psf, 1 / std::max(1e-30, Mean(psf) * static_cast<double>(size.pixels())));
    // Before the image's place and mask are passed on, which are not the kernel's.
    GIBBS_RETURN_IF_ERROR(state.outputs().Emit(v1::OUTPUT_KIND_SAVE_KERNEL, psf));
    state.outputs().Inherit(blurred);
    GIBBS_RETURN_IF_ERROR(EndRestoration(result, method, state, blurred.alpha, blurred.validity));
    v1::RestorationSummary& summary = *state.summary().mutable_restoration();
    if (result.gain) summary.set_gain(*result.gain);
    if (result.baseline) summary.set_baseline(*result.baseline);
    if (!result.has_prior) {
      summary.clear_prior();
      summary.clear_solver();
    }
    return absl::OkStatus();
  };
  // A kernel's file may have four channels.
  return JobPlan{forms,
                 3 * input.PictureBytes() + Image::Bytes(input.extent(), 4) +
                     Image::Bytes(size, computed ? 1 : 5) +
                     DeconvolveBytes(input.extent(), size, options, method),
                 run};
}

}  // namespace gibbs::jobs
