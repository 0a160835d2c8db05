#include "engine/restoration/jpeg/earlier_jpeg.h"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "engine/core/opencv_view.h"
#include "engine/core/quantile.h"
#include "engine/restoration/jpeg/quantized_blocks.h"
#include "engine/restoration/subsampling.h"
#include "engine/variational/operators/window.h"

namespace gibbs::restoration {
namespace {

constexpr int kSearchBlocks = 48;
constexpr int kTrialBlocks = 256;
constexpr int kTableBlocks = 2048;
constexpr int kTrialGrids = 3;
constexpr int kTrialFrequencies = 3;
// Of those nine, so many must show a comb.
constexpr int kFewestCombs = 4;

// Up to `most` corners of blocks on the grid through the origin, spread over the image, each with
// room for `reach` pixels.
std::vector<Point> SpreadBlocks(Extent extent, int reach, int most) {
  const int64_t across = std::max(0, extent.width - reach + kBlockSide) / kBlockSide;
  const int64_t total = across * (std::max(0, extent.height - reach + kBlockSide) / kBlockSide);
  std::vector<Point> corners(std::min<int64_t>(total, most));
  for (int64_t index = 0; Point & corner : corners) {
    const int64_t at = index * total / std::ssize(corners);
    const auto column =
        total > most
            ? static_cast<int64_t>(std::fmod(static_cast<double>(index) * std::numbers::phi, 1.0) *
                                   static_cast<double>(across))
            : at % across;
    corner = {static_cast<int>(column * kBlockSide), static_cast<int>(at / across * kBlockSide)};
    ++index;
  }
  return corners;
}

Cells BlocksAt(const Image& plane, const std::vector<Point>& corners, Point offset) {
  Image values({static_cast<int>(corners.size()), kBlockSize}, 1);
  for (int at = 0; at < kBlockSize; ++at) {
    std::ranges::transform(corners, values.Row(at), [&](Point corner) {
      return plane.Row(corner.y + offset.y +
                       at / kBlockSide)[corner.x + offset.x + at % kBlockSide];
    });
  }
  return {values, 0};
}

// The grids' offsets, from the one with the sparsest blocks on.
std::vector<int> RankGrids(const Image& luma, std::vector<Point> corners) {
  // Blank blocks are sparse on every grid.
  const Cells all = BlocksAt(luma, corners, {kBlockSide / 2, kBlockSide / 2});
  std::vector<int> busy(corners.size());
  std::iota(busy.begin(), busy.end(), 0);
  std::ranges::stable_sort(busy, std::greater(), [&](int block) { return all.detail(block); });
  std::vector<Point> chosen(std::min<size_t>(kSearchBlocks, corners.size()));
  for (size_t index = 0; index < chosen.size(); ++index)
    chosen[index] = corners[busy[index * std::max(chosen.size(), busy.size() / 2) / chosen.size()]];

  constexpr Subband kTelling{2, 7};  // A later compression keeps these.
  constexpr float kRoundingPower = 4;
  std::array<float, kBlockSize> zeros{};
  ParallelFor(kBlockSide, [&](int y) {
    for (int x = 0; x < kBlockSide; ++x) {
      const Cells blocks = BlocksAt(luma, chosen, {x, y});
      for (int at = 1; at < kBlockSize; ++at) {
        if (kTelling.Has(at))
          zeros[y * kBlockSide + x] += std::transform_reduce(
              blocks.Power(at), blocks.Power(at) + blocks.size(), 0.0F, std::plus(),
              [](float power) { return 1 / (kRoundingPower + power); });
      }
    }
  });
  std::vector<int> grids(kBlockSize);
  std::iota(grids.begin(), grids.end(), 0);
  std::ranges::stable_sort(grids, std::greater(), [&](int grid) { return zeros[grid]; });
  return grids;
}

Extent Canvas(Extent extent, Point corner, Subsampling by) {
  return {RoundUp(extent.width + corner.x, kBlockSide * by.across),
          RoundUp(extent.height + corner.y, kBlockSide * by.down)};
}

// The samples from which a decoder made a plane.
Image SamplesOf(const Image& plane, Point corner, Extent canvas, Subsampling by) {
  Image full = variational::Cut(plane, {-corner.x, -corner.y}, canvas);
  if (by.across * by.down == 1) return full;
  Image samples = Subsample(full, 0, by, {canvas.width / by.across, canvas.height / by.down});
  // Decoders interpolate linearly, so means over a sample's pixels are (1, 6, 1) / 8 of the
  // samples.
  const cv::Matx<float, 5, 1> inverse(0.035F, -0.243F, 1.416F, -0.243F, 0.035F);
  const cv::Matx<float, 5, 1> none(0, 0, 1, 0, 0);
  cv::Mat values = AsMat(samples);
  cv::sepFilter2D(values, values, CV_32F, by.across > 1 ? inverse : none,
                  by.down > 1 ? inverse : none, {-1, -1}, 0, cv::BORDER_REFLECT);
  return samples;
}

// Zeroes the blocks that miss by no more than rounding and a later compression explain.
void KeepMisfits(Image& leftover) {
  constexpr double kUsualRatio = 3;
  constexpr double kRounding = 1;  // A mean square.
  Image squares = leftover.Clone();
  Transform(squares, [](float value) { return value * value; });
  const Image means = Subsample(squares, kBlockSide);
  std::vector<float> all;
  for (int row = 0; row < means.rows(); ++row)
    all.insert(all.end(), means.Row(row), means.Row(row) + means.width());
  const double most = kUsualRatio * Quantile(all, 0.8) + kRounding;
  ForEachRow(leftover.extent(), 1, [&](int row) {
    for (int x = 0; x < means.width(); ++x) {
      if (means.Row(row / kBlockSide)[x] <= most)
        std::fill_n(leftover.Row(row) + ptrdiff_t{x} * kBlockSide, kBlockSide, 0);
    }
  });
}

}  // namespace

std::optional<EarlierJpeg> FindEarlierLuma(const Image& luma, Extent extent,
                                           const QuantizationTable& later) {
  constexpr int kReach = 2 * kBlockSide - 1;
  const std::vector<Point> corners = SpreadBlocks(extent, kReach, kTrialBlocks);
  if (corners.empty()) return std::nullopt;
  const std::vector<int> grids = RankGrids(luma, corners);
  const auto offset = [&](int rank) {
    return Point{grids[rank] % kBlockSide, grids[rank] / kBlockSide};
  };
  std::array<TableFit, kTrialGrids> trials;
  ParallelFor(kTrialGrids, [&](int rank) {
    trials[rank] = TableFit::Of(BlocksAt(luma, corners, offset(rank)), later, kTrialFrequencies);
  });
  const auto* best = std::ranges::max_element(trials, {}, &TableFit::evidence);
  if (best->Found() < kFewestCombs) return std::nullopt;
  const Point start = offset(static_cast<int>(best - trials.begin()));
  const TableFit fit = TableFit::Of(
      BlocksAt(luma, SpreadBlocks(extent, kReach, kTableBlocks), start), later, kBlockSide);
  if (fit.Found() < kFewestCombs) return std::nullopt;
  const int quality = fit.Quality(false);
  return EarlierJpeg{
      .quality = quality,
      .corner = {(kBlockSide - start.x) % kBlockSide, (kBlockSide - start.y) % kBlockSide},
      .tables = {fit.Completed(false, quality)}};
}

void FindEarlierChroma(std::span<const Image> planes, Extent extent, const QuantizationTable& later,
                       EarlierJpeg& earlier) {
  // One window tells, and keeps the time constant.
  constexpr int kWindow = 640;
  struct Layout {
    Subsampling by;
    Point corner;
    std::array<TableFit, 2> fits;
    double evidence() const { return fits[0].evidence + fits[1].evidence; }
  };
  std::vector<Layout> layouts;
  for (const Subsampling by : {Subsampling{2, 2}, {2, 1}, {1, 2}, {1, 1}}) {
    for (int phase = 0; phase < by.across * by.down; ++phase)
      layouts.push_back({by,
                         {earlier.corner.x + phase % by.across * kBlockSide,
                          earlier.corner.y + phase / by.across * kBlockSide}});
  }
  const Extent window{std::min(kWindow, extent.width), std::min(kWindow, extent.height)};
  const Point origin{(extent.width - window.width) / 32 * 16,
                     (extent.height - window.height) / 32 * 16};
  ParallelFor(static_cast<int>(layouts.size()), [&](int index) {
    Layout& layout = layouts[index];
    for (const int component : {0, 1}) {
      const Image samples =
          SamplesOf(planes[component], {layout.corner.x - origin.x, layout.corner.y - origin.y},
                    Canvas(window, layout.corner, layout.by), layout.by);
      layout.fits[component] = TableFit::Of(
          BlocksAt(samples, SpreadBlocks(samples.extent(), kBlockSide, kTableBlocks / 2), {}),
          later, kTrialFrequencies);
    }
  });
  const Layout& best = *std::ranges::max_element(layouts, {}, &Layout::evidence);
  const TableFit& fit = best.fits[best.fits[0].Found() >= best.fits[1].Found() ? 0 : 1];
  QuantizationTable table = StandardTable(true, 100);
  if (fit.Found() > 0) {
    const bool standard = earlier.tables[0] == StandardTable(false, earlier.quality);
    table = fit.Completed(true, standard ? earlier.quality : fit.Quality(true));
    earlier.chroma = best.by;
    earlier.corner = best.corner;
  }
  earlier.tables.resize(3, table);
}

JpegContent Requantize(std::span<const Image> planes, Extent extent, const EarlierJpeg& earlier,
                       std::vector<Image>& leftovers) {
  JpegContent content{.extent = Canvas(extent, earlier.corner, earlier.chroma),
                      .luma_and_chroma = planes.size() == 3};
  for (size_t component = 0; component < planes.size(); ++component) {
    const Subsampling by = component == 0 ? Subsampling() : earlier.chroma;
    Image samples = SamplesOf(planes[component], earlier.corner, content.extent, by);
    content.components.push_back({Quantize(samples, earlier.tables[component]), by});
    Image decoded(samples.extent(), 1);
    MoveTowardsLevels(content.components.back().blocks, {.reach = 0}, decoded);
    BlendInto(decoded, kSubtract, samples);
    KeepMisfits(samples);
    leftovers.push_back(std::move(samples));
  }
  return content;
}

}  // namespace gibbs::restoration
