#include "engine/tomography/line_dft.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numbers>
#include <opencv2/core.hpp>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/tomography/line_dft.cc"
#include <hwy/foreach_target.h>

#include "engine/tomography/complex-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::tomography::HWY_NAMESPACE {
namespace {

// Swapping the real and imaginary parts before and after a DFT makes it the inverse.
struct Parts {
  HWY_INLINE Complex Get(const BatchValue& value, int lane) const {
    const auto* floats = reinterpret_cast<const float*>(&value) + lane;
    return {Load(floats + real), Load(floats + (kBatchLines - real))};
  }
  HWY_INLINE void Set(Complex number, BatchValue& value, int lane) const {
    auto* floats = reinterpret_cast<float*>(&value) + lane;
    Store(number.real, floats + real);
    Store(number.imaginary, floats + (kBatchLines - real));
  }

  ptrdiff_t real;
};

// One pass splits each of `count` interleaved transforms into `radix` shorter ones. `kRadix` is 0
// for any odd radix.
template <int kRadix>
void Pass(int any_radix, ptrdiff_t count, const std::vector<std::complex<float>>& table,
          Parts parts, const BatchValue* HWY_RESTRICT from, BatchValue* HWY_RESTRICT to) {
  const int radix = kRadix > 0 ? kRadix : any_radix;
  const std::complex<float>* HWY_RESTRICT roots = table.data();
  const ptrdiff_t gap = std::ssize(table) / radix;
  for (ptrdiff_t base = 0; base < gap; base += count) {
    for (ptrdiff_t at = 0; at < count; ++at) {
      for (int lane = 0; lane < kBatchLines; lane += kFloatLanes) {
        const auto in = [&](int j) HWY_ATTR { return parts.Get(from[base + at + j * gap], lane); };
        const auto out = [&](int k, Complex value) HWY_ATTR {
          parts.Set(k == 0 ? value : value * SplatComplex(roots[base * k]),
                    to[base * radix + at + k * count], lane);
        };
        if constexpr (kRadix == 2) {
          out(0, in(0) + in(1));
          out(1, in(0) - in(1));
        } else if constexpr (kRadix == 4) {
          const Complex even = in(0) + in(2);
          const Complex odd = in(1) + in(3);
          const Complex cosines = in(0) - in(2);
          const Complex sines = in(3) - in(1);
          out(0, even + odd);
          out(1, PlusI(cosines, sines));
          out(2, even - odd);
          out(3, MinusI(cosines, sines));
        } else {
          Complex sum = in(0);
          for (int k = 1; 2 * k < radix; ++k) {
            Complex cosines = in(0);
            Complex sines = SplatComplex(0);
            for (int j = 1, turn = k; 2 * j < radix;
                 ++j, turn += turn + k < radix ? k : k - radix) {
              cosines = MulAdd(Splat(roots[turn * gap].real()), in(j) + in(radix - j), cosines);
              sines = MulAdd(Splat(roots[turn * gap].imag()), in(j)-in(radix - j), sines);
            }
            sum = sum + in(k) + in(radix - k);
            out(k, PlusI(cosines, sines));
            out(radix - k, MinusI(cosines, sines));
          }
          out(0, sum);
        }
      }
    }
  }
}

using Square = std::array<Floats, kFloatLanes>;

HWY_INLINE void Transpose([[maybe_unused]] Square& square) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (int span = 1; span < kFloatLanes; span *= 2) {
    Square next;
#pragma GCC unroll 8
    for (size_t pair = 0; pair < kFloatLanes / 2; ++pair) {
      next[pair] = hn::ConcatEven(kFloats, square[2 * pair + 1], square[2 * pair]);
      next[pair + kFloatLanes / 2] = hn::ConcatOdd(kFloats, square[2 * pair + 1], square[2 * pair]);
    }
    square = next;
  }
#endif
}

HWY_INLINE int Wrapped(int position, int length) {
  return position < 0 ? position + length : position < length ? position : position - length;
}

HWY_INLINE float* PartOf(BatchValue& value, int part) {
  return part == 0 ? value.real : value.imaginary;
}

HWY_INLINE void BlendVector(Floats values, Floats factor, float keep, float* to) {
  Store(keep == 0 ? values * factor : hn::MulAdd(values, factor, Load(to) * Splat(keep)), to);
}

}  // namespace

