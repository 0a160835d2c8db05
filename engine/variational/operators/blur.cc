#include "engine/variational/operators/blur.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"
#include "engine/variational/operators/direct_blur.h"
#include "engine/variational/operators/fourier_blur.h"
#include "engine/variational/operators/window.h"

namespace gibbs::variational {
namespace {

// From here on the DFT is the faster.
constexpr int kMostDirectTaps = 1800;
// Up to here, a pass for each axis gains nothing.
constexpr int kMostJointTaps = 130;

// One cell's share of each pixel along an axis.
struct Ramp {
  Ramp(int cell, int cells, int size) {
    for (int at = 0; at < size; ++at) {
      const double position = std::clamp((at + 0.5) * cells / size - 0.5, 0.0, cells - 1.0);
      const double share = 1 - std::abs(position - cell);
      if (share <= 0) continue;
      if (shares.empty()) start = at;
      shares.push_back(static_cast<float>(share));
    }
  }

  int size() const { return static_cast<int>(shares.size()); }

  int start = 0;
  std::vector<float> shares;
};

class MixedBlur final : public LinearOperator {
 public:
  MixedBlur(const std::vector<Image>& kernels, Extent grid, Space observed)
      : LinearOperator({Grown(observed.extent, kernels[0].extent()), observed.channels}, observed) {
    for (int index = 0; index < std::ssize(kernels); ++index) {
      Ramp across(index % grid.width, grid.width, observed.extent.width);
      Ramp down(index / grid.width, grid.height, observed.extent.height);
      const Space part{{across.size(), down.size()}, observed.channels};
      cells_.push_back({std::move(across), std::move(down), Blur(kernels[index], part)});
    }
  }

  void Apply(const Image& from, Blend blend, Image& to) override {
    Scale(to, blend.keep);
    for (const Cell& cell : cells_) {
      Image part = (*cell.blur)(cell.Cut(from, cell.blur->domain()));
      cell.Weigh(part);
      cell.Paste(part, blend.factor, to);
    }
  }

  void ApplyAdjoint(const Image& from, Blend blend, Image& to) override {
    for (int channel = 0; channel < domain().channels; ++channel)
      BlendChannel(to, channel, {blend.keep}, to, channel);
    for (const Cell& cell : cells_) {
      Image part = cell.Cut(from, cell.blur->range());
      cell.Weigh(part);
      cell.Paste(cell.blur->Adjoint(part), blend.factor, to);
    }
  }

  // Schur's bound does not carry over, since a column meets several kernels.
  double NormSquared() override {
    if (!norm_squared_) norm_squared_ = 1.2 * MeasureNormSquared(*this, 12);
    return *norm_squared_;
  }

 private:
  struct Cell {
    Ramp across;
    Ramp down;
    Operator blur;

    Image Cut(const Image& whole, Space part) const {
      return (*Window({whole.extent(), part.channels}, {across.start, down.start}, part.extent))(
          whole);
    }

    void Weigh(Image& part) const {
      ForEachRow(part.extent(), part.channels(), [&](int row) {
        for (int channel = 0; channel < part.channels(); ++channel) {
          float* __restrict values = part.Row(row, channel);
          for (int x = 0; x < across.size(); ++x) values[x] *= across.shares[x] * down.shares[row];
        }
      });
    }

    void Paste(const Image& part, double factor, Image& whole) const {
      ForEachRow(part.extent(), part.channels(), [&](int row) {
        for (int channel = 0; channel < part.channels(); ++channel) {
          float* __restrict to = whole.Row(down.start + row, channel) + across.start;
          const float* from = part.Row(row, channel);
          for (int x = 0; x < part.width(); ++x) to[x] += static_cast<float>(factor) * from[x];
        }
      });
    }
  };

  std::vector<Cell> cells_;
  std::optional<double> norm_squared_;
};

}  // namespace

std::vector<Image> KernelFactors(const Image& kernel) {
  const Extent size = kernel.extent();
  if (size.pixels() <= kMostJointTaps) return {};
  cv::Point peak;
  cv::minMaxLoc(cv::abs(AsMat(kernel)), nullptr, nullptr, nullptr, &peak);
  const Point at{peak.x, peak.y % size.height, peak.y / size.height};
  // The lines through the peak, the last two relative to it.
  std::vector<Image> factors;
  factors.push_back(Cut(kernel, {0, at.y, at.z}, {size.width, 1}));
  factors.push_back(Cut(kernel, {at.x, 0, at.z}, {1, size.height}));
  factors.push_back(Cut(kernel, {at.x, at.y, 0}, {1, 1, size.depth}));
  for (const int axis : {1, 2}) Scale(factors[axis], 1 / double{kernel.Row(peak.y)[peak.x]});
  double error = 0;
  for (int row = 0; row < size.rows(); ++row) {
    const float gain = *factors[1].Row(row % size.height) * *factors[2].Row(row / size.height);
    for (int x = 0; x < size.width; ++x)
      error += std::abs(gain * factors[0].Row(0)[x] - kernel.Row(row)[x]);
  }
  if (!(error <= 1e-6 * cv::norm(AsMat(kernel), cv::NORM_L1))) return {};
  if (size.depth == 1) factors.pop_back();
  return factors;
}

Operator Blur(const Image& kernel, Space observed) {
  if (const std::vector<Image> factors = KernelFactors(kernel); !factors.empty()) {
    Operator product = Identity(observed);
    for (const Image& factor : factors)
      product = Compose(product, DirectBlur(factor, product->domain()));
    return product;
  }
  const bool dense =
      kernel.extent().depth == 1 && cv::countNonZero(AsMat(kernel)) > kMostDirectTaps;
  return (dense ? FourierBlur : DirectBlur)(kernel, observed);
}

Operator VaryingBlur(const std::vector<Image>& kernels, Extent grid, Space observed) {
  if (kernels.size() == 1) return Blur(kernels[0], observed);
  return std::make_shared<MixedBlur>(kernels, grid, observed);
}

Image BoxMean(const Image& image, int radius) {
  const int side = 2 * radius + 1;
  const Extent size{side, side, image.extent().depth > 1 ? side : 1};
  Image box(size, 1);
  Transform(box, [&](float /*zero*/) { return 1 / static_cast<float>(size.pixels()); });
  const auto [x, y, z] = ViewCorner(size);
  return (*Blur(box, Space::Of(image)))(Cut(image, {-x, -y, -z}, Grown(image.extent(), size)));
}

double BlurBytes(Extent kernel, Extent grid, Space observed) {
  const bool dense = kernel.depth == 1 && kernel.pixels() > kMostDirectTaps;
  const double each = std::max(DirectBlurBytes(kernel), dense ? FourierBlurBytes(kernel) : 0);
  const auto cells = static_cast<double>(grid.pixels());
  const auto [width, height, depth] = observed.extent;
  const Extent cell{std::min(width, 2 * (width / grid.width + 1)),
                    std::min(height, 2 * (height / grid.height + 1)), depth};
  const int between_factors = kernel.pixels() <= kMostJointTaps ? 0 : kernel.depth > 1 ? 2 : 1;
  return (cells + 8) * each +
         cells * between_factors * Image::Bytes(Grown(cell, kernel), observed.channels) +
         (cells > 1 ? 4 * Image::Bytes(Grown(observed.extent, kernel), observed.channels) : 0);
}

}  // namespace gibbs::variational
