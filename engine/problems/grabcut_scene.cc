#include "engine/problems/grabcut_scene.h"

#include <deque>
#include <numeric>

#include "engine/core/parallel.h"

namespace gibbs {
namespace {

// The mean of each block of one row of blocks, after `convert`.
template <class T, class Convert>
void ReduceRow(const Planes<T>& full, int channel, Box region, int step, int row, Convert convert,
               float* __restrict means) {
  const int top = region.y0 + row * step;
  const int lines = std::min(step, region.y1 - top);
  const int width = region.x1 - region.x0;
  std::vector<float> columns(width);
  for (int y = top; y < top + lines; ++y) {
    const T* values = full.Row(y, channel) + region.x0;
    for (int x = 0; x < width; ++x) columns[x] += convert(values[x]);
  }
  for (int left = 0; left < width; left += step) {
    const int count = std::min(step, width - left);
    *means++ = std::accumulate(&columns[left], &columns[left] + count, 0.0F) /
               static_cast<float>(count * lines);
  }
}

}  // namespace

Scene::Scene(const Image& full, const GrabCutHints& hints, Box region, int step) {
  const Extent size{DivideRoundingUp(region.x1 - region.x0, step),
                    DivideRoundingUp(region.y1 - region.y0, step)};
  colors = Image(size, full.channels());
  marks = Labeling(size, 1);
  if (!hints.previous.empty()) previous = Image(size, 1);
  ForEachRow(size, step * step * full.channels(), [&](int row) {
    for (int channel = 0; channel < full.channels(); ++channel) {
      ReduceRow(
          full, channel, region, step, row, [](float value) { return value; },
          colors.Row(row, channel));
    }
    if (!previous.empty()) {
      ReduceRow(
          hints.previous, 0, region, step, row,
          [](Label label) { return label != 0 ? 1.0F : 0.0F; }, previous.Row(row));
    }
    Label* mark = marks.Row(row);
    const int top = region.y0 + row * step;
    for (int x = 0; x < size.width && hints.box; ++x) {
      const Box& box = *hints.box;
      const int left = region.x0 + x * step;
      if (left + step <= box.x0 || left >= box.x1 || top + step <= box.y0 || top >= box.y1)
        mark[x] = kBackgroundStroke;
    }
    std::vector<float> share(size.width);
    for (const Label stroke : {kBackgroundStroke, kObjectStroke}) {
      if (hints.strokes.empty()) break;
      ReduceRow(
          hints.strokes, 0, region, step, row,
          [stroke](Label label) { return label == stroke ? 1.0F : 0.0F; }, share.data());
      for (int x = 0; x < size.width; ++x) mark[x] = share[x] > 0 ? stroke : mark[x];
    }
  });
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
  const Labeling& marks = scene.marks;
  // Runs of object pixels, joined into parts by a union-find over touching runs.
  struct Run {
    int row, begin, end, parent;
    int64_t area;
    bool stroked;
  };
  std::deque<Run> runs;
  const auto root = [&runs](int run) {
    while (runs[run].parent != run) run = runs[run].parent = runs[runs[run].parent].parent;
    return run;
  };
  int64_t largest = 0;
  for (int row = 0, above = 0; row < object.rows(); ++row) {
    ThrowIfCancelled();
    const Label* labels = object.Row(row);
    const Label* const stop = labels + object.width();
    const int row_start = static_cast<int>(runs.size());
    for (const Label* at = std::find(labels, stop, 1); at != stop; at = std::find(at, stop, 1)) {
      const auto begin = static_cast<int>(at - labels);
      at = std::find(at, stop, 0);
      const auto end = static_cast<int>(at - labels);
      const int own = static_cast<int>(runs.size());
      runs.push_back({row, begin, end, own, end - begin,
                      std::count(marks.Row(row) + begin, marks.Row(row) + end, kObjectStroke) > 0});
      while (above < row_start && runs[above].end < begin) ++above;
      for (int other = above; other < row_start && runs[other].begin <= end; ++other) {
        Run& part = runs[root(other)];
        if (part.parent == own) continue;
        runs[own].area += part.area;
        runs[own].stroked |= part.stroked;
        part.parent = own;
      }
      largest = std::max(largest, runs[own].area);
    }
    above = row_start;
  }
  constexpr int kSpeckRatio = 8;
  for (int index = 0; index < std::ssize(runs); ++index) {
    const Run& part = runs[root(index)];
    const Run& run = runs[index];
    if (!part.stroked && part.area * kSpeckRatio < largest)
      std::fill(object.Row(run.row) + run.begin, object.Row(run.row) + run.end, 0);
  }
}

}  // namespace gibbs