void RunPass(int radix, int count, const std::vector<std::complex<float>>& roots, bool inverse,
             const BatchValue* from, BatchValue* to) {
  const auto pass = radix == 4   ? Pass<4>
                    : radix == 2 ? Pass<2>
                    : radix == 3 ? Pass<3>
                    : radix == 5 ? Pass<5>
                                 : Pass<0>;
  pass(radix, count, roots, {inverse ? kBatchLines : 0}, from, to);
}

// Each of the next two copies into the batch, or with a `blend` out of it.
void MoveColumns(const ComplexView& view, int first, int start, const Blend* blend, int length,
                 BatchValue* values) {
  const Floats factor = Splat(blend != nullptr ? static_cast<float>(blend->factor) : 1);
  const float keep = blend != nullptr ? static_cast<float>(blend->keep) : 0;
  for (int row = 0; row < view.height; ++row) {
    BatchValue& value = values[Wrapped(start + row, length)];
    for (int part = 0; part < 2; ++part) {
      float* plane = part == 0 ? view.real : view.imaginary;
      for (int lane = 0; lane < kBatchLines; lane += kFloatLanes) {
        float* own = PartOf(value, part) + lane;
        const ptrdiff_t at = row * view.stride + first + lane;
        if (blend == nullptr) {
          Store(plane != nullptr ? Load(plane + at) : Splat(0), own);
        } else if (plane != nullptr) {
          BlendVector(ZeroFrom(view.width, first + lane, Load(own)), factor, keep, plane + at);
        }
      }
    }
  }
}

void MoveRows(const ComplexView& view, int first, int start, const Blend* blend, int length,
              BatchValue* values) {
  const Floats factor = Splat(blend != nullptr ? static_cast<float>(blend->factor) : 1);
  const float keep = blend != nullptr ? static_cast<float>(blend->keep) : 0;
  for (int part = 0; part < 2; ++part) {
    float* plane = part == 0 ? view.real : view.imaginary;
    if (plane == nullptr && blend != nullptr) continue;
    for (int lane = 0; lane < kBatchLines; lane += kFloatLanes) {
      const int rows = plane != nullptr ? view.height - first - lane : 0;
      for (int x = 0; x < view.width; x += kFloatLanes) {
        const int columns = view.width - x;
        const auto own = [&](int i) {
          return PartOf(values[Wrapped(start + x + i, length)], part) + lane;
        };
        const auto theirs = [&](int i) { return plane + (first + lane + i) * view.stride + x; };
        Square square;
#pragma GCC unroll 16
        for (int i = 0; i < kFloatLanes; ++i) {
          square[i] = blend == nullptr ? (i < rows ? Load(theirs(i)) : Splat(0))
                                       : (i < columns ? Load(own(i)) : Splat(0));
        }
        Transpose(square);
#pragma GCC unroll 16
        for (int i = 0; i < kFloatLanes; ++i) {
          if (blend == nullptr && i < columns) Store(square[i], own(i));
          if (blend != nullptr && i < rows) BlendVector(square[i], factor, keep, theirs(i));
        }
      }
    }
  }
}

// By `common`, or else by `own`.
void MultiplyBatch(const std::complex<float>* common, const BatchValue* own, int count,
                   bool conjugate, BatchValue* values) {
  constexpr Parts kParts{0};
  for (int at = 0; at < count; ++at) {
    for (int lane = 0; lane < kBatchLines; lane += kFloatLanes) {
      const Complex factor =
          common != nullptr ? SplatComplex(common[at]) : kParts.Get(own[at], lane);
      kParts.Set(kParts.Get(values[at], lane) * (conjugate ? Conjugate(factor) : factor),
                 values[at], lane);
    }
  }
}

}  // namespace gibbs::tomography::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::tomography {
namespace {

HWY_EXPORT(RunPass);
HWY_EXPORT(MoveColumns);
HWY_EXPORT(MoveRows);
HWY_EXPORT(MultiplyBatch);

// Zeroes all but `count` positions from `start` on.
void ClearOthers(int start, int count, Buffer<BatchValue>& values) {
  const auto length = static_cast<int>(values.size());
  const int begin = (start + count + length) % length;
  const int before_end = std::min(length - count, length - begin);
  std::memset(values.data() + begin, 0, sizeof(BatchValue) * before_end);
  std::memset(values.data(), 0, sizeof(BatchValue) * (length - count - before_end));
}

}  // namespace

