#include "engine/problems/tomography.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "engine/core/checks.h"
#include "engine/restoration/inputs.h"
#include "engine/restoration/method.h"
#include "engine/restoration/noise/noise_level.h"
#include "engine/restoration/restore.h"
#include "engine/tomography/ct/filtered_primal_dual.h"
#include "engine/tomography/ct/rings.h"
#include "engine/tomography/ct/scan.h"
#include "engine/tomography/ct/slice.h"

namespace gibbs {
namespace {

// Detectors x views x rows.
Extent ScanSize(const TomographyOptions& options, Extent projections) {
  const auto angles = static_cast<int>(options.angles.size());
  return tomography::Projections::SizeOf(
      projections, 1, tomography::StatedOrder(projections, angles, options.scan));
}

bool IsDirect(const TomographyOptions& options) {
  const RestorationOptions& asked = options.restoration;
  return asked.effort == Effort::kFast && !options.emission && !options.scan.source_distance &&
         !(asked.prior || asked.solver || asked.lambda || asked.tolerance || asked.max_iterations ||
           asked.sigma || asked.reweightings || asked.l_curve_points > 0);
}

absl::Status CheckScan(const TomographyOptions& options, int detectors) {
  const ScanOptions& scan = options.scan;
  const double axis = scan.axis.value_or(0);
  GIBBS_REQUIRE(axis >= 0 && axis <= detectors - 1, "rotation_axis: ", axis,
                " is not from 0 to the last detector, ", detectors - 1);
  GIBBS_REQUIRE(scan.detector_pitch >= 1e-9 && scan.detector_pitch <= 1e9,
                "detector_pitch: ", scan.detector_pitch, " is not from 1e-9 to 1e9");
  GIBBS_REQUIRE(!options.emission || !(scan.values || scan.source_distance),
                scan.values ? "values" : "source_distance", ": it applies to ct");
  GIBBS_REQUIRE(scan.source_distance.has_value() == scan.detector_distance.has_value(),
                "source_distance: a fan beam needs both it and detector_distance");
  if (!scan.source_distance) return absl::OkStatus();
  const double magnification = *scan.detector_distance / *scan.source_distance;
  GIBBS_REQUIRE(*scan.source_distance > 0, "source_distance: ", *scan.source_distance,
                " is not above 0");
  GIBBS_REQUIRE(magnification >= 1 && magnification <= 1e6,
                "detector_distance: ", *scan.detector_distance,
                " is not 1 to 1e6 times source_distance");
  GIBBS_REQUIRE(*scan.detector_distance > scan.detector_pitch * detectors / 2,
                "detector_pitch: the fan would be wider than 90 degrees; give the pitch in the "
                "unit of the distances");
  return absl::OkStatus();
}

absl::Status MeasureNoise(const Image& views, std::optional<double> sigma,
                          tomography::SliceModel& model) {
  // Noiseless line integrals still differ from this model's by a share of their peak.
  constexpr double kModelError = 1e-3;
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, restoration::CheckedMagnitude("image", views));
  if (model.emission) {
    model.unit = std::max(1e-5 * magnitude, restoration::EstimateGain(views, {}, magnitude));
    model.noise = std::sqrt(std::max(0.1, Mean(views) / model.unit));
  } else {
    const restoration::NoiseLevel level = restoration::EstimateNoise(views);
    model.unit =
        level.Usable(sigma.value_or(std::max(level.sigma, kModelError * magnitude)), magnitude);
  }
  return absl::OkStatus();
}

// Copies the middle of a slice to its place in the result, as a channel or as a slice of a volume.
void Place(Image image, int slice, Space whole, Image& result) {
  if (whole.extent == image.extent() && whole.channels == 1) {
    result = std::move(image);
    return;
  }
  if (result.empty()) result = whole.Zeros();
  const int size = result.width();
  const int corner = image.width() / 2 - size / 2;
  const bool volume = result.extent().depth > 1;
  for (int y = 0; y < size; ++y) {
    std::copy_n(image.Row(corner + y) + corner, size,
                volume ? result.Row(slice * size + y) : result.Row(y, slice));
  }
}

}  // namespace

absl::StatusOr<Method> TomographyMethod(const TomographyOptions& options, Extent projections) {
  GIBBS_REQUIRE(
      std::max({projections.width, projections.height, projections.depth}) <= kMaxDetectors,
      "image: it is ", ExtentText(projections), "; the limit is ", kMaxDetectors, " a side");
  const bool stack = projections.depth > 1;
  GIBBS_REQUIRE(!stack || options.scan.order != SinogramOrder::kDetectorsFirst,
                "order: a stack is always angles x rows x detectors");
  const Extent size = ScanSize(options, projections);
  const bool by_rows = options.scan.order == SinogramOrder::kAnglesFirst;
  GIBBS_REQUIRE(options.angles.empty() || std::ssize(options.angles) == size.height,
                "angles: there are ", options.angles.size(), ", but the ",
                stack ? "stack" : "sinogram", " has ", size.height,
                stack     ? " projections"
                : by_rows ? " rows"
                          : " columns",
                "; it needs one for each angle");
  GIBBS_REQUIRE(
      std::ranges::all_of(options.angles, [](double angle) { return std::abs(angle) <= 1e9; }),
      "angles: one is not a finite number from -1e9 to 1e9");
  GIBBS_REQUIRE(options.size >= 0 && options.size <= size.width, "size: ", options.size,
                " is not from 1 to the number of detectors, ", size.width);
  GIBBS_REQUIRE(!options.emission || !options.restoration.sigma,
                "sigma: it does not apply to counts");
  GIBBS_REQUIRE(!options.emission || !options.allow_negative,
                "allow_negative: it does not apply to counts");
  GIBBS_RETURN_IF_ERROR(CheckScan(options, size.width));
  GIBBS_ASSIGN_OR_RETURN(Method method, restoration::ChooseMethod(options.restoration,
                                                                  {.standard = Prior::kTv,
                                                                   .gaussian = !options.emission}));
  if (!options.emission && !options.restoration.solver &&
      tomography::HasFilteredSolver(options.restoration, method.prior))
    method.solver = RestorationSolver::kPrimalDual;
  return method;
}

