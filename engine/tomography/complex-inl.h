// Vectors of complex numbers, with their real and imaginary parts apart.
#if defined(GIBBS_TOMOGRAPHY_COMPLEX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GIBBS_TOMOGRAPHY_COMPLEX_INL_H
#undef GIBBS_TOMOGRAPHY_COMPLEX_INL_H
#else
#define GIBBS_TOMOGRAPHY_COMPLEX_INL_H
#endif

#include <complex>

#include "engine/core/planes.h"
#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::tomography::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

struct Complex {
  Floats real;
  Floats imaginary;
};

HWY_INLINE Complex SplatComplex(std::complex<float> z) {
  return {Splat(z.real()), Splat(z.imag())};
}
HWY_INLINE Complex Conjugate(Complex z) { return {z.real, hn::Neg(z.imaginary)}; }

HWY_INLINE Complex operator+(Complex a, Complex b) {
  return {a.real + b.real, a.imaginary + b.imaginary};
}
HWY_INLINE Complex operator-(Complex a, Complex b) {
  return {a.real - b.real, a.imaginary - b.imaginary};
}
HWY_INLINE Complex operator*(Complex a, Complex b) {
  return {hn::NegMulAdd(a.imaginary, b.imaginary, a.real * b.real),
          hn::MulAdd(a.real, b.imaginary, a.imaginary * b.real)};
}

// a + i b, and a - i b.
HWY_INLINE Complex PlusI(Complex a, Complex b) {
  return {a.real - b.imaginary, a.imaginary + b.real};
}
HWY_INLINE Complex MinusI(Complex a, Complex b) {
  return {a.real + b.imaginary, a.imaginary - b.real};
}

// factor z + sum.
HWY_INLINE Complex MulAdd(Floats factor, Complex z, Complex sum) {
  return {hn::MulAdd(factor, z.real, sum.real), hn::MulAdd(factor, z.imaginary, sum.imaginary)};
}

// Complex channel c of an image has its parts in channels 2 c and 2 c + 1.
HWY_INLINE Complex LoadComplex(const Image& image, int row, int channel, int x) {
  return {Load(image.Row(row, 2 * channel) + x), Load(image.Row(row, 2 * channel + 1) + x)};
}
HWY_INLINE void StoreComplex(Complex z, Image& image, int row, int channel, int x) {
  Store(z.real, image.Row(row, 2 * channel) + x);
  Store(z.imaginary, image.Row(row, 2 * channel + 1) + x);
}

}  // namespace gibbs::tomography::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
