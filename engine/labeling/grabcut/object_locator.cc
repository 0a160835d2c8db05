#include "engine/labeling/grabcut/object_locator.h"

#include <array>
#include <cmath>
#include <numeric>

#include "engine/labeling/class_kernels.h"

namespace gibbs::labeling {
namespace {

// Of the cues in one round. (u, v) runs from -1 to 1 across the box.
struct CueWeights {
  float constant;
  float squares;        // u^2 + v^2
  float corner;         // u^2 v^2
  float fourth_powers;  // u^4 + v^4
  float last_odds = 0;
  float color = 0;         // The log ratio of the two sides' histograms,
  float region_color = 0;  // and that smoothed within edges.
  float region = 0;        // The object's probability, smoothed within edges.
  float crossing = 0;      // That over its row's greatest, plus that over its column's.
  float area = 0;          // The object's share of the box.
  float enclosure = 0;     // The log of the geodesic distance from outside, less its mean.
};

// From tests/bench/fit_object_locator.py, which shares the constants below.
constexpr std::array<CueWeights, 4> kRounds{{
    {1.44F, -1.48F, 4.22F, -4.46F},
    {-3.52F, 1.08F, 1.45F, -0.27F, 0.67F, 0.89F, 1.82F, -8.75F, 4.40F, -0.52F, 0.26F},
    {-2.93F, 1.51F, 1.24F, -3.53F, -0.04F, 0.66F, -0.07F, 1.08F, 1.81F, -0.29F, -0.03F},
    {-2.18F, 1.05F, 1.19F, -3.17F, 0.00F, 0.58F, -0.03F, 1.54F, 1.22F, -0.35F, -0.03F},
}};

constexpr double kWhitening = 0.8;
constexpr int kBins = 20;           // Along each principal axis,
constexpr float kBinnedRange = 5;   // over so many of its units.
constexpr float kBinSpill = 0.15F;  // The share of a count that goes to each neighbouring bin.
constexpr float kLeastDensity = 1e-4F;
// Steps of colour are in units of their mean. Smoothing reaches an eighth of the box through flat
// colour, and falls by exp(-kEdgeStop step^2) at an edge.
constexpr double kReachShare = 1.0 / 8;
constexpr float kEdgeStop = 0.1F;
constexpr float kFreeStep = 0.5F;       // So much of each step adds nothing to a geodesic distance.
constexpr float kFlatLength = 0.01F;    // What a step through flat colour adds.
constexpr float kBorderDistance = 3;    // Of the image's border, where the box meets it.
constexpr float kLeastDistance = 0.3F;  // Added before the logarithm is taken.
constexpr float kLeastRegion = 0.05F;   // Added to the greatest of a row or column.

// The object should come this near to each side, as a share of the box. Where it does not, its odds
// are raised towards that side until the best there are kSideOdds, unless that takes over
// kMostPull.
constexpr float kSideGap = 0.15F;
constexpr float kSideOdds = 1.5F;
constexpr float kMostPull = 9;

// Calls `use(row, x)` for each pixel.
template <class Use>
void ForEachPixel(Extent extent, Use use) {
  ThrowIfCancelled();
  for (int row = 0; row < extent.height; ++row) {
    for (int x = 0; x < extent.width; ++x) use(row, x);
  }
}

// Replaces each value by `carry(own, previous, edge)`: rightwards, leftwards, down and up. `edges`
// holds those to the right and those down.
template <class Carry>
Image Sweep(Image values, const Image& edges, int repeats, Carry carry) {
  const int width = values.width();
  const int rows = values.rows();
  const auto carry_row = [&](int to, int from) {
    float* __restrict own = values.Row(to);
    const float* previous = values.Row(from);
    const float* between = edges.Row(std::min(to, from), 1);
    for (int x = 0; x < width; ++x) own[x] = carry(own[x], previous[x], between[x]);
  };
  // Several rows advance together, since each step waits for the one before it.
  constexpr int kRowsTogether = 8;
  const auto carry_column = [&](int top, int to, int from) {
    for (int row = top; row < std::min(rows, top + kRowsTogether); ++row) {
      float* line = values.Row(row);
      line[to] = carry(line[to], line[from], edges.Row(row)[std::min(to, from)]);
    }
  };
  for (int repeat = 0; repeat < repeats; ++repeat) {
    for (int top = 0; top < rows; top += kRowsTogether) {
      for (int x = 1; x < width; ++x) carry_column(top, x, x - 1);
      for (int x = width - 2; x >= 0; --x) carry_column(top, x, x + 1);
    }
    for (int row = 1; row < rows; ++row) carry_row(row, row - 1);
    for (int row = rows - 2; row >= 0; --row) carry_row(row, row + 1);
  }
  return values;
}

// The distances in colour to the right and down, in units of their mean.
Image ColorSteps(const Image& colors) {
  const Extent extent = colors.extent();
  Image steps(extent, 2);
  double total = 0;
  ForEachPixel(extent, [&](int row, int x) {
    for (const int down : {0, 1}) {
      const int other_row = std::min(row + down, extent.height - 1);
      const int other_x = std::min(x + 1 - down, extent.width - 1);
      float square = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const float difference = colors.Row(row, axis)[x] - colors.Row(other_row, axis)[other_x];
        square += difference * difference;
      }
      total += steps.Row(row, down)[x] = std::sqrt(square);
    }
  });
  const auto scale = static_cast<float>(2 * static_cast<double>(extent.pixels()) / (total + 1e-9));
  ForEachPixel(extent, [&](int row, int x) {
    for (const int down : {0, 1}) steps.Row(row, down)[x] *= scale;
  });
  return steps;
}

class Locator {
 public:
  Locator(const Scene& scene, Box box)
      : scene_(scene),
        extent_(scene.extent()),
        bins_(extent_, 1),
        ties_(extent_, 2),
        odds_(extent_, 1) {
    const auto across = [](double at, int begin, int end) {
      return static_cast<float>(std::clamp(2 * (at - begin) / (end - begin) - 1, -1.0, 1.0));
    };
    for (int x = 0; x < extent_.width; ++x) us_.push_back(across(scene.ImageX(x), box.x0, box.x1));
    for (int row = 0; row < extent_.height; ++row)
      vs_.push_back(across(scene.ImageY(row), box.y0, box.y1));
    const Image colors = PrincipalColors(scene.colors, kWhitening);
    const Image steps = ColorSteps(colors);
    const auto decay =
        static_cast<float>(scene.step / (kReachShare * std::sqrt(box.extent().pixels())));
    ForEachPixel(extent_, [&](int row, int x) {
      int bin = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const float place = (colors.Row(row, axis)[x] / kBinnedRange + 0.5F) * kBins;
        bin = bin * kBins + std::clamp(static_cast<int>(place), 0, kBins - 1);
      }
      bins_.Row(row)[x] = bin;
      for (const int down : {0, 1})
        ties_.Row(row, down)[x] =
            -decay - kEdgeStop * steps.Row(row, down)[x] * steps.Row(row, down)[x];
      odds_.Row(row)[x] = PositionOdds(kRounds[0], row, x);
      inside_ += IsInside(row, x) ? 1 : 0;
    });
    for (int row = 0; row < extent_.height; ++row) {
      for (const int down : {0, 1}) kernels_.exponentiate(ties_.Row(row, down), extent_.width);
    }
    FindEnclosure(steps);
  }

