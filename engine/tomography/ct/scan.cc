#include "engine/tomography/ct/scan.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "engine/tomography/ct/consistency.h"
#include "engine/tomography/ct/rings.h"

namespace gibbs::tomography {
namespace {

using std::numbers::pi;
constexpr double kRadiansPerDegree = pi / 180;

// Right readings of real scans have misfits below 0.01, or 0.1 if they are truncated. Wrong angles
// multiply that by 2 to 1000, and the wrong order by 20 or more.
constexpr double kBetterAngles = 0.8;
constexpr double kBetterOrder = 0.25;
constexpr double kGoodMisfit = 0.01;
constexpr double kMostTransposedMisfit = 0.05;
constexpr double kMostMisfit = 0.12;
constexpr double kMostTruncatedMisfit = 0.3;

struct Reading {
  Scan scan;
  Consistency fit;
  bool fits_doubled = false;  // The given half turn fits better as a full one.
};

absl::StatusOr<Reading> ReadInOrder(const Image& samples, const FlatField& field,
                                    const std::vector<double>& degrees, const ScanOptions& options,
                                    bool transmission, SinogramOrder order) {
  GIBBS_ASSIGN_OR_RETURN(Projections projections,
                         Projections::Read(samples, order, options.values, field));
  Sinogram mean = projections.MeanSlice();
  RemoveRings(std::nullopt, mean);
  const int detectors = mean.values.width();
  const int views = mean.values.rows();
  const double middle =
      options.source_distance ? (detectors - 1) / 2.0 : std::floor(detectors / 2.0);
  Beam beam{.angles = degrees,
            .detectors = detectors,
            .axis = options.axis.value_or(middle),
            .source = options.source_distance.value_or(0) / PixelSize(options)};
  const auto measure = [&] {
    return MeasureConsistency(mean.values, beam, transmission && !options.axis);
  };
  Reading best{
      .scan = {.projections = std::move(projections), .truncated = IsTruncated(mean.values)}};
  if (degrees.empty()) {
    // A half turn, a full one, and a full one whose last view repeats the first.
    for (const double step : {180.0 / views, 360.0 / views, 360.0 / std::max(1, views - 1)}) {
      beam.angles.resize(views);
      for (int view = 0; view < views; ++view) beam.angles[view] = view * step * kRadiansPerDegree;
      const Consistency fit = measure();
      if (best.scan.angle_step && fit.misfit >= kBetterAngles * best.fit.misfit) {
        if (fit.misfit > best.fit.misfit / kBetterOrder) break;  // It is no full turn.
        continue;
      }
      best.scan.angle_step = step;
      best.scan.beam = beam;
      best.fit = fit;
    }
  } else {
    for (double& angle : beam.angles) angle *= kRadiansPerDegree;
    best.scan.beam = beam;
    best.fit = measure();
    if (std::abs(beam.Span() - pi) < 0.1 * pi && !options.allow_misfit) {
      for (double& angle : beam.angles) angle *= 2;
      best.fits_doubled = measure().misfit < kBetterAngles * best.fit.misfit;
    }
  }
  best.scan.beam.axis = best.fit.axis;
  return best;
}

absl::Status CheckFit(const Reading& reading, bool transmission) {
  constexpr const char* kOverride = "; allow_misfit reconstructs it as it is";
  constexpr int kLeastViews = 4;
  const Scan& scan = reading.scan;
  const double span = scan.beam.Span() / kRadiansPerDegree;
  GIBBS_REQUIRE(scan.beam.views() < kLeastViews || span > 2.5 * pi, "angles: they cover only ",
                span, " degrees, so they seem to be in radians; give them in degrees", kOverride);
  GIBBS_REQUIRE(!reading.fits_doubled,
                "angles: they cover a half turn, but the views fit a full turn of 360 degrees",
                kOverride);
  GIBBS_REQUIRE(!scan.projections.may_be_counts(),
                "image: it is least in the middle, as counts are before the logarithm; give flats, "
                "or set values to counts or line-integrals");
  GIBBS_REQUIRE(!transmission || reading.fit.beyond_noise <
                                     (scan.truncated ? kMostTruncatedMisfit : kMostMisfit),
                "image: no object has these views, which contradict each other by ",
                std::lround(100 * reading.fit.misfit),
                "%; the likely causes are wrong angles, a wrong rotation_axis or order, or counts "
                "without flats",
                kOverride);
  return absl::OkStatus();
}

}  // namespace

SinogramOrder StatedOrder(Extent samples, int angles, const ScanOptions& options) {
  const bool by_rows = samples.depth > 1 || (angles == samples.height && angles != samples.width);
  return options.order.value_or(by_rows ? SinogramOrder::kAnglesFirst
                                        : SinogramOrder::kDetectorsFirst);
}

double PixelSize(const ScanOptions& options) {
  return options.detector_pitch * options.source_distance.value_or(1) /
         options.detector_distance.value_or(1);
}

absl::StatusOr<Scan> InterpretScan(const Image& samples, const FlatField& field,
                                   const std::vector<double>& degrees, const ScanOptions& options,
                                   bool transmission) {
  const Extent extent = samples.extent();
  const auto read = [&](SinogramOrder order) {
    return ReadInOrder(samples, field, degrees, options, transmission, order);
  };
  GIBBS_ASSIGN_OR_RETURN(Reading reading,
                         read(StatedOrder(extent, static_cast<int>(degrees.size()), options)));
  const bool square = extent.width == extent.height;
  const bool open_order = !options.order && extent.depth == 1 && (square || degrees.empty());
  if (open_order && (reading.fit.misfit > kGoodMisfit || reading.scan.truncated)) {
    absl::StatusOr<Reading> other = read(SinogramOrder::kAnglesFirst);
    // A misfit of 0 was not measured.
    if (other.ok() && other->fit.misfit > 0 &&
        other->fit.misfit < std::min(kMostTransposedMisfit, kBetterOrder * reading.fit.misfit)) {
      // The order of an oblong sinogram decides the size of the result, which is promised already.
      // And views out of order look like a truncated scan when they are transposed.
      const bool certain = square && !other->scan.truncated;
      GIBBS_REQUIRE(certain || options.allow_misfit,
                    "image: it seems to be transposed, with a row for each angle, or else its "
                    "angles are wrong; set order, or give the angles");
      if (certain) reading = *std::move(other);
    }
  }
  if (!options.allow_misfit) GIBBS_RETURN_IF_ERROR(CheckFit(reading, transmission));
  return std::move(reading.scan);
}

}  // namespace gibbs::tomography
