#include "engine/motion/segments.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/motion/segments.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::motion::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

// Gives every `step`-th row of one row of cells to the nearest of nine means. A column of `means`
// holds a segment's x, y and three colours.
void AssignPixels(const Image& picture, const Eigen::Matrix<float, 5, Eigen::Dynamic>& means,
                  int cell_row, int step, Segments& segments) {
  // The difference in grey levels that counts as much as a distance of one cell.
  constexpr double kCompactness = 20;
  constexpr int kIndex = 5;
  constexpr hn::RebindToSigned<FloatTag> kInts;
  const int side = segments.side;
  const int channels = picture.channels();
  // The means and indices of three rows of cells, repeated for each column of pixels.
  Image nearby({(segments.grid.width + 2) * side + kFloatLanes, 3}, kIndex + 1);
  for (int row = 0; row < 3; ++row) {
    for (int cell = -1; cell <= segments.grid.width; ++cell) {
      const int index =
          std::clamp(cell_row + row - 1, 0, segments.grid.height - 1) * segments.grid.width +
          std::clamp(cell, 0, segments.grid.width - 1);
      for (int part = 0; part <= kIndex; ++part)
        std::fill_n(nearby.Row(row, part) + (cell + 1) * side, side,
                    part < kIndex ? means(part, index) : static_cast<float>(index));
    }
  }
  const Floats per_distance =
      Splat(static_cast<float>(channels * std::pow(kCompactness / side, 2)));
  for (int y = cell_row * side; y < std::min(picture.rows(), (cell_row + 1) * side); y += step) {
    for (int x = 0; x < picture.width(); x += kFloatLanes) {
      Floats least = Splat(1e30F);
      Floats nearest = Splat(0);
      for (int cell = 0; cell < 9; ++cell) {
        const float* mean = nearby.Row(cell / 3) + x + cell % 3 * side;
        const auto part = [&](int which) HWY_ATTR { return Load(mean + which * nearby.stride()); };
        const Floats dx = part(0) - Columns(x);
        const Floats dy = part(1) - Splat(static_cast<float>(y));
        Floats square = per_distance * hn::MulAdd(dx, dx, dy * dy);
        for (int channel = 0; channel < channels; ++channel) {
          const Floats difference = part(2 + channel) - Load(picture.Row(y, channel) + x);
          square = hn::MulAdd(difference, difference, square);
        }
        nearest = hn::IfThenElse(square < least, part(kIndex), nearest);
        least = hn::Min(least, square);
      }
      hn::StoreU(hn::ConvertTo(kInts, nearest), kInts, segments.index.Row(y) + x);
    }
  }
}

}  // namespace gibbs::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::motion {
namespace {

HWY_EXPORT(AssignPixels);

using Means = Eigen::Matrix<float, 5, Eigen::Dynamic>;

constexpr int kRounds = 3;
constexpr int kStep = 2;  // Means are taken of every second pixel of every second row.
constexpr int kMostSegments = 20'000;
constexpr int kMostBoundaries = 24;  // With later segments, up to three cells away either way.

// Calls `use(top, bottom)` with the pixel rows of each row of cells. Calls that run at once are so
// far apart that they meet no segment in common.
template <class Use>
void ForEachCellRow(const Segments& segments, Use use) {
  constexpr int kApart = 4;
  for (int phase = 0; phase < kApart; ++phase) {
    ParallelFor(DivideRoundingUp(segments.grid.height - phase, kApart), [&](int index) {
      const int top = (kApart * index + phase) * segments.side;
      use(top, std::min(segments.index.rows(), top + segments.side));
    });
  }
}

void UpdateMeans(const Image& picture, const Segments& segments, Means& means) {
  Means sums = Means::Zero(5, segments.count());
  std::vector<float> counts(segments.count());
  ForEachCellRow(segments, [&](int top, int bottom) {
    for (int y = top; y < bottom; y += kStep) {
      const int32_t* indices = segments.index.Row(y);
      const std::array colours = {picture.Row(y), picture.Row(y, 1 % picture.channels()),
                                  picture.Row(y, 2 % picture.channels())};
      for (int x = 0; x < picture.width(); x += kStep) {
        sums.col(indices[x]) +=
            Eigen::Vector<float, 5>(static_cast<float>(x), static_cast<float>(y), colours[0][x],
                                    colours[1][x], colours[2][x]);
        ++counts[indices[x]];
      }
    }
  });
  for (int index = 0; index < segments.count(); ++index) {
    if (counts[index] > 0) means.col(index) = sums.col(index) / counts[index];
  }
}

void FindBoundaries(const Means& means, Segments& segments) {
  // Of positions from the centre of the earlier segment.
  struct Sums {
    int other = 0;
    Eigen::Matrix3f products = Eigen::Matrix3f::Zero();
  };
  std::vector<std::vector<Sums>> found(segments.count());
  const auto add = [&](int a, int b, float x, float y) {
    const auto [first, second] = std::minmax(a, b);
    std::vector<Sums>& own = found[first];
    auto sums = std::ranges::find(own, second, &Sums::other);
    if (sums == own.end()) sums = own.insert(sums, {second});
    const Eigen::Vector3f place(x - means(0, first), y - means(1, first), 1);
    sums->products.noalias() += place * place.transpose();
  };
  const Extent extent = segments.index.extent();
  ForEachCellRow(segments, [&](int top, int bottom) {
    for (int y = top; y < bottom; y += kStep) {
      const int32_t* own = segments.index.Row(y);
      const int32_t* below = segments.index.Row(std::min(y + kStep, extent.height - 1));
      for (int x = 0; x < extent.width; x += kStep) {
        const int right = own[std::min(x + kStep, extent.width - 1)];
        if (own[x] != right) add(own[x], right, static_cast<float>(x + 1), static_cast<float>(y));
        if (own[x] != below[x])
          add(own[x], below[x], static_cast<float>(x), static_cast<float>(y + 1));
      }
    }
  });
  for (int first = 0; first < segments.count(); ++first) {
    segments.centres.emplace_back(means.col(first).head<2>());
    for (const auto& [second, products] : found[first]) {
      const Eigen::Matrix3f moments = products / products(2, 2);
      const Eigen::Vector2f mean = moments.topRightCorner<2, 1>();
      segments.edges.push_back({first, second});
      segments.boundaries.push_back(
          {.length = kStep * products(2, 2),
           .centre = segments.centres[first] + mean,
           .spread = moments.topLeftCorner<2, 2>() - mean * mean.transpose(),
           .contrast = (means.col(first) - means.col(second)).tail<3>().norm() / std::sqrt(3.0F)});
    }
  }
}

Extent Grid(Extent extent, int side) {
  return {DivideRoundingUp(extent.width, side), DivideRoundingUp(extent.height, side)};
}

}  // namespace

