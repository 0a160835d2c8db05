#include "engine/motion/registration/local_correlation.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/motion/registration/local_correlation.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"
#include "engine/motion/registration/gradients-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {
namespace {

// Fitted on known warps of photographs, and on the infrared set.
constexpr float kLikeBound = 0.999F;  // k.
constexpr float kUnlikeBound = 0.9F;
constexpr float kFlat =
    0.007F;  // In deviations of the image: a block of less contrast says little.

// The terms of a row of blocks, from the sums of products of 1, the fixed value, the warped value
// and the warped gradient. Returns their energy.
template <int kDimensions, int kSide>
double CorrelateBlocks(const Image& fixed, const Image& warped, const Image& domain,
                       bool like_sensors, Point corner, BlockTerm* terms) {
  constexpr int kFactors = 3 + kDimensions;
  constexpr int kProducts = kFactors * (kFactors + 1) / 2;
  const Extent extent = fixed.extent();
  Image columns({RoundUp(extent.width, kSide), 1}, kProducts);
  for (int x = 0; x < extent.width; x += kFloatLanes) {
    std::array<Floats, kProducts> sums;
    sums.fill(Splat(0));
    for (int z = corner.z; z < std::min(extent.depth, corner.z + kSide); ++z) {
      for (int y = corner.y; y < std::min(extent.height, corner.y + kSide); ++y) {
        if (!IsInnerRow(extent, y, z)) continue;
        const int row = z * extent.height + y;
        const Floats used = InnerColumns(extent.width, x, Load(domain.Row(row) + x));
        const auto gradient = CentralGradient<kDimensions>(warped, row, x);
        std::array<Floats, kFactors> factors = {used, used * Load(fixed.Row(row) + x),
                                                used * Load(warped.Row(row) + x)};
        for (int axis = 0; axis < kDimensions; ++axis) factors[3 + axis] = used * gradient[axis];
#pragma GCC unroll 6
        for (int i = 0; i < kFactors; ++i) {
#pragma GCC unroll 6
          for (int j = 0; j <= i; ++j)
            sums[i * (i + 1) / 2 + j] =
                hn::MulAdd(factors[i], factors[j], sums[i * (i + 1) / 2 + j]);
        }
      }
    }
    for (int at = 0; at < kProducts; ++at) Store(sums[at], columns.Row(0, at) + x);
  }

  // From here on, each lane is a block.
  const int blocks = DivideRoundingUp(extent.width, kSide);
  Image totals({blocks, 1}, kProducts);
  for (int at = 0; at < kProducts; ++at) {
    const float* HWY_RESTRICT from = columns.Row(0, at);
    float* HWY_RESTRICT to = totals.Row(0, at);
    for (int block = 0; block < blocks; ++block) {
      float sum = 0;
      for (int x = 0; x < kSide; ++x) sum += from[block * kSide + x];
      to[block] = sum;
    }
  }
  const Floats bound = Splat(like_sensors ? kLikeBound : kUnlikeBound);
  double energy = 0;
  for (int first = 0; first < blocks; first += kFloatLanes) {
    const auto sum = [&](int i, int j)
                         HWY_ATTR { return Load(totals.Row(0, i * (i + 1) / 2 + j) + first); };
    const Floats count = sum(0, 0);
    const Floats per_pixel = Splat(1) / hn::Max(count, Splat(1));
    const auto centred = [&](int i, int j)
                             HWY_ATTR { return sum(i, j) - sum(i, 0) * sum(j, 0) * per_pixel; };
    const Floats floor =
        Splat(kFlat * kFlat * (kDimensions == 2 ? kSide * kSide : kSide * kSide * kSide));
    const Floats fixed_square = hn::Max(centred(1, 1), Splat(0)) + floor;
    const Floats per_square = Splat(1) / (hn::Max(centred(2, 2), Splat(0)) + floor);
    const Floats per_norms = hn::Sqrt(per_square / fixed_square);
    const Floats rho = hn::Clamp(centred(2, 1) * per_norms, Splat(-1), Splat(1));
    const Floats rest = Splat(1) - bound * (like_sensors ? rho : rho * rho);
    // Minus the energy's derivative by rho.
    const Floats weight = count * bound * (like_sensors ? Splat(0.5F) : rho) / rest;
    const Floats stiffness = weight * per_square * (like_sensors ? hn::Max(rho, Splat(0.2F)) : rho);
    std::array<std::array<float, kFloatLanes>, kDimensions*(kDimensions + 1) + 2> lanes;
    for (int i = 0; i < kDimensions; ++i) {
      const Floats along = centred(3 + i, 2) * per_square;
      Store(weight * per_norms * (centred(3 + i, 1) - along * centred(2, 1)), lanes[i].data());
      for (int j = 0; j <= i; ++j)
        Store(stiffness * (centred(3 + i, 3 + j) - along * centred(3 + j, 2)),
              lanes[kDimensions * (i + 1) + j].data());
    }
    Store(count, lanes.rbegin()[0].data());
    Store(rest, lanes.rbegin()[1].data());
    for (int lane = 0; lane < std::min(kFloatLanes, blocks - first); ++lane) {
      energy += lanes.rbegin()[0][lane] / 2 * std::log(lanes.rbegin()[1][lane]);
      BlockTerm& term = terms[first + lane];
      for (int i = 0; i < kDimensions; ++i) {
        term.pull[i] = lanes[i][lane];
        for (int j = 0; j <= i; ++j)
          term.curvature(i, j) = term.curvature(j, i) = lanes[kDimensions * (i + 1) + j][lane];
      }
    }
  }
  return energy;
}

}  // namespace

double CorrelateRow(const Image& fixed, const Image& warped, const Image& domain, bool like_sensors,
                    int row, BlockTerms& blocks) {
  const Point corner{0, row % blocks.grid.height * blocks.side,
                     row / blocks.grid.height * blocks.side};
  return (fixed.extent().depth == 1
              ? CorrelateBlocks<2, kImageBlockSide>
              : CorrelateBlocks<3, kVolumeBlockSide>)(fixed, warped, domain, like_sensors, corner,
                                                      &blocks.terms[static_cast<size_t>(row) *
                                                                    blocks.grid.width]);
}

}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::motion {
namespace {

HWY_EXPORT(CorrelateRow);

BlockTerms Layout(Extent extent) {
  const int side = extent.depth == 1 ? kImageBlockSide : kVolumeBlockSide;
  return {side,
          {DivideRoundingUp(extent.width, side), DivideRoundingUp(extent.height, side),
           DivideRoundingUp(extent.depth, side)}};
}

}  // namespace

BlockTerms CorrelateLocally(const Image& fixed, const Image& warped, const Image& domain,
                            bool like_sensors) {
  BlockTerms blocks = Layout(fixed.extent());
  blocks.terms.resize(blocks.grid.pixels());
  blocks.energy = SumOverRows(blocks.grid, 256, 0.0, [&](int row, double& sum) {
    sum += HWY_DYNAMIC_DISPATCH(CorrelateRow)(fixed, warped, domain, like_sensors, row, blocks);
  });
  return blocks;
}

double CorrelateLocallyBytes(Extent extent) {
  const Extent grid = Layout(extent).grid;
  return sizeof(BlockTerm) * static_cast<double>(grid.pixels()) +
         Image::Bytes({extent.width + 64, std::min(grid.rows(), ThreadCount())}, 26);
}

}  // namespace gibbs::motion
#endif