Extent TomographyExtent(const TomographyOptions& options, Extent projections) {
  const Extent size = ScanSize(options, projections);
  const int side = options.size > 0 ? options.size : size.width;
  return {side, side, size.depth};
}

absl::StatusOr<TomographyResult> ReconstructSlice(const Image& sinogram,
                                                  const TomographyOptions& options,
                                                  RunControl& control, const FlatField& field) {
  GIBBS_RETURN_IF_ERROR(CheckFlat("image", sinogram));
  return ReconstructStack(sinogram, options, control, field);
}

absl::StatusOr<TomographyResult> ReconstructStack(const Image& projections,
                                                  const TomographyOptions& options,
                                                  RunControl& control, const FlatField& field) {
  GIBBS_RETURN_IF_ERROR(CheckNotEmpty("image", projections));
  GIBBS_REQUIRE(projections.extent().depth == 1 || projections.channels() == 1,
                "image: a stack has one channel, not ", projections.channels());
  GIBBS_ASSIGN_OR_RETURN(const Method method, TomographyMethod(options, projections.extent()));
  GIBBS_ASSIGN_OR_RETURN(const float magnitude,
                         restoration::CheckedMagnitude("image", projections));
  ScanOptions reading = options.scan;
  if (options.emission) {
    const float least = RangeOf(projections).least;
    GIBBS_REQUIRE(least >= 0, "image: it has the value ", least, ", but counts are never negative");
    reading.values = ProjectionValues::kLineIntegrals;
    reading.keep_rings = true;
  }
  GIBBS_REQUIRE(reading.values != ProjectionValues::kLineIntegrals ||
                    (field.flats.empty() && field.darks.empty()),
                field.flats.empty() ? "darks" : "flats", ": they apply to the counts of ct");
  GIBBS_ASSIGN_OR_RETURN(
      const tomography::Scan scan,
      tomography::InterpretScan(projections, field, options.angles, reading, !options.emission));
  const tomography::Beam& beam = scan.beam;
  tomography::SliceModel model{
      .beam = beam,
      .grid = tomography::GridSize(beam.detectors, beam.axis, scan.truncated && !options.emission),
      .pixel = tomography::PixelSize(reading),
      .emission = options.emission,
      .nonnegative = !options.allow_negative,
      .direct = IsDirect(options)};
  const int slices = scan.projections.size().depth;
  if (!model.direct) {
    GIBBS_RETURN_IF_ERROR(
        MeasureNoise(scan.projections.Slice(slices / 2).values, options.restoration.sigma, model));
  } else if (scan.projections.values() == ProjectionValues::kLineIntegrals) {
    model.unit = std::max(1e-30F, magnitude);  // Any unit will do that keeps squares finite.
  }

  TomographyResult result{.scan = {.axis = beam.axis,
                                   .order = scan.projections.order(),
                                   .values = scan.projections.values(),
                                   .angle_step = scan.angle_step},
                          .direct = model.direct};
  const Extent extent = TomographyExtent(options, projections.extent());
  const auto solve = [&](const RestorationOptions& trial) -> absl::StatusOr<RestorationResult> {
    RestorationResult all;
    result.scan.dead_detectors = 0;
    for (int slice = 0; slice < slices; ++slice) {
      const JobShare share(control, 1.0 / (slices - slice));
      tomography::Sinogram sinogram = scan.projections.Slice(slice);
      if (!reading.keep_rings) result.scan.dead_detectors += RemoveRings(beam.axis, sinogram);
      GIBBS_ASSIGN_OR_RETURN(RestorationResult one,
                             SolveSlice(std::move(sinogram), model, trial, method, control));
      tomography::KeepDisc(beam.detectors / 2.0, one.image);
      Place(std::move(one.image), slice, {extent, projections.channels()}, all.image);
      if (trial.edges && slice < extent.depth)
        Place(std::move(one.edges), slice, {extent}, all.edges);
      all.lambda = one.lambda;
      all.delta = one.delta;
      all.summary.measurement.AddEnergy(one.summary.measurement);
      all.summary.stop_reason = std::max(all.summary.stop_reason, one.summary.stop_reason);
    }
    return all;
  };
  GIBBS_ASSIGN_OR_RETURN(static_cast<RestorationResult&>(result),
                         restoration::WithLCurve(options.restoration, method, control, solve));
  if (!options.emission && !model.direct) result.sigma = model.unit;
  return result;
}

double TomographyBytes(Space projections, const TomographyOptions& options, Method method) {
  const Extent size = ScanSize(options, projections.extent);
  const tomography::Beam beam{.angles = std::vector<double>(size.height),
                              .detectors = size.width,
                              .source = options.scan.source_distance.value_or(0)};
  const tomography::SliceModel model{
      .beam = beam,
      .grid = tomography::GridSize(size.width, options.scan.axis.value_or(size.width / 4.0),
                                   !options.emission) +
              1,
      .emission = options.emission,
      .direct = IsDirect(options)};
  const int results = options.restoration.l_curve_points > 0 ? 2 : 1;
  const int planes = projections.channels + (options.restoration.edges ? 1 : 0);
  return results * Image::Bytes(TomographyExtent(options, projections.extent), planes) +
         4 * Image::Bytes({size.width, size.depth}, projections.channels) +
         tomography::SliceBytes(model, options.restoration, method);
}

}  // namespace gibbs
