#include "engine/variational/operators/direct_blur.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "engine/core/opencv_view.h"
#include "engine/variational/operators/blur.h"
#include "engine/variational/operators/weight_runs.h"

namespace gibbs::variational {
namespace {

constexpr Extent kTile{256, 32};

// An odd number of cache lines wide, so that a column's rows do not evict each other.
Extent Padded(Extent kernel) {
  return {RoundUp(kTile.width + kernel.width - 1, 32) + 16, kTile.height + kernel.height - 1};
}

// result(p) = the sum over q of weight(q) * source(p + q + shift), and the source is 0 outside.
class Correlation {
 public:
  Correlation(const Image& kernel, bool flipped, Point shift)
      : size_(kernel.extent()), padded_(Padded(size_)), shift_(shift), slices_(size_.depth) {
    const auto weight = [&](int x, int row) {
      return flipped ? kernel.Row(size_.rows() - 1 - row)[size_.width - 1 - x] : kernel.Row(row)[x];
    };
    for (int z = 0; z < size_.depth; ++z) {
      for (int x = 0; x < size_.width; ++x) {
        for (int y = 0; y < size_.height; ++y) {
          if (weight(x, z * size_.height + y) == 0) continue;
          // Zeros within a run cost less than another run.
          int length = std::min(kLongestRun, size_.height - y);
          while (weight(x, z * size_.height + y + length - 1) == 0) --length;
          WeightRun& run = slices_[z][length - 1].emplace_back();
          run.offset = ptrdiff_t{y} * padded_.width + x;
          for (int at = 0; at < length; ++at)
            run.weights[at] = weight(x, z * size_.height + y + at);
          y += length - 1;
        }
      }
    }
  }

  void Apply(const Image& from, int channels, Blend blend, Image& to, RowWork next) const {
    const Extent extent = to.extent();
    const int bands = DivideRoundingUp(extent.height, kTile.height);
    ParallelFor(bands * extent.depth, [&](int index) {
      const auto scratch = std::make_unique_for_overwrite<float[]>(padded_.pixels());
      Point corner{0, index % bands * kTile.height, index / bands};
      const int first = corner.z * extent.height + corner.y;
      const int rows = std::min(kTile.height, extent.height - corner.y);
      for (; corner.x < extent.width; corner.x += kTile.width) {
        const Extent size{std::min(kTile.width, extent.width - corner.x), rows};
        for (int channel = 0; channel < channels; ++channel) {
          for (int z = 0; z < size_.depth; ++z) {
            if (z > 0 && std::ranges::all_of(slices_[z], std::ranges::empty)) continue;
            ThrowIfCancelled();
            Pad(from, channel, {corner.x + shift_.x, corner.y + shift_.y, corner.z + shift_.z + z},
                size, scratch.get());
            SumRuns(slices_[z], {scratch.get(), padded_.width},
                    {blend.factor, z == 0 ? blend.keep : 1}, size,
                    {to.Row(first, channel) + corner.x, to.stride() * to.channels()});
          }
        }
      }
      for (int row = first; row < first + rows; ++row) next(row);
    });
  }

 private:
  // Copies all that SumRuns reads for a tile of this size.
  void Pad(const Image& image, int channel, Point corner, Extent tile, float* to) const {
    const Extent extent = image.extent();
    const int width = RoundUp(tile.width, kRunBlock) + size_.width - 1;
    const int rows = RoundUp(tile.height, kRunBlock) + size_.height - 1;
    const int begin = std::clamp(-corner.x, 0, width);
    for (int y = corner.y; y < corner.y + rows; ++y, to += padded_.width) {
      const bool inside = y >= 0 && y < extent.height && corner.z >= 0 && corner.z < extent.depth;
      const int end = inside ? std::clamp(extent.width - corner.x, begin, width) : begin;
      std::fill(to, to + begin, 0.0F);
      if (end > begin)
        std::copy_n(image.Row(corner.z * extent.height + y, channel) + (corner.x + begin),
                    end - begin, to + begin);
      std::fill(to + end, to + width, 0.0F);
    }
  }

  Extent size_;
  Extent padded_;
  Point shift_;
  std::vector<WeightRuns> slices_;
};

class Convolution final : public RowOperator {
 public:
  Convolution(const Image& kernel, Space observed)
      : RowOperator({Grown(observed.extent, kernel.extent()), observed.channels}, observed),
        forward_(kernel, true, {}),
        backward_(kernel, false,
                  {1 - kernel.width(), 1 - kernel.extent().height, 1 - kernel.extent().depth}),
        norm_(cv::norm(AsMat(kernel), cv::NORM_L1)) {}

  void ApplyThen(const Image& from, Blend blend, Image& to, RowRange /*all*/,
                 RowWork next) override {
    forward_.Apply(from, range().channels, blend, to, next);
  }
  void ApplyAdjointThen(const Image& from, Blend blend, Image& to, RowRange /*all*/,
                        RowWork next) override {
    backward_.Apply(from, range().channels, blend, to, next);
  }
  double NormSquared() override { return norm_ * norm_; }

 private:
  Correlation forward_;
  Correlation backward_;
  double norm_;
};

}  // namespace

Operator DirectBlur(const Image& kernel, Space observed) {
  return std::make_shared<Convolution>(kernel, observed);
}

double DirectBlurBytes(Extent kernel) {
  return std::max(2.0 * sizeof(WeightRun) * static_cast<double>(kernel.pixels()),
                  Image::Bytes(Padded(kernel), 1));
}

}  // namespace gibbs::variational
