#include "engine/labeling/grabcut/grabcut_scene.h"

#include <deque>
#include <numeric>

#include "engine/core/block_means.h"
#include "engine/core/parallel.h"

namespace gibbs::labeling {

Scene::Scene(const Image& full, const GrabCutHints& hints, Box region, int step) {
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

}  // namespace gibbs::labeling
