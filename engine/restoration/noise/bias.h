#pragma once

#include "engine/core/magnitude.h"

namespace gibbs::restoration {

// Denoising finds the mean of the noisy values. Where noise is clipped or folded, that is not the
// true value, but a rising function of it, which these undo.

// For Gaussian noise of deviation `sigma` that was clipped to `limits`, whose ends may be infinite.
void RemoveClippingBias(ValueRange limits, double sigma, Image& image);

// The variance of clipped noise over sigma^2, where its mean is `distance` sigmas from the limit.
double ClippedVariance(double distance);

// For the magnitude of a complex value with Gaussian noise of deviation `sigma` in each part.
void RemoveRicianBias(double sigma, Image& image);

// That sigma, from the mean and the deviation of magnitudes (Koay and Basser 2006).
double RicianSigma(double mean, double deviation);

}  // namespace gibbs::restoration
