#include "engine/restoration/jpeg/chroma.h"

#include <cmath>

#include "engine/core/arithmetic.h"
#include "engine/core/parallel.h"

namespace gibbs::restoration {
namespace {

// In squared grey levels. Only strong edges of the guide are trusted, since photographs' own chroma
// is often smoother than their luma.
constexpr float kFlatVariance = 1000;

// The slope of `values` against `guide` over the 3 x 3 samples around each.
Image FitSlopes(const Image& values, const Image& guide) {
  const int width = values.width();
  Image slopes(values.extent(), 1);
  ForEachRow(values.extent(), 16, [&](int row) {
    float* __restrict slope = slopes.Row(row);
    for (int x = 1; x + 1 < width && row > 0 && row + 1 < values.rows(); ++x) {
      float guide_sum = 0;
      float value_sum = 0;
      float squares = 0;
      float products = 0;
      for (int dy = -1; dy <= 1; ++dy) {
        for (int dx = -1; dx <= 1; ++dx) {
          const float level = guide.Row(row + dy)[x + dx];
          const float value = values.Row(row + dy)[x + dx];
          guide_sum += level;
          value_sum += value;
          squares += level * level;
          products += level * value;
        }
      }
      slope[x] = (9 * products - guide_sum * value_sum) /
                 (std::abs(9 * squares - guide_sum * guide_sum) + 81 * kFlatVariance);
    }
  });
  return slopes;
}

}  // namespace

Image EnlargeChroma(const Image& small, Subsampling subsampling, const Image& guide,
                    Extent extent) {
  Image full(extent, 1);
  if (!guide.empty()) {
    const Image small_guide = Subsample(guide, 0, subsampling, small.extent());
    const Image slopes = FitSlopes(small, small_guide);
    ForEachRow(extent, 4, [&](int row) {
      std::vector<float> slope;
      std::vector<float> coarse;
      EnlargeRow(slopes, subsampling, row, slope);
      EnlargeRow(small_guide, subsampling, row, coarse);
      for (int x = 0; x < extent.width; ++x)
        full.Row(row)[x] = slope[x] * (guide.Row(row)[x] - coarse[x]);
    });
  }
  AddEnlarged(small, subsampling, full);
  // Interpolation blurs, so what the means then lack is added back.

  Image lack = small.Clone();
  BlendInto(Subsample(full, 0, subsampling, small.extent()), kSubtract, lack);
  AddEnlarged(lack, subsampling, full);
  return full;
}

}  // namespace gibbs::restoration
