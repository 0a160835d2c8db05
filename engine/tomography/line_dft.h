#pragma once

#include <absl/functional/function_ref.h>

#include <complex>
#include <vector>

#include "engine/core/arithmetic.h"

namespace gibbs::tomography {

// Discrete Fourier transforms of many lines at once, one line to a vector lane, by Stockham's
// self-sorting algorithm. An operator loads a batch of lines, transforms, filters and stores it
// while it is in the cache, and skips the lines that are only padding.

inline constexpr int kBatchLines = 16;

// The least length from `least` on that has no prime factor above 5. Others work too, in a time
// that grows with their greatest factor.
int FastDftLength(int least);

// One position of all lines in a batch.
struct BatchValue {
  float real[kBatchLines];       // NOLINT(modernize-avoid-c-arrays)
  float imaginary[kBatchLines];  // NOLINT(modernize-avoid-c-arrays)
};

// A matrix of complex or real numbers inside an image.
struct ComplexView {
  // Real values, if `imaginary` is negative.
  static ComplexView Of(const Image& image, int real = 0, int imaginary = 1);
  static ComplexView Real(const Image& image, int channel = 0) { return Of(image, channel, -1); }

  // So many of its rows, from `first` on and `step` apart.
  ComplexView Rows(int first, int count, int step = 1) const;

  float* real;
  float* imaginary;  // Null for real values: it then loads as 0, and is not stored.
  ptrdiff_t stride;
  int width;
  int height;
};

class LineBatch;

class LineDft {
 public:
  explicit LineDft(int length);

  int length() const { return static_cast<int>(roots_.size()); }

  // Calls `use(batch, index)` for each index in [0, count), in parallel.
  void ForEach(int count, absl::FunctionRef<void(LineBatch&, int)> use) const;
  // Calls `use(batch, first line)` for each batch of so many lines.
  void ForLines(int lines, absl::FunctionRef<void(LineBatch&, int)> use) const;

  // An upper bound on its memory and that of its batches.
  static double Bytes(double length);

 private:
  friend class LineBatch;

  std::vector<int> factors_;
  std::vector<std::complex<float>> roots_;  // exp(-2 pi i k / length)
};

// Lines are periodic: `start` is the position of a view's first value, and may be negative. A view
// is no longer than a line. Loading sets all other positions to 0.
class LineBatch {
 public:
  explicit LineBatch(const LineDft& dft);

  BatchValue& operator[](int position) { return values_[position]; }
  void Clear();

  // The lines are the view's columns from `first` on, which is a multiple of kBatchLines.
  void LoadColumns(const ComplexView& from, int first, int start = 0);
  void StoreColumns(const ComplexView& to, int first, int start = 0, Blend blend = {}) const;
  // The lines are its rows from `first` on.
  void LoadRows(const ComplexView& from, int first, int start = 0);
  void StoreRows(const ComplexView& to, int first, int start = 0, Blend blend = {}) const;

  // Neither divides by the length.
  void Forward() { Transform(false); }
  void Inverse() { Transform(true); }

  // Multiplies the first positions of all lines by these factors, or by their conjugates.
  void Multiply(const std::vector<std::complex<float>>& factors, bool conjugate = false);
  // Multiplies each value by its own factor.
  void Multiply(const BatchValue* factors, bool conjugate = false);

 private:
  void Transform(bool inverse);

  const LineDft& dft_;
  Buffer<BatchValue> values_;
  Buffer<BatchValue> spare_;
};

}  // namespace gibbs::tomography