int FastDftLength(int least) { return cv::getOptimalDFTSize(least); }

ComplexView ComplexView::Of(const Image& image, int real, int imaginary) {
  return {.real = const_cast<float*>(image.Row(0, real)),
          .imaginary = imaginary < 0 ? nullptr : const_cast<float*>(image.Row(0, imaginary)),
          .stride = image.stride() * image.channels(),
          .width = image.width(),
          .height = image.rows()};
}

ComplexView ComplexView::Rows(int first, int count, int step) const {
  return {.real = real + first * stride,
          .imaginary = imaginary == nullptr ? nullptr : imaginary + first * stride,
          .stride = stride * step,
          .width = width,
          .height = count};
}

LineDft::LineDft(int length) : roots_(length) {
  for (int k = 0; k < length; ++k) roots_[k] = std::polar(1.0, -2 * std::numbers::pi * k / length);
  for (; length % 4 == 0; length /= 4) factors_.push_back(4);
  for (int factor = 2; length > 1; ++factor) {
    for (; length % factor == 0; length /= factor) factors_.push_back(factor);
  }
}

void LineDft::ForEach(int count, absl::FunctionRef<void(LineBatch&, int)> use) const {
  // A task keeps its batch for several indices, which are dealt out in turn to even out the work.
  const int tasks = std::min(count, 2 * ThreadCount());
  ParallelFor(tasks, [&](int task) {
    LineBatch batch(*this);
    for (int index = task; index < count; index += tasks) {
      ThrowIfCancelled();
      use(batch, index);
    }
  });
}

void LineDft::ForLines(int lines, absl::FunctionRef<void(LineBatch&, int)> use) const {
  ForEach(DivideRoundingUp(lines, kBatchLines),
          [&](LineBatch& batch, int index) { use(batch, index * kBatchLines); });
}

double LineDft::Bytes(double length) {
  return length * (sizeof(std::complex<float>) + 2.0 * sizeof(BatchValue) * ThreadCount());
}

LineBatch::LineBatch(const LineDft& dft) : dft_(dft), values_(dft.length()), spare_(dft.length()) {}

void LineBatch::Clear() { ClearOthers(0, 0, values_); }

void LineBatch::LoadColumns(const ComplexView& from, int first, int start) {
  ClearOthers(start, from.height, values_);
  HWY_DYNAMIC_DISPATCH(MoveColumns)(from, first, start, nullptr, dft_.length(), values_.data());
}

void LineBatch::StoreColumns(const ComplexView& to, int first, int start, Blend blend) const {
  HWY_DYNAMIC_DISPATCH(MoveColumns)
  (to, first, start, &blend, dft_.length(), const_cast<BatchValue*>(values_.data()));
}

void LineBatch::LoadRows(const ComplexView& from, int first, int start) {
  ClearOthers(start, from.width, values_);
  HWY_DYNAMIC_DISPATCH(MoveRows)(from, first, start, nullptr, dft_.length(), values_.data());
}

void LineBatch::StoreRows(const ComplexView& to, int first, int start, Blend blend) const {
  HWY_DYNAMIC_DISPATCH(MoveRows)
  (to, first, start, &blend, dft_.length(), const_cast<BatchValue*>(values_.data()));
}

void LineBatch::Multiply(const std::vector<std::complex<float>>& factors, bool conjugate) {
  HWY_DYNAMIC_DISPATCH(MultiplyBatch)
  (factors.data(), nullptr, static_cast<int>(factors.size()), conjugate, values_.data());
}

void LineBatch::Multiply(const BatchValue* factors, bool conjugate) {
  HWY_DYNAMIC_DISPATCH(MultiplyBatch)(nullptr, factors, dft_.length(), conjugate, values_.data());
}

void LineBatch::Transform(bool inverse) {
  int count = 1;
  for (const int radix : dft_.factors_) {
    HWY_DYNAMIC_DISPATCH(RunPass)
    (radix, count, dft_.roots_, inverse, values_.data(), spare_.data());
    std::swap(values_, spare_);
    count *= radix;
  }
}

}  // namespace gibbs::tomography
#endif
