// Programs written for an earlier release name all this in namespace gibbs. The test is that it
// builds.
#include <type_traits>

#include "engine/mrf/solve.h"
#include "engine/problems/deblur.h"
#include "engine/problems/dejpeg.h"
#include "engine/problems/denoise.h"
#include "engine/problems/flow.h"
#include "engine/problems/grabcut.h"
#include "engine/problems/label.h"
#include "engine/problems/mri.h"
#include "engine/problems/registration.h"
#include "engine/problems/stereo.h"
#include "engine/problems/superres.h"
#include "engine/problems/tomography.h"

namespace gibbs {
namespace {

template <class... Types>
constexpr bool kComplete = ((alignof(Types) > 0) && ...);

static_assert(
    kComplete<Agreement, Alignment, BandScale, Box, Camera, ClassModel, ClassParameters, Cooling,
              Costs, Covariance, DejpegOptions, DenoiseOptions, DenoiseResult, DiscreteFlow,
              DisparityPrior, DisparityRange, Edge, Effort, Extent, FlowModel, FlowOptions,
              FlowResult, FlowWindow, Gaussian, GrabCutHints, GrabCutOptions, GrabCutResult,
              Homography, Image, JpegContent, KernelGrid, KspaceLayout, LabelInput, LabelMatrix,
              LabelOptions, LabelPrior, LabelResult, Labeling, Likelihood, Method, Mixture, Model,
              ModelSize, ModelTerms, MotionModel, MrfOptions, MrfResult, MrfSolver, MriOptions,
              Noise, NoiseModel, Potential, Prior, QuantizedBlocks, Registration,
              RegistrationOptions, RestorationOptions, RestorationResult, RestorationSolver,
              RunControl, Shift, Space, StereoModel, StereoOptions, StereoResult, Subsampling,
              SuperresOptions, TomographyOptions, Topology>);

// Each call as it was written then.
static_assert(requires(Image image, Labeling labels, std::vector<Image> frames, Model model,
                       RunControl control) {
  Denoise(image, labels, {}, control);
  Deblur(image, {GaussianKernel(1).value()}, {}, control);
  DiscKernel(1);
  MotionKernel(1, 0);
  Dejpeg(JpegContent(), {}, control);
  Superresolve(frames, frames, {}, control);
  ReconstructSlice(image, {}, control);
  ReconstructMri(image.Clone(), labels, {}, control);
  EstimateDisparities(image, image);
  MatchStereo(image, image, {}, control);
  ComputeFlow(image, image, {}, control);
  Register(image, image, {}, control);
  LabelPixels({}, {}, control);
  TrainingLabels(labels);
  GrabCut(image, {}, {}, control);
  SolveMrf(model, {}, {}, control);
});

// The inner folders have types of these two names too.
static_assert(std::is_same_v<decltype(LabelOptions::likelihood), Likelihood>);
static_assert(std::is_same_v<decltype(ClassParameters::potentials), std::vector<Potential>>);

}  // namespace
}  // namespace gibbs