  ObjectPrior Run() && {
    for (const CueWeights& weights : std::span(kRounds).subspan(1)) Refine(weights);
    ReachMissedSide();
    const double separation = Separation();
    return {std::move(odds_), separation};
  }

 private:
  bool IsInside(int row, int x) const { return scene_.marks.Row(row)[x] != kBackgroundStroke; }

  float PositionOdds(const CueWeights& weights, int row, int x) const {
    const float u = us_[x] * us_[x];
    const float v = vs_[row] * vs_[row];
    return weights.constant + weights.squares * (u + v) + weights.corner * u * v +
           weights.fourth_powers * (u * u + v * v);
  }

  void FindEnclosure(const Image& steps) {
    constexpr float kUnreached = 1e3;
    Image start(extent_, 1);
    ForEachPixel(extent_, [&](int row, int x) {
      const bool border = std::min({row, x, extent_.height - 1 - row, extent_.width - 1 - x}) == 0;
      if (IsInside(row, x)) start.Row(row)[x] = border ? kBorderDistance : kUnreached;
    });
    enclosure_ = Sweep(std::move(start), steps, 3, [](float own, float previous, float step) {
      return std::min(own, previous + std::max(step - kFreeStep, 0.0F) + kFlatLength);
    });
    float mean = 0;
    ForEachPixel(extent_, [&](int row, int x) {
      float& value = enclosure_.Row(row)[x];
      value = std::log(value + kLeastDistance);
      mean += IsInside(row, x) ? value / inside_ : 0;
    });
    ForEachPixel(extent_, [&](int row, int x) { enclosure_.Row(row)[x] -= mean; });
  }

  // The probability of the object.
  Image Shares() const {
    Image share = odds_.Clone();
    for (int row = 0; row < extent_.height; ++row)
      kernels_.exponentiate(share.Row(row), extent_.width);
    ForEachPixel(extent_, [&](int row, int x) {
      const Label mark = scene_.marks.Row(row)[x];
      float& value = share.Row(row)[x];
      value =
          mark == Scene::kFree ? value / (1 + value) : static_cast<float>(mark == kObjectStroke);
    });
    return share;
  }

  // The recursive filter of the domain transform (Gastal and Oliveira 2011).
  Image Smooth(const Image& values) const {
    return Sweep(values.Clone(), ties_, 2,
                 [](float own, float previous, float tie) { return own + tie * (previous - own); });
  }

