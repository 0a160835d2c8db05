#include "engine/labeling/samples.h"

#include <cmath>

#include "engine/core/magnitude.h"
#include "engine/core/statistics.h"

namespace gibbs::labeling {

namespace {

constexpr double kOutlierWidths = 2;

}  // namespace

absl::Status CheckLearnable(absl::string_view prefix, const Image& image) {
  GIBBS_ASSIGN_OR_RETURN(const float magnitude, Prefixed(prefix, LargestMagnitude(image)));
  GIBBS_REQUIRE(magnitude <= 1e15, prefix, "a value of size ", magnitude, " is beyond 1e15");
  return absl::OkStatus();
}

BandScale MeasureBands(const Samples& samples) {
  const int bands = samples.values.channels();
  BandScale scale{std::vector<double>(bands), std::vector<double>(bands, 1)};
  ParallelFor(bands, [&](int band) {
    std::vector<float> values = SampleValues(samples.values, band, samples.weight);
    if (values.empty()) return;
    const ValueRange usual = UsualRange(values);
    const auto average = [&](auto term) {
      double sum = 0;
      for (const float value : values)
        sum += term(std::clamp<double>(value, usual.least, usual.greatest));
      return sum / static_cast<double>(values.size());
    };
    const double mean = scale.mean[band] = average([](double value) { return value; });
    const double deviation =
        std::sqrt(average([mean](double value) { return (value - mean) * (value - mean); }));
    if (deviation > std::max(1e-30, 1e-7 * std::abs(mean))) scale.deviation[band] = deviation;
  });
  return scale;
}

void ClampOutliers(Samples& samples) {
  Image& values = samples.values;
  const Samples scattered = GatherSamples(
      values, PickPixels(values.extent(), 8192,
                         [&](int row, int x) { return samples.weight.Row(row)[x] > 0; }));
  std::vector<ValueRange> ranges(values.channels());
  ParallelFor(values.channels(), [&](int band) {
    std::vector<float> sample = SampleValues(scattered.values, band, scattered.weight);
    ranges[band] = UsualRange(sample);
  });
  ForEachRow(values.extent(), values.channels(), [&](int row) {
    for (int band = 0; band < values.channels(); ++band) {
      const auto [least, greatest] = ranges[band];
      // A band that is flat but for a few pixels has no other class than those.
      if (least == greatest) continue;
      const auto low = static_cast<float>(least - kOutlierWidths * (greatest - least));
      const auto high = static_cast<float>(greatest + kOutlierWidths * (greatest - least));
      const float* used = samples.weight.Row(row);
      float* own = values.Row(row, band);
      for (int x = 0; x < values.width(); ++x)
        own[x] = used[x] * std::min(std::max(own[x], low), high);
    }
  });
}

Samples GatherSamples(const Image& image, const std::vector<PixelPosition>& pixels) {
  constexpr int kWidth = 512;
  const int count = static_cast<int>(pixels.size());
  const Extent extent{std::clamp(count, 1, kWidth), std::max(1, DivideRoundingUp(count, kWidth))};
  Samples samples{Image(extent, image.channels()), Image(extent, 1)};
  for (int i = 0; i < count; ++i) {
    samples.weight.Row(i / kWidth)[i % kWidth] = 1;
    for (int band = 0; band < image.channels(); ++band) {
      samples.values.Row(i / kWidth, band)[i % kWidth] =
          image.Row(pixels[i].row, band)[pixels[i].x];
    }
  }
  return samples;
}

Samples GatherTiles(const Samples& image, int64_t most) {
  const Extent full = image.values.extent();
  // A few large cubes would misjudge the classes' proportions, and EM can then lose a class.
  const int side = full.depth > 1 ? 7 : 31;
  const Extent tile{std::min(side, full.width), std::min(side, full.height),
                    std::min(side, full.depth)};
  const Extent grid{DivideRoundingUp(full.width, tile.width),
                    DivideRoundingUp(full.height, tile.height),
                    DivideRoundingUp(full.depth, tile.depth)};
  // Calls `use(row, x, count, y, z)` for each line of the tile at a place in the grid of tiles.
  const auto for_each_line = [&](PixelPosition place, auto use) {
    const int left = place.x * tile.width;
    const int top = place.row % grid.height * tile.height;
    const int front = place.row / grid.height * tile.depth;
    for (int z = 0; z < std::min(tile.depth, full.depth - front); ++z) {
      for (int y = 0; y < std::min(tile.height, full.height - top); ++y) {
        use((front + z) * full.height + top + y, left, std::min(tile.width, full.width - left), y,
            z);
      }
    }
  };
  const auto wanted = static_cast<int>(DivideRoundingUp(most, tile.pixels()));
  const std::vector<PixelPosition> places = PickPixels(grid, wanted, [&](int row, int x) {
    bool used = false;
    for_each_line({row, x}, [&](int from, int left, int count, int /*y*/, int /*z*/) {
      used =
          used || std::any_of(image.weight.Row(from) + left, image.weight.Row(from) + left + count,
                              [](float w) { return w > 0; });
    });
    return used;
  });

  const int count = static_cast<int>(places.size());
  const int across = std::min(count, 32);
  const Extent extent{across * (tile.width + 1),
                      DivideRoundingUp(count, across) * (tile.height + 1), tile.depth};
  Samples tiles{Image(extent, image.values.channels()), Image(extent, 1)};
  ParallelFor(count, [&](int i) {
    for_each_line(places[i], [&](int from, int left, int length, int y, int z) {
      const int row = z * extent.height + i / across * (tile.height + 1) + y;
      const int x = i % across * (tile.width + 1);
      std::copy_n(image.weight.Row(from) + left, length, tiles.weight.Row(row) + x);
      for (int band = 0; band < image.values.channels(); ++band) {
        std::copy_n(image.values.Row(from, band) + left, length, tiles.values.Row(row, band) + x);
      }
    });
  });
  return tiles;
}

void LocalMeansOfRow(const Image& values, const Image& weight, int row, float* means) {
  constexpr int kRadius = 2;
  const Extent extent = values.extent();
  const int y = row % extent.height;
  std::vector<float> columns(extent.width + 2 * kRadius);
  // Sums weight * value over the window; band -1 sums the weights themselves.
  const auto sum_window = [&](int band, float* __restrict sums) {
    std::fill(columns.begin(), columns.end(), 0);
    float* __restrict column = &columns[kRadius];
    for (int dy = -std::min(y, kRadius); dy <= std::min(extent.height - 1 - y, kRadius); ++dy) {
      const float* used = weight.Row(row + dy);
      const float* line = band < 0 ? used : values.Row(row + dy, band);
      for (int x = 0; x < extent.width; ++x) column[x] += used[x] * line[x];
    }
    for (int x = 0; x < extent.width; ++x) {
      float sum = 0;
      for (int dx = -kRadius; dx <= kRadius; ++dx) sum += column[x + dx];
      sums[x] = sum;
    }
  };
  std::vector<float> mass(extent.width);
  sum_window(-1, mass.data());
  for (int band = 0; band < values.channels(); ++band) {
    float* mean = means + band * values.stride();
    sum_window(band, mean);
    for (int x = 0; x < extent.width; ++x) mean[x] /= std::max(mass[x], 1.0F);
  }
}

Image LocalMeans(const Samples& image) {
  Image means(image.values.extent(), image.values.channels());
  ForEachRow(means.extent(), 8 * means.channels(),
             [&](int row) { LocalMeansOfRow(image.values, image.weight, row, means.Row(row)); });
  return means;
}

}  // namespace gibbs::labeling
