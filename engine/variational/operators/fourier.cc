#include "engine/variational/operators/fourier.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <memory>
#include <numbers>

#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"

namespace gibbs::variational {
namespace {

// The DFT of rows of one length. OpenCV's time grows with the length's prime factors, so large ones
// take Bluestein's way: jk = (j^2 + k^2 - (k - j)^2) / 2 makes the sum a convolution with a chirp.
class RowDft {
 public:
  explicit RowDft(int length) {
    constexpr int kLargestDirectFactor = 80;
    int rest = length;
    for (int factor = 2; factor <= kLargestDirectFactor; ++factor) {
      while (rest % factor == 0) rest /= factor;
    }
    if (rest == 1) return;
    chirp_.create(1, length);
    spectrum_ = Line::zeros(1, cv::getOptimalDFTSize(2 * length - 1));
    for (int at = 0; at < length; ++at) {
      chirp_(at) = std::polar(1.0, std::numbers::pi * at * at / length);
      spectrum_(at) = spectrum_((spectrum_.cols - at) % spectrum_.cols) = chirp_(at);
    }
    cv::dft(spectrum_, spectrum_, cv::DFT_SCALE);
  }

  void Run(cv::Mat& rows, int direction) const {
    if (chirp_.empty()) return cv::dft(rows, rows, cv::DFT_ROWS | direction);
    const bool inverse = direction != 0;
    cv::Mat padded = cv::Mat::zeros(rows.rows, spectrum_.cols, CV_32FC2);
    const cv::Mat start = padded.colRange(0, rows.cols);
    Multiply(rows, chirp_, !inverse, start);
    cv::dft(padded, padded, cv::DFT_ROWS);
    Multiply(padded, spectrum_, inverse, padded);
    cv::dft(padded, padded, cv::DFT_ROWS | cv::DFT_INVERSE);
    Multiply(start, chirp_, !inverse, rows);
  }

 private:
  using Line = cv::Mat_<std::complex<float>>;

  static void Multiply(const cv::Mat& rows, const Line& by, bool conjugate, const cv::Mat& to) {
    for (int row = 0; row < rows.rows; ++row)
      cv::mulSpectrums(rows.row(row), by, to.row(row), 0, conjugate);
  }

  Line chirp_;  // exp(i pi k^2 / length), or empty.
  Line spectrum_;
};

class UnitaryDft final : public LinearOperator {
 public:
  explicit UnitaryDft(Extent extent)
      : LinearOperator({extent, 2}, {extent, 2}),
        rows_(extent.width),
        columns_(extent.height),
        across_(extent.height, extent.width, CV_32FC2) {}

  void Apply(const Image& from, Blend blend, Image& to) override { Run(from, 0, blend, to); }
  void ApplyAdjoint(const Image& from, Blend blend, Image& to) override {
    Run(from, cv::DFT_INVERSE, blend, to);
  }
  double NormSquared() override { return 1; }

 private:
  // Calls `use` in parallel for strips of rows or columns.
  template <class Use>
  static void ForEachStrip(int size, Use use) {
    constexpr int kStrip = 32;
    ParallelFor(DivideRoundingUp(size, kStrip), [&](int index) {
      use(cv::Range(index * kStrip, std::min(size, (index + 1) * kStrip)));
    });
  }

  void Run(const Image& from, int direction, Blend blend, Image& to) {
    ForEachStrip(across_.rows, [&](cv::Range rows) {
      cv::Mat strip = across_.rowRange(rows);
      cv::merge(std::array{AsMat(from, 0).rowRange(rows), AsMat(from, 1).rowRange(rows)}, strip);
      rows_.Run(strip, direction);
    });
    const double factor = blend.factor / std::sqrt(static_cast<double>(across_.total()));
    ForEachStrip(across_.cols, [&](cv::Range columns) {
      cv::Mat strip = across_.colRange(columns).t();
      columns_.Run(strip, direction);
      std::array<cv::Mat, 2> parts;
      cv::split(cv::Mat(strip.t()), parts.data());
      for (const int part : {0, 1}) {
        cv::Mat result = AsMat(to, part).colRange(columns);
        cv::addWeighted(parts[part], factor, result, blend.keep, 0, result);
      }
    });
  }

  RowDft rows_;
  RowDft columns_;
  cv::Mat across_;  // Transformed along its rows only.
};

}  // namespace

Operator Fourier(Extent extent) { return std::make_shared<UnitaryDft>(extent); }

}  // namespace gibbs::variational
