#include "engine/problems/tomography.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <optional>
#include <utility>
#include <vector>

#include "engine/core/checks.h"
#include "engine/core/transpose.h"
#include "engine/restoration/inputs.h"
#include "engine/restoration/method.h"
#include "engine/restoration/noise/noise_level.h"
#include "engine/restoration/restore.h"
#include "engine/tomography/radon.h"
#include "engine/variational/operators/blur.h"
#include "engine/variational/penalties/fidelity.h"

namespace gibbs {
namespace {

// Zeroes what lies outside the circle that all views see.
void KeepCircle(int detectors, Image& image) {
  const int centre = image.width() / 2;
  ForEachRow(image.extent(), image.channels(), [&](int row) {
    for (int x = 0; x < image.width(); ++x) {
      const double distance =
          std::sqrt((x - centre) * (x - centre) + (row - centre) * (row - centre));
      for (int channel = 0; 2 * distance > detectors && channel < image.channels(); ++channel)
        image.Row(row, channel)[x] = 0;
    }
  });
}

}  // namespace

absl::StatusOr<Method> TomographyMethod(const TomographyOptions& options, Extent sinogram) {
  GIBBS_REQUIRE(std::max(sinogram.width, sinogram.height) <= kMaxDetectors, "image: it is ",
                sinogram.height, " x ", sinogram.width, "; the limit is ", kMaxDetectors,
                " a side");
  GIBBS_REQUIRE(std::ssize(options.angles) == sinogram.width, "angles: there are ",
                options.angles.size(), ", but the sinogram has ", sinogram.width,
                " columns; it needs a row for each detector and a column for each angle");
  GIBBS_REQUIRE(
      std::ranges::all_of(options.angles, [](double angle) { return std::isfinite(angle); }),
      "angles: one is not a finite number");
  GIBBS_REQUIRE(options.size >= 1 && options.size <= sinogram.height, "size: ", options.size,
                " is not from 1 to the number of detectors, ", sinogram.height);
  GIBBS_REQUIRE(!options.emission || !options.restoration.sigma,
                "sigma: it does not apply to counts");
  GIBBS_REQUIRE(!options.emission || !options.allow_negative,
                "allow_negative: it does not apply to counts");
  return restoration::ChooseMethod(options.restoration,
                                   {.standard = Prior::kTv, .gaussian = !options.emission});
}

absl::StatusOr<RestorationResult> ReconstructSlice(const Image& sinogram,
                                                   const TomographyOptions& options,
                                                   RunControl& control) {
  GIBBS_RETURN_IF_ERROR(CheckFlat("image", sinogram));
  GIBBS_ASSIGN_OR_RETURN(const Method method, TomographyMethod(options, sinogram.extent()));
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, restoration::CheckedMagnitude("image", sinogram));
  Image views = Transposed(sinogram);
  std::vector<double> radians = options.angles;
  for (double& angle : radians) angle *= std::numbers::pi / 180;
  const variational::Operator radon =
      tomography::Radon({{options.size, options.size}, views.channels()}, radians, views.width());

  // `noise` is the deviation of a scaled value.
  restoration::Observation observation{.nonnegative = !options.allow_negative};
  std::optional<double> sigma;
  double noise = 1;
  if (options.emission) {
    const float least = RangeOf(views).least;
    GIBBS_REQUIRE(least >= 0, "image: it has the value ", least, ", but counts are never negative");
    observation.image_unit = observation.energy_unit =
        std::max(1e-5 * magnitude, restoration::EstimateGain(views, {}, magnitude));
    Scale(views, 1 / observation.image_unit);
    noise = std::sqrt(std::max(0.1, Mean(views)));
  } else {
    // Noiseless line integrals still differ from this model's by a share of their peak.
    const restoration::NoiseLevel level = restoration::EstimateNoise(views);
    sigma = level.Usable(
        options.restoration.sigma.value_or(std::max(level.sigma, 1e-3 * magnitude)), magnitude);
    observation.image_unit = *sigma;
    observation.energy_unit = *sigma * *sigma;
    Scale(views, 1 / *sigma);
  }
  observation.start = tomography::FilteredBackProjection(*radon, views);
  KeepCircle(views.width(), observation.start);
  if (observation.nonnegative)
    Transform(observation.start, [](float value) { return std::max(0.0F, value); });

  // The noise of a pixel's least-squares estimate falls as the root of the number of views.
  const double root = std::sqrt(views.rows());
  observation.tv_weight = (options.emission ? 1 : 0.7) * root / noise;
  observation.edge = noise / root;
  observation.block_lambda = options.emission ? 0.75 : 0.1;
  observation.schedule = {.iterations = ByEffort(options.restoration.effort, 10, 25, 60),
                          .gradient_steps = 4,
                          .first_sigma = 0.4 * noise / root,
                          .last_sigma = (options.emission ? 0.07 : 0.35) * noise / root,
                          .augmented = true};
  observation.data = {radon, std::make_shared<variational::Fidelity>(variational::Observed{
                                 options.emission ? variational::Likelihood::kPoisson
                                                  : variational::Likelihood::kGaussian,
                                 std::move(views)})};
  GIBBS_ASSIGN_OR_RETURN(
      RestorationResult result,
      restoration::SweepAndRestore(observation, sigma, options.restoration, method, control));
  KeepCircle(sinogram.rows(), result.image);
  return result;
}

double TomographyBytes(Space sinogram, const TomographyOptions& options, Method method) {
  const Space image{{options.size, options.size}, sinogram.channels};
  const Space views{{sinogram.extent.height, sinogram.extent.width}, sinogram.channels};
  return restoration::RestoreBytes(
      {image, views, tomography::RadonBytes(image, views.extent) + views.Bytes()},
      options.restoration, method);
}

}  // namespace gibbs
