#include "engine/restoration/blur/real_dft.h"

#include <algorithm>
#include <array>
#include <complex>
#include <numbers>
#include <utility>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/restoration/blur/real_dft.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::restoration::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

struct alignas(sizeof(Floats)) Complex {
  Floats real;
  Floats imaginary;
};

HWY_INLINE Complex Sum(Complex a, Complex b) {
  return {a.real + b.real, a.imaginary + b.imaginary};
}
HWY_INLINE Complex Difference(Complex a, Complex b) {
  return {a.real - b.real, a.imaginary - b.imaginary};
}
HWY_INLINE Complex Scaled(Complex a, float by) {
  return {a.real * Splat(by), a.imaginary * Splat(by)};
}
HWY_INLINE Complex OverI(Complex a) { return {a.imaginary, hn::Neg(a.real)}; }
HWY_INLINE Complex Conjugate(Complex a) { return {a.real, hn::Neg(a.imaginary)}; }

template <size_t kRadix>
HWY_INLINE std::array<Complex, kRadix> Butterfly(const std::array<Complex, kRadix>& a) {
  if constexpr (kRadix == 2) {
    return {Sum(a[0], a[1]), Difference(a[0], a[1])};
  } else if constexpr (kRadix == 3) {
    const Complex sum = Sum(a[1], a[2]);
    const Complex middle = Difference(a[0], Scaled(sum, 0.5F));
    const Complex side = Scaled(OverI(Difference(a[1], a[2])), std::numbers::sqrt3_v<float> / 2);
    return {Sum(a[0], sum), Sum(middle, side), Difference(middle, side)};
  } else {
    const auto even = Butterfly<2>({a[0], a[2]});
    const auto odd = Butterfly<2>({a[1], a[3]});
    return {Sum(even[0], odd[0]), Sum(even[1], OverI(odd[1])), Difference(even[0], odd[0]),
            Difference(even[1], OverI(odd[1]))};
  }
}

// A vector of columns, and their forward DFT by Stockham's algorithm. The inverse is that of the
// conjugate, conjugated.
class ColumnDft {
 public:
  explicit ColumnDft(int size) : values_(size), other_(size), roots_(size) {
    const std::complex<double> step = std::polar(1.0, -2 * std::numbers::pi / size);
    for (std::complex<double> root = 1; std::complex<float> & own : roots_)
      own = std::exchange(root, root * step);
  }

  Complex& operator[](int at) { return values_[at]; }

  void Transform() {
    for (size_t done = 1; done < values_.size(); values_.swap(other_)) {
      const size_t left = values_.size() / done;
      done *= left % 4 == 0 ? Pass<4>(done) : left % 2 == 0 ? Pass<2>(done) : Pass<3>(done);
    }
  }

 private:
  template <size_t kRadix>
  size_t Pass(size_t stride) {
    const size_t part = values_.size() / kRadix;
    for (size_t group = 0; group < part; group += stride) {
      for (size_t at = 0; at < stride; ++at) {
        std::array<Complex, kRadix> terms;
#pragma GCC unroll 4
        for (size_t k = 0; k < kRadix; ++k) terms[k] = values_[group + at + k * part];
        terms = Butterfly(terms);
        Complex* to = &other_[kRadix * group + at];
        to[0] = terms[0];
#pragma GCC unroll 4
        for (size_t k = 1; k < kRadix; ++k) {
          const Floats cosine = Splat(roots_[k * group].real());
          const Floats sine = Splat(roots_[k * group].imag());
          to[k * stride] = {hn::MulSub(terms[k].real, cosine, terms[k].imaginary * sine),
                            hn::MulAdd(terms[k].real, sine, terms[k].imaginary * cosine)};
        }
      }
    }
    return kRadix;
  }

  std::vector<Complex> values_;
  std::vector<Complex> other_;
  std::vector<std::complex<float>> roots_;
};

// Of `count` lanes, or of all if there are fewer.
HWY_INLINE Floats LoadSome(const float* from, int count) {
  if (HWY_LIKELY(count >= kFloatLanes)) return Load(from);
  std::array<float, kFloatLanes> lanes{};
  std::copy_n(from, count, lanes.begin());
  return Load(lanes.data());
}

HWY_INLINE void StoreSome(Floats values, int count, float* to) {
  if (HWY_LIKELY(count >= kFloatLanes)) return Store(values, to);
  std::array<float, kFloatLanes> lanes;
  Store(values, lanes.data());
  std::copy_n(lanes.begin(), count, to);
}

}  // namespace

