#include "engine/tomography/microscopy/psf.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "engine/core/arithmetic.h"

namespace gibbs::tomography {
namespace {

constexpr double kExcitationShare = 0.93;  // Of the emitted wavelength: a usual Stokes shift.
constexpr double kSamplesPerAiryRadius = 12;
constexpr double kFocusRadii = 4;  // Airy radii that are kept around the cone of light.
// Further out, the light is too thin to matter, and the integral ever longer.
constexpr double kMostRadii = 100;
constexpr double kMostFocalDepths = 60;
constexpr double kConfocalFocalDepths = 3;
constexpr int kMostSubpixels = 15;

double AiryRadius(const Optics& optics) { return 0.61 * optics.wavelength / optics.aperture; }
double HalfAngle(const Optics& optics) {
  return std::asin(optics.aperture / optics.refractive_index);
}

// h at radii `step` apart, with a row for each distance from the focus.
Image RadialProfiles(const Optics& optics, double wavelength, double step, Extent size) {
  const double k = 2 * std::numbers::pi * optics.refractive_index / wavelength;
  const double angle = HalfAngle(optics);
  // About one node for each radian by which the integrand turns.
  const double reach = size.width * step + (size.height - 1) * optics.voxel_z * std::sin(angle);
  const int nodes = 32 + static_cast<int>(k * reach * angle);
  const auto angle_at = [&](int node) { return (node + 0.5) * angle / nodes; };
  Image bessel({size.width, nodes}, 1);
  ParallelFor(nodes, [&](int node) {
    for (int r = 0; r < size.width; ++r)
      bessel.Row(node)[r] = static_cast<float>(j0(k * r * step * std::sin(angle_at(node))));
  });
  Image profiles(size, 1);
  ParallelFor(size.height, [&](int z) {
    Image field({size.width, 1}, 2);
    for (int node = 0; node < nodes; ++node) {
      const double a = angle_at(node);
      const std::complex<double> wave =
          std::polar(std::sqrt(std::cos(a)) * std::sin(a) / (angle * nodes),
                     k * z * optics.voxel_z * std::cos(a));
      BlendRow(bessel.Row(node), {wave.real(), 1}, size.width, field.Row(0, 0));
      BlendRow(bessel.Row(node), {wave.imag(), 1}, size.width, field.Row(0, 1));
    }
    for (int r = 0; r < size.width; ++r)
      profiles.Row(z)[r] = std::norm(std::complex(field.Row(0, 0)[r], field.Row(0, 1)[r]));
  });
  return profiles;
}

}  // namespace

absl::StatusOr<Extent> PsfExtent(const Optics& optics, Extent image) {
  GIBBS_REQUIRE(optics.refractive_index >= 1 && optics.refractive_index <= 2,
                "refractive_index: ", optics.refractive_index, " is not from 1 to 2");
  GIBBS_REQUIRE(optics.aperture >= 0.05 && optics.aperture < optics.refractive_index,
                "aperture: ", optics.aperture, " is not from 0.05 to below the refractive index, ",
                optics.refractive_index);
  GIBBS_REQUIRE(optics.wavelength >= 0.2 && optics.wavelength <= 2,
                "wavelength: ", 1000 * optics.wavelength, " is not from 200 to 2000 nanometres");
  for (const double side : {optics.voxel_x, optics.voxel_y, image.depth > 1 ? optics.voxel_z : 1}) {
    GIBBS_REQUIRE(side >= 0.005 && side <= 50,
                  "voxel_size: psf needs each side of a voxel, from "
                  "0.005 to 50 micrometres, but one is ",
                  side);
  }
  const bool confocal = optics.microscope == Microscope::kConfocal;
  const double angle = HalfAngle(optics);
  const double focal_depth = optics.wavelength / (optics.refractive_index * (1 - std::cos(angle)));
  const auto half = [](double reach, double voxel, int size) {
    return size == 1 ? 0 : static_cast<int>(std::min<double>(size - 1, std::ceil(reach / voxel)));
  };
  const int slices = half((confocal ? kConfocalFocalDepths : kMostFocalDepths) * focal_depth,
                          optics.voxel_z, image.depth);
  const double cone = confocal || slices == 0 ? 0 : slices * optics.voxel_z * std::tan(angle);
  const double radius =
      std::min(kMostRadii * AiryRadius(optics), kFocusRadii * AiryRadius(optics) + cone);
  return Extent{2 * half(radius, optics.voxel_x, image.width) + 1,
                2 * half(radius, optics.voxel_y, image.height) + 1, 2 * slices + 1};
}

absl::StatusOr<Image> MicroscopePsf(const Optics& given, Extent image) {
  GIBBS_ASSIGN_OR_RETURN(const Extent size, PsfExtent(given, image));
  Optics optics = given;
  if (size.depth == 1) optics.voxel_z = 0;
  const double step = AiryRadius(optics) / kSamplesPerAiryRadius;
  const double corner = std::hypot(size.width * optics.voxel_x, size.height * optics.voxel_y) / 2;
  const Extent table{
      static_cast<int>(std::min(corner / step, kMostRadii * kSamplesPerAiryRadius)) + 2,
      size.depth / 2 + 1};
  Image profiles = RadialProfiles(optics, optics.wavelength, step, table);
  if (optics.microscope == Microscope::kConfocal) {
    const Image exciting =
        RadialProfiles(optics, kExcitationShare * optics.wavelength, step, table);
    for (int z = 0; z < table.height; ++z)
      std::transform(exciting.Row(z), exciting.Row(z) + table.width, profiles.Row(z),
                     profiles.Row(z), std::multiplies());
  }
  const int parts = std::min(
      kMostSubpixels, static_cast<int>(std::max(optics.voxel_x, optics.voxel_y) / (3 * step)) | 1);
  const Point centre{size.width / 2, size.height / 2, size.depth / 2};
  Image psf(size, 1);
  // One octant is computed, and mirrored into the others.
  ParallelFor((centre.z + 1) * (centre.y + 1), [&](int index) {
    const int z = index / (centre.y + 1);
    const int y = index % (centre.y + 1);
    for (int x = 0; x <= centre.x; ++x) {
      float sum = 0;
      for (int down = 0; down < parts; ++down) {
        for (int across = 0; across < parts; ++across) {
          const double r = std::hypot((x - 0.5 + (across + 0.5) / parts) * optics.voxel_x,
                                      (y - 0.5 + (down + 0.5) / parts) * optics.voxel_y) /
                           step;
          if (r >= table.width - 1) continue;
          const float* near = profiles.Row(z) + static_cast<int>(r);
          sum += std::lerp(near[0], near[1], static_cast<float>(r - std::floor(r)));
        }
      }
      for (const int slice : {centre.z - z, centre.z + z}) {
        for (const int row : {centre.y - y, centre.y + y})
          psf.Row(slice * size.height + row)[centre.x - x] =
              psf.Row(slice * size.height + row)[centre.x + x] = sum;
      }
    }
  });
  Scale(psf, 1 / (Mean(psf) * static_cast<double>(size.pixels())));
  return psf;
}

}  // namespace gibbs::tomography
