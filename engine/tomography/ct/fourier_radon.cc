#include "engine/tomography/ct/fourier_radon.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <memory>
#include <numbers>
#include <vector>

#include "engine/tomography/line_dft.h"

#ifndef GIBBS_TOMOGRAPHY_FOURIER_RADON_ONCE
#define GIBBS_TOMOGRAPHY_FOURIER_RADON_ONCE
namespace gibbs::tomography {
namespace {

constexpr int kTaps = 4;
constexpr int kPhaseBits = 10;  // The kernel is tabulated at 2^10 positions between grid points.
// Each position's taps have a batch of zeros on either side, so one load puts them in their lanes.
constexpr ptrdiff_t kTableStride = kTaps + kBatchLines;

// A view's line through the half of the grid whose rows have frequencies from 0 up.
struct Spoke {
  double per_x;  // Grid points for each of the view's frequencies.
  double per_y;
  float sign;  // -1 if it runs against the view, which conjugates it.
};

// The rows of the grid from `top` on, as the lines of a batch. Row 1 has the frequency 0.
struct Strip {
  const std::vector<Spoke>& spokes;
  const float* table;
  int top;
  int length;
  BatchValue* values;
};

}  // namespace
}  // namespace gibbs::tomography
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/tomography/ct/fourier_radon.cc"
#include <hwy/foreach_target.h>

#include "engine/tomography/complex-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::tomography::HWY_NAMESPACE {
namespace {

// Adds the strip's share to each view's spectrum, or the transpose of that.
template <bool kAdjoint>
HWY_INLINE void Interpolate(const Strip& strip, Image& spectra) {
  constexpr int kFractionBits = 32;
  constexpr int kShift = kFractionBits - kPhaseBits;
  constexpr int kPhaseMask = (1 << kPhaseBits) - 1;
  const auto fixed = [](double value) { return static_cast<int64_t>(value * 0x1p32); };
  const int length = strip.length;
  const float* table = strip.table;
  BatchValue* values = strip.values;
  for (int view = 0; view < spectra.rows(); ++view) {
    const Spoke spoke = strip.spokes[view];
    const int64_t per_x = fixed(spoke.per_x);
    const int64_t per_y = std::max<int64_t>(1, fixed(spoke.per_y));
    const int64_t half_phase = int64_t{1} << (kShift - 1);
    // The first frequency whose first tap lies in this row or beyond.
    const auto first_at = [&](int row) {
      const int64_t distance = std::max<int64_t>(0, fixed(row) - half_phase);
      return std::min<int64_t>(spectra.width(), DivideRoundingUp(distance, per_y));
    };
    float* real = spectra.Row(view, 0);
    float* imaginary = spectra.Row(view, 1);
    const int64_t end = first_at(strip.top + kBatchLines);
    for (int64_t k = first_at(strip.top - kTaps + 1); k < end; ++k) {
      const auto x = static_cast<int>((k * per_x + half_phase) >> kShift);
      const auto y = static_cast<int>((k * per_y + half_phase) >> kShift);
      const float* across = table + (x & kPhaseMask) * kTableStride;
      const float* down = table + (y & kPhaseMask) * kTableStride + strip.top - (y >> kPhaseBits);
      const int left = (x >> kPhaseBits) - 1;
      Complex sum =
          SplatComplex({kAdjoint ? real[k] : 0, kAdjoint ? spoke.sign * imaginary[k] : 0});
      for (int lane = 0; lane < kBatchLines; lane += kFloatLanes) {
        const Floats rows = Load(down + lane);
#pragma GCC unroll 4
        for (int tap = 0; tap < kTaps; ++tap) {
          BatchValue& value = values[left + tap + (left + tap < 0 ? length : 0)];
          const Floats weights = rows * Splat(across[tap]);
          const Complex grid{Load(value.real + lane), Load(value.imaginary + lane)};
          if constexpr (kAdjoint) {
            const Complex spread = MulAdd(weights, sum, grid);
            Store(spread.real, value.real + lane);
            Store(spread.imaginary, value.imaginary + lane);
          } else {
            sum = MulAdd(weights, grid, sum);
          }
        }
      }
      if constexpr (!kAdjoint) {
        real[k] += SumOf(sum.real);
        imaginary[k] += spoke.sign * SumOf(sum.imaginary);
      }
    }
  }
}

}  // namespace

