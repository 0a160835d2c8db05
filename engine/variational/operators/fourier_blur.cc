#include "engine/variational/operators/fourier_blur.h"

#include <algorithm>
#include <memory>

#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"
#include "engine/variational/operators/blur.h"

namespace gibbs::variational {
namespace {

// Small enough for the cache, and large enough that most of it is kept.
int LongestTileSide(int kernel) { return kernel <= 64 ? 256 : 512; }

class TiledFourierBlur final : public LinearOperator {
 public:
  TiledFourierBlur(const Image& kernel, Space observed)
      : LinearOperator({Grown(observed.extent, kernel.extent()), observed.channels}, observed),
        overlap_(kernel.width() - 1, kernel.rows() - 1),
        norm_(cv::norm(AsMat(kernel), cv::NORM_L1)) {
    const auto side = [](int size, int whole) {
      return std::min(LongestTileSide(size), cv::getOptimalDFTSize(std::max(2, whole + size - 1)));
    };
    spectrum_ = cv::Mat::zeros(side(kernel.rows(), domain().extent.height),
                               side(kernel.width(), domain().extent.width), CV_32F);
    AsMat(kernel).copyTo(spectrum_(cv::Rect(0, 0, kernel.width(), kernel.rows())));
    cv::dft(spectrum_, spectrum_, cv::DFT_SCALE);
  }

  void Apply(const Image& from, Blend blend, Image& to) override { Run(from, false, blend, to); }
  void ApplyAdjoint(const Image& from, Blend blend, Image& to) override {
    Run(from, true, blend, to);
  }
  double NormSquared() override { return norm_ * norm_; }

 private:
  // Convolution wraps around at a tile's start, and its adjoint, correlation, at the end.
  void Run(const Image& from, bool adjoint, Blend blend, Image& to) const {
    const cv::Size kept = spectrum_.size() - cv::Size(overlap_);
    const cv::Rect source(0, 0, from.width(), from.extent().height);
    const cv::Rect target(0, 0, to.width(), to.extent().height);
    const int across = DivideRoundingUp(target.width, kept.width);
    const int tiles = across * DivideRoundingUp(target.height, kept.height);
    const int channels = range().channels;
    ParallelFor(tiles * channels * to.extent().depth, [&](int index) {
      const int channel = index / tiles % channels;
      const int slice = index / tiles / channels;
      const cv::Point corner(index % tiles % across * kept.width,
                             index % tiles / across * kept.height);
      const cv::Point origin = adjoint ? corner - overlap_ : corner;
      const cv::Rect read = cv::Rect(origin, spectrum_.size()) & source;
      cv::Mat tile = cv::Mat::zeros(spectrum_.size(), CV_32F);
      AsMat(from, channel)(read + cv::Point(0, slice * source.height)).copyTo(tile(read - origin));
      cv::dft(tile, tile);
      cv::mulSpectrums(tile, spectrum_, tile, 0, adjoint);
      cv::dft(tile, tile, cv::DFT_INVERSE | cv::DFT_REAL_OUTPUT);
      const cv::Rect write = cv::Rect(corner, kept) & target;
      cv::Mat result = AsMat(to, channel)(write + cv::Point(0, slice * target.height));
      cv::addWeighted(tile(cv::Rect(adjoint ? cv::Point() : overlap_, write.size())), blend.factor,
                      result, blend.keep, 0, result);
    });
  }

  cv::Point overlap_;
  double norm_;
  cv::Mat spectrum_;
};

}  // namespace

Operator FourierBlur(const Image& kernel, Space observed) {
  return std::make_shared<TiledFourierBlur>(kernel, observed);
}

double FourierBlurBytes(Extent kernel) {
  return Image::Bytes({LongestTileSide(kernel.width), LongestTileSide(kernel.height)}, 1);
}

}  // namespace gibbs::variational