int SegmentSide(Extent extent, int least_side) {
  int side = least_side;
  while (Grid(extent, side).pixels() > kMostSegments) side += kStep;
  return side;
}

Segments FindSegments(const Image& picture, int side) {
  const Extent extent = picture.extent();
  Segments segments{.side = side, .grid = Grid(extent, side), .index = {extent, 1}};
  ForEachRow(extent, 1, [&](int y) {
    for (int x = 0, index = y / side * segments.grid.width; x < extent.width; x += side, ++index)
      std::fill_n(segments.index.Row(y) + x, std::min(side, extent.width - x), index);
  });
  Means means(5, segments.count());
  for (int round = 1; round <= kRounds; ++round) {
    UpdateMeans(picture, segments, means);
    ParallelFor(segments.grid.height, [&](int row) {
      HWY_DYNAMIC_DISPATCH(AssignPixels)
      (picture, means, row, round < kRounds ? kStep : 1, segments);
    });
  }
  FindBoundaries(means, segments);
  return segments;
}

double SegmentsBytes(Extent extent, int side) {
  constexpr int kBoundaryBytes = 160;  // In vectors that may be half empty.
  const Extent grid = Grid(extent, side);
  return Image::Bytes(extent, 1) +
         Image::Bytes({extent.width + 4 * side, 3 * std::min(grid.height, ThreadCount())}, 6) +
         static_cast<double>(grid.pixels()) * kMostBoundaries * kBoundaryBytes;
}

}  // namespace gibbs::motion
#endif
