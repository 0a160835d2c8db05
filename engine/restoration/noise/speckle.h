#pragma once

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs::restoration {

// How a radar's or an ultrasound scanner's values stand for the intensity I. In the order of the
// API's SpeckleForm.
enum class SpeckleForm {
  kIntensity = 1,
  kAmplitude,  // sqrt(I)
  kDecibels,   // 10 log10(I)
  kComplex,    // Pairs of channels, with the real and the imaginary part of an amplitude.
};

// It is an error if the values cannot be of that form. Those that are not finite stay so.
absl::StatusOr<Image> ToIntensity(const Image& image, SpeckleForm form);

// The reverse. Complex values have lost their phase, and become amplitudes.
void FromIntensity(SpeckleForm form, Image& image);

}  // namespace gibbs::restoration

// Part of the public API.
namespace gibbs {
using restoration::SpeckleForm;
}  // namespace gibbs