void GatherSpokes(const Strip& strip, Image& spectra) { Interpolate<false>(strip, spectra); }
void SpreadSpokes(const Strip& strip, Image& spectra) { Interpolate<true>(strip, spectra); }

}  // namespace gibbs::tomography::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::tomography {
namespace {

HWY_EXPORT(GatherSpokes);
HWY_EXPORT(SpreadSpokes);

using std::numbers::pi;

// Of least aliasing for 4 taps on a grid of twice the size (Beatty, Nishimura and Pauly 2005).
constexpr double kKaiserShape = 8.996;

const float* KernelTable() {
  static const std::vector<float> table = [] {
    std::vector<float> taps(kBatchLines + (kTableStride << kPhaseBits));
    for (int phase = 0; phase < 1 << kPhaseBits; ++phase) {
      for (int tap = 0; tap < kTaps; ++tap) {
        const double distance = (tap - 1 - std::ldexp(phase, -kPhaseBits)) * 2 / kTaps;
        taps[kBatchLines + phase * kTableStride + tap] = static_cast<float>(
            std::cyl_bessel_i(0, kKaiserShape * std::sqrt(1 - distance * distance)));
      }
    }
    return taps;
  }();
  return table.data() + kBatchLines;
}

// The kernel's Fourier transform, at a pixel this share of the grid from the centre.
double KernelTransform(double share) {
  const double root = std::sqrt(kKaiserShape * kKaiserShape - std::pow(pi * kTaps * share, 2));
  return kTaps * std::sinh(root) / root;
}

int GridLength(int size) { return FastDftLength(std::max(2 * size, 4 * kBatchLines)); }
int GridRows(int size) { return RoundUp(GridLength(size) / 2 + kTaps, kBatchLines); }

// So long that the image's corners do not wrap around onto a detector.
int ViewLength(int size, int detectors, double axis) {
  const double reach = size / std::numbers::sqrt2 + std::max(axis, detectors - axis);
  return FastDftLength(std::max(detectors, static_cast<int>(reach) + 2 * kTaps));
}

class FourierProjector final : public variational::LinearOperator {
 public:
  FourierProjector(int size, const Beam& beam)
      : LinearOperator({{size, size}}, {{beam.detectors, beam.views()}}),
        start_(-(size / 2)),
        grid_dft_(GridLength(size)),
        view_dft_(ViewLength(size, beam.detectors, beam.axis)),
        columns_({size, GridRows(size)}, 2),
        spectra_({(view_dft_.length() + 1) / 2, beam.views()}, 2),
        correction_(grid_dft_.length()) {
    const double grid = grid_dft_.length();
    const double period = view_dft_.length();
    for (int at = start_; at < start_ + size; ++at)
      correction_[at < 0 ? at + grid_dft_.length() : at] = 1 / KernelTransform(at / grid);
    for (const double angle : beam.angles) {
      const float sign = std::sin(angle) > 0 ? -1 : 1;
      spokes_.push_back({.per_x = sign * std::cos(angle) * grid / period,
                         .per_y = std::abs(std::sin(angle)) * grid / period,
                         .sign = sign});
    }
    transfer_.emplace_back(1 / period);
    for (int k = 1; k < spectra_.width(); ++k) {
      const double phase = pi * k / period;
      // Twice, for the negative frequency too.
      transfer_.emplace_back(
          std::polar(2 / period * std::pow(std::sin(phase) / phase, 2), -2 * phase * beam.axis));
    }
  }

  void Apply(const Image& from, Blend blend, Image& to) override {
    grid_dft_.ForLines(from.width(), [&](LineBatch& batch, int first) {
      batch.LoadColumns(ComplexView::Real(from), first, start_);
      batch.Multiply(correction_);
      batch.Forward();
      batch.StoreColumns(ComplexView::Of(columns_), first, -1);
    });
    Scale(spectra_, 0);
    // Neighbouring strips add to the same frequencies, so they take turns.
    for (const int parity : {0, 1}) {
      const int strips = (columns_.rows() / kBatchLines + 1 - parity) / 2;
      grid_dft_.ForEach(strips, [&](LineBatch& batch, int index) {
        const int top = (2 * index + parity) * kBatchLines;
        batch.LoadRows(ComplexView::Of(columns_), top, start_);
        batch.Multiply(correction_);
        batch.Forward();
        HWY_DYNAMIC_DISPATCH(GatherSpokes)(StripOf(batch, top), spectra_);
      });
    }
    view_dft_.ForLines(to.rows(), [&](LineBatch& batch, int first) {
      batch.LoadRows(ComplexView::Of(spectra_), first);
      batch.Multiply(transfer_);
      batch.Inverse();
      batch.StoreRows(ComplexView::Real(to), first, 0, blend);
    });
  }

  void ApplyAdjoint(const Image& from, Blend blend, Image& to) override {
    view_dft_.ForLines(from.rows(), [&](LineBatch& batch, int first) {
      batch.LoadRows(ComplexView::Real(from), first);
      batch.Forward();
      batch.Multiply(transfer_, true);
      batch.StoreRows(ComplexView::Of(spectra_), first);
    });
    grid_dft_.ForLines(columns_.rows(), [&](LineBatch& batch, int top) {
      batch.Clear();
      HWY_DYNAMIC_DISPATCH(SpreadSpokes)(StripOf(batch, top), spectra_);
      batch.Inverse();
      batch.Multiply(correction_);
      batch.StoreRows(ComplexView::Of(columns_), top, start_);
    });
    grid_dft_.ForLines(to.width(), [&](LineBatch& batch, int first) {
      batch.LoadColumns(ComplexView::Of(columns_), first, -1);
      batch.Inverse();
      batch.Multiply(correction_);
      batch.StoreColumns(ComplexView::Real(to), first, start_, blend);
    });
  }

  double NormSquared() override {
    return norm_squared_ > 0 ? norm_squared_ : norm_squared_ = ProjectorNormSquared(*this);
  }

 private:
  Strip StripOf(LineBatch& batch, int top) const {
    return {spokes_, KernelTable(), top, grid_dft_.length(), &batch[0]};
  }

  int start_;  // The first pixel, counted from the axis.
  LineDft grid_dft_;
  LineDft view_dft_;
  Image columns_;  // The image, transformed along its columns only.
  Image spectra_;  // Of the views.
  std::vector<Spoke> spokes_;
  std::vector<std::complex<float>> correction_;  // Undoes the kernel's fall towards the border.
  std::vector<std::complex<float>> transfer_;    // The pixels' width, and the shift to the axis.
  double norm_squared_ = 0;
};

}  // namespace

variational::Operator FourierRadon(int size, const Beam& beam) {
  return std::make_shared<FourierProjector>(size, beam);
}

double FourierRadonBytes(int size, int detectors, int views) {
  const int period = ViewLength(size, detectors, 0);
  return Image::Bytes({size, GridRows(size)}, 2) + Image::Bytes({period / 2 + 1, views}, 2) +
         2 * LineDft::Bytes(GridLength(size) + period) + sizeof(Spoke) * 2.0 * views;
}

}  // namespace gibbs::tomography
#endif
