#pragma once

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs::tomography {

// In the order of the API's Microscope.
enum class Microscope { kWidefield = 1, kConfocal };

// Lengths are in micrometres.
struct Optics {
  Microscope microscope = Microscope::kWidefield;
  double aperture = 0;
  double wavelength = 0;  // Of the emitted light, in vacuum.
  double refractive_index = 1;
  double voxel_x = 0;
  double voxel_y = 0;
  double voxel_z = 0;  // Not needed for a flat image.
};

// Checks the optics, and returns a size that holds their blur within an image of this extent.
absl::StatusOr<Extent> PsfExtent(const Optics& optics, Extent image);

// The image of a point under an objective without aberrations, by the scalar Debye integral
//   h(r, z) = | integral of sqrt(cos a) J0(k r sin a) exp(i k z cos a) sin a da |^2,
// up to the aperture's angle, with k = 2 pi n / wavelength, and averaged over each pixel. A
// confocal microscope with a small pinhole multiplies it by that of the exciting light. The sum
// is 1.
absl::StatusOr<Image> MicroscopePsf(const Optics& given, Extent image);

}  // namespace gibbs::tomography
