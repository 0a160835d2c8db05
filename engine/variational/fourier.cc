#include "engine/variational/fourier.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"

namespace gibbs {
namespace {

class UnitaryDft final : public LinearOperator {
 public:
  explicit UnitaryDft(Extent extent)
      : LinearOperator({extent, 2}, {extent, 2}), across_(extent.height, extent.width, CV_32FC2) {}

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
      cv::dft(strip, strip, cv::DFT_ROWS | direction);
    });
    const double factor = blend.factor / std::sqrt(static_cast<double>(across_.total()));
    ForEachStrip(across_.cols, [&](cv::Range columns) {
      cv::Mat strip = across_.colRange(columns).t();
      cv::dft(strip, strip, cv::DFT_ROWS | direction);
      std::array<cv::Mat, 2> parts;
      cv::split(cv::Mat(strip.t()), parts.data());
      for (const int part : {0, 1}) {
        cv::Mat result = AsMat(to, part).colRange(columns);
        cv::addWeighted(parts[part], factor, result, blend.keep, 0, result);
      }
    });
  }

  cv::Mat across_;  // Transformed along its rows only.
};

}  // namespace

Operator Fourier(Extent extent) { return std::make_shared<UnitaryDft>(extent); }

}  // namespace gibbs