  static void ToDensity(std::vector<float>& counts) {
    const float total = std::reduce(counts.begin(), counts.end(), 1e-9F);
    for (const int stride : {1, kBins, kBins * kBins}) {
      const std::vector<float> before = counts;
      for (int start = 0; start < std::ssize(counts); start += stride * kBins) {
        const int end = start + stride * (kBins - 1);
        for (int at = start; at < end; ++at)
          counts[at] += kBinSpill * (before[at + stride] - before[at]);
        for (int at = start; at < end; ++at)
          counts[at + stride] += kBinSpill * (before[at] - before[at + stride]);
      }
    }
    for (float& count : counts) count = count / total + kLeastDensity;
  }

  Image ColorOdds(const Image& share) const {
    std::vector<float> object(size_t{kBins} * kBins * kBins);
    std::vector<float> background(object.size());
    ForEachPixel(extent_, [&](int row, int x) {
      object[bins_.Row(row)[x]] += share.Row(row)[x];
      background[bins_.Row(row)[x]] += 1 - share.Row(row)[x];
    });
    ToDensity(object);
    ToDensity(background);
    for (size_t bin = 0; bin < object.size(); ++bin)
      object[bin] = object[bin] == background[bin] ? 0 : std::log(object[bin] / background[bin]);
    Image odds(extent_, 1);
    ForEachPixel(extent_, [&](int row, int x) { odds.Row(row)[x] = object[bins_.Row(row)[x]]; });
    return odds;
  }

  void Refine(const CueWeights& weights) {
    const Image share = Shares();
    const Image color = ColorOdds(share);
    const Image region_color = Smooth(color);
    const Image region = Smooth(share);
    std::vector<float> row_best(extent_.height);
    std::vector<float> column_best(extent_.width);
    float area = 0;
    ForEachPixel(extent_, [&](int row, int x) {
      row_best[row] = std::max(row_best[row], region.Row(row)[x]);
      column_best[x] = std::max(column_best[x], region.Row(row)[x]);
      area += share.Row(row)[x];
    });
    area /= std::max(1.0F, inside_);
    ForEachPixel(extent_, [&](int row, int x) {
      const float own = region.Row(row)[x];
      const float crossing =
          own / (row_best[row] + kLeastRegion) + own / (column_best[x] + kLeastRegion);
      float& odds = odds_.Row(row)[x];
      odds = PositionOdds(weights, row, x) + weights.last_odds * odds +
             weights.color * color.Row(row)[x] + weights.region_color * region_color.Row(row)[x] +
             weights.region * own + weights.crossing * crossing + weights.area * area +
             weights.enclosure * enclosure_.Row(row)[x];
    });
  }

  // A box that misses several sides was drawn loosely, and says no more.
  void ReachMissedSide() {
    // From -1 at the opposite side to 1 at this one: left, right, top or bottom.
    const auto place = [this](int side, int row, int x) {
      return (side < 2 ? us_[x] : vs_[row]) * (side % 2 == 0 ? -1.0F : 1.0F);
    };
    constexpr float kGoal = 1 - 2 * kSideGap;
    std::array<float, 4> reach = {-1, -1, -1, -1};
    std::array<float, 4> pull{};  // That the best odds near each side need.
    pull.fill(std::numeric_limits<float>::max());
    ForEachPixel(extent_, [&](int row, int x) {
      const float odds = odds_.Row(row)[x];
      for (int side = 0; side < 4 && IsInside(row, x); ++side) {
        if (place(side, row, x) >= kGoal) pull[side] = std::min(pull[side], kSideOdds - odds);
        if (odds > 0) reach[side] = std::max(reach[side], place(side, row, x));
      }
    });
    const auto missed = std::ranges::count_if(reach, [](float own) { return own < kGoal; });
    const auto side = static_cast<int>(std::ranges::min_element(reach) - reach.begin());
    if (missed != 1 || pull[side] > kMostPull) return;
    ForEachPixel(extent_, [&](int row, int x) {
      if (place(side, row, x) > reach[side]) odds_.Row(row)[x] += pull[side];
    });
  }

  // One less twice the share of the object that its colours would give to the background.
  double Separation() const {
    const Image share = Shares();
    const Image color = ColorOdds(share);
    double confusion = 0;
    double area = 1e-9;
    ForEachPixel(extent_, [&](int row, int x) {
      confusion += 2 * share.Row(row)[x] / (1 + std::exp(color.Row(row)[x]));
      area += share.Row(row)[x];
    });
    return std::max(0.0, 1 - confusion / area);
  }

  const Scene& scene_;
  Extent extent_;
  ClassKernels kernels_ = SelectClassKernels();
  std::vector<float> us_;
  std::vector<float> vs_;
  float inside_ = 0;  // The pixels that may be the object.
  Labeling bins_;
  Image ties_;  // To the right and down: the share of a value that smoothing carries across.
  Image enclosure_;
  Image odds_;
};

}  // namespace

ObjectPrior LocateObject(const Scene& scene, Box box) { return Locator(scene, box).Run(); }

}  // namespace gibbs::labeling
