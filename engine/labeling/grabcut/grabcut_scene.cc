#include "engine/labeling/grabcut/grabcut_scene.h"

#include <Eigen/Eigenvalues>
#include <opencv2/imgproc.hpp>

#include "engine/core/block_means.h"
#include "engine/core/opencv_view.h"
#include "engine/labeling/gaussians.h"

namespace gibbs::labeling {

namespace {

// Gives the other label to each connected part of `side` that holds no mark and whose area is under
// `least_area(that of the largest part)`. Returns the latter.
template <class LeastArea>
int64_t FlipSmallParts(const Labeling& marks, Label side, LeastArea least_area, Labeling& object) {
  cv::Mat parts;
  const int count = cv::connectedComponents(AsMat(object) == side, parts);
  std::vector<int64_t> areas(count);
  std::vector<uint8_t> marked(count);
  for (int row = 0; row < object.rows(); ++row) {
    ThrowIfCancelled();
    const int* part = parts.ptr<int>(row);
    for (int x = 0, end = 0; x < object.width(); x = end) {
      Label any_mark = 0;
      for (; end < object.width() && part[end] == part[x]; ++end) any_mark |= marks.Row(row)[end];
      areas[part[x]] += part[x] == 0 ? 0 : end - x;
      if (any_mark != Scene::kFree) marked[part[x]] = 1;
    }
  }
  const int64_t largest = std::ranges::max(areas);
  if (count <= 2) return largest;
  std::vector<Label> labels(count, 1 - side);
  for (int part = 1; part < count; ++part) {
    if (marked[part] != 0 || areas[part] >= least_area(largest)) labels[part] = side;
  }
  ForEachRow(object.extent(), 1, [&](int row) {
    std::transform(parts.ptr<int>(row), parts.ptr<int>(row) + object.width(), object.Row(row),
                   [&labels](int part) { return labels[part]; });
  });
  return largest;
}

}  // namespace

Scene::Scene(const Image& full, const GrabCutHints& hints, Box region, int block)
    : corner{region.x0, region.y0}, step(block) {
  const auto reduce = [&](const auto& planes, auto convert) {
    return BlockMeans(planes, {region.x0, region.y0}, region.extent(), {step, step}, convert);
  };
  colors = reduce(full, std::identity());
  if (!hints.previous.empty())
    previous = reduce(hints.previous, [](Label label) { return label != 0 ? 1.0F : 0.0F; });
  marks = Labeling(extent(), 1);
  const auto mark_where = [this](Label mark, auto holds) {
    ForEachRow(extent(), 1, [&](int row) {
      Label* line = marks.Row(row);
      for (int x = 0; x < marks.width(); ++x) line[x] = holds(row, x) ? mark : line[x];
    });
  };
  if (hints.box) {
    mark_where(kBackgroundStroke, [&, box = *hints.box](int row, int x) {
      const int left = region.x0 + x * step;
      const int top = region.y0 + row * step;
      return left + step <= box.x0 || left >= box.x1 || top + step <= box.y0 || top >= box.y1;
    });
  }
  if (hints.strokes.empty()) return;
  for (const Label stroke : {kBackgroundStroke, kObjectStroke}) {
    const Image share =
        reduce(hints.strokes, [stroke](Label label) { return label == stroke ? 1.0F : 0.0F; });
    mark_where(stroke, [&](int row, int x) { return share.Row(row)[x] > 0; });
  }
}

Image Resample(const Image& values, const Scene& from, const Scene& to) {
  struct Tap {
    int index;
    float fraction;  // Of the next one.
  };
  const auto tap = [&from](double place, int start, int size) {
    const double at = std::clamp((place - start) / from.step - 0.5, 0.0, size - 1.0);
    return Tap{static_cast<int>(at), static_cast<float>(at - std::floor(at))};
  };
  std::vector<Tap> columns(to.extent().width);
  for (int x = 0; x < std::ssize(columns); ++x)
    columns[x] = tap(to.ImageX(x), from.corner.x, values.width());
  Image wide({to.extent().width, values.rows()}, 1);
  ForEachRow(wide.extent(), 2, [&](int row) {
    for (int x = 0; x < wide.width(); ++x) {
      const float* pair = values.Row(row) + columns[x].index;
      wide.Row(row)[x] = pair[0] + columns[x].fraction * (pair[1] - pair[0]);
    }
  });
  Image result(to.extent(), 1);
  ForEachRow(result.extent(), 1, [&](int row) {
    const Tap y = tap(to.ImageY(row), from.corner.y, values.rows());
    const float* above = wide.Row(y.index);
    const float* below = wide.Row(std::min(y.index + 1, wide.rows() - 1));
    for (int x = 0; x < result.width(); ++x)
      result.Row(row)[x] = above[x] + y.fraction * (below[x] - above[x]);
  });
  return result;
}

Image PrincipalColors(const Image& colors, double whitening) {
  constexpr double kLeastVarianceShare = 1e-4;  // Of the first axis; below it lies only rounding.
  const int channels = colors.channels();
  Samples samples = GatherSamples(
      colors, PickPixels(colors.extent(), 4096, [](int /*row*/, int /*x*/) { return true; }));
  ClampOutliers(samples);
  const Gaussian spread = FitGaussians(samples.values, samples.weight, MeasureBands(samples))[0];
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> axes(
      Eigen::Map<const Eigen::MatrixXd>(spread.covariance.data(), channels, channels));
  const double widest = axes.eigenvalues()[channels - 1];
  Image principal(colors.extent(), 3);
  if (!(widest > 1e-30)) return principal;
  ForEachRow(colors.extent(), 3 * channels, [&](int row) {
    for (int axis = 0; axis < std::min(3, channels); ++axis) {
      const int column = channels - 1 - axis;
      const double share = std::max(axes.eigenvalues()[column] / widest, kLeastVarianceShare);
      const double unit = std::sqrt(widest * std::pow(share, whitening));
      float* along = principal.Row(row, axis);
      for (int channel = 0; channel < channels; ++channel) {
        const auto factor = static_cast<float>(axes.eigenvectors()(channel, column) / unit);
        const auto mean = static_cast<float>(spread.mean[channel]);
        const float* values = colors.Row(row, channel);
        for (int x = 0; x < colors.width(); ++x) along[x] += factor * (values[x] - mean);
      }
      constexpr float kFarthest = 8;  // So that a hot pixel weighs no more than a highlight.
      for (int x = 0; x < colors.width(); ++x)
        along[x] = std::min(std::max(along[x], -kFarthest), kFarthest);
    }
  });
  return principal;
}

Box RegionToCut(Extent extent, const GrabCutHints& hints) {
  Box region = hints.box.value_or(Box{0, 0, extent.width, extent.height});
  for (int y = 0; y < extent.height && hints.box && !hints.strokes.empty(); ++y) {
    for (int x = 0; x < extent.width; ++x) {
      if (hints.strokes.Row(y)[x] != kObjectStroke) continue;
      region = {std::min(region.x0, x), std::min(region.y0, y), std::max(region.x1, x + 1),
                std::max(region.y1, y + 1)};
    }
  }
  return {std::max(1, region.x0) - 1, std::max(1, region.y0) - 1,
          std::min(extent.width - 1, region.x1) + 1, std::min(extent.height - 1, region.y1) + 1};
}

void RemoveSpecks(const Scene& scene, Labeling& object) {
  if (!scene.previous.empty()) return;
  constexpr int kSpeckRatio = 8;
  constexpr int kPinholeRatio = 400;
  const int64_t largest = FlipSmallParts(
      scene.marks, 1, [](int64_t own) { return own / kSpeckRatio; }, object);
  FlipSmallParts(
      scene.marks, 0, [=](int64_t /*own*/) { return largest / kPinholeRatio; }, object);
}

}  // namespace gibbs::labeling