// The left and right halves of the plane go as one complex plane, and are then told apart by their
// symmetry. A row of `mixed` has the real parts of one vertical frequency, then the imaginary ones.
void TransformRealColumns(const Plane& plane, Plane& mixed) {
  const int half = plane.cols / 2;
  ColumnDft dft(plane.rows);
  for (int x = 0; x < half; x += kFloatLanes) {
    const int count = half - x;
    for (int y = 0; y < plane.rows; ++y)
      dft[y] = {LoadSome(plane[y] + x, count), LoadSome(plane[y] + half + x, count)};
    dft.Transform();
    for (int k = 0; k < mixed.rows; ++k) {
      const Complex mirror = Conjugate(dft[k == 0 ? 0 : plane.rows - k]);
      const Complex left = Scaled(Sum(dft[k], mirror), 0.5F);
      const Complex right = Scaled(OverI(Difference(dft[k], mirror)), 0.5F);
      float* to = mixed[k] + x;
      for (const Floats part : {left.real, right.real, left.imaginary, right.imaginary})
        StoreSome(part, count, std::exchange(to, to + half));
    }
  }
}

void RecoverRealColumns(const Plane& mixed, Plane& plane) {
  const int half = plane.cols / 2;
  const float scale = 1 / static_cast<float>(plane.total());
  ColumnDft dft(plane.rows);
  for (int x = 0; x < half; x += kFloatLanes) {
    const int count = half - x;
    for (int k = 0; k < mixed.rows; ++k) {
      const float* from = mixed[k] + x;
      const Complex left{LoadSome(from, count), LoadSome(from + plane.cols, count)};
      const Complex right =
          OverI({LoadSome(from + half, count), LoadSome(from + plane.cols + half, count)});
      dft[k] = Conjugate(Difference(left, right));
      if (k > 0) dft[plane.rows - k] = Sum(left, right);
    }
    dft.Transform();
    for (int y = 0; y < plane.rows; ++y) {
      StoreSome(dft[y].real * Splat(scale), count, plane[y] + x);
      StoreSome(dft[y].imaginary * Splat(-scale), count, plane[y] + half + x);
    }
  }
}

// `sign` is 1, or -1 for the inverse, which is not scaled.
void TransformComplexColumns(const Plane& from, float sign, Plane& to) {
  const int size = from.rows / 2;
  ColumnDft dft(size);
  for (int x = 0; x < from.cols; x += kFloatLanes) {
    const int count = from.cols - x;
    for (int y = 0; y < size; ++y)
      dft[y] = {LoadSome(from[y] + x, count), Splat(sign) * LoadSome(from[size + y] + x, count)};
    dft.Transform();
    for (int y = 0; y < size; ++y) {
      StoreSome(dft[y].real, count, to[y] + x);
      StoreSome(Splat(sign) * dft[y].imaginary, count, to[size + y] + x);
    }
  }
}

}  // namespace gibbs::restoration::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::restoration {

HWY_EXPORT(TransformRealColumns);
HWY_EXPORT(RecoverRealColumns);
HWY_EXPORT(TransformComplexColumns);

int FastSize(int least) {
  for (int size = std::max(2, least + least % 2);; size += 2) {
    int rest = size;
    for (const int factor : {2, 3}) {
      while (rest % factor == 0) rest /= factor;
    }
    if (rest == 1) return size;
  }
}

Plane Dft(const Plane& plane) {
  Plane mixed(plane.rows / 2 + 1, 2 * plane.cols);
  HWY_DYNAMIC_DISPATCH(TransformRealColumns)(plane, mixed);
  Plane spectrum = mixed.t();
  HWY_DYNAMIC_DISPATCH(TransformComplexColumns)(spectrum, 1, spectrum);
  return spectrum;
}

Plane InverseDft(const Plane& spectrum) {
  Plane mixed(spectrum.size());
  HWY_DYNAMIC_DISPATCH(TransformComplexColumns)(spectrum, -1, mixed);
  Plane plane(2 * (spectrum.cols - 1), spectrum.rows / 2);
  HWY_DYNAMIC_DISPATCH(RecoverRealColumns)(mixed.t(), plane);
  return plane;
}

}  // namespace gibbs::restoration
#endif
