#pragma once

#include <vector>

#include "engine/restoration/blocks/block_noise.h"

namespace gibbs::restoration {

// Noise is measured in a sample of cells, so the time does not grow with the image. A cell is a
// block of 8 x 8 pixels.

// The frequencies whose horizontal and vertical index add up to a number in this range.
struct Subband {
  int first;
  int last;

  bool Has(int at) const {
    const int sum = at / kSpectrumSide + at % kSpectrumSide;
    return sum >= first && sum <= last;
  }
  int Count() const;
  float MeanOf(const Spectrum& spectrum) const;
};

// The values of the cells, with a column for each cell and a row for each of its pixels.
struct CellValues {
  // With fewer independent cells, only white noise of one deviation can be told from the scene.
  static constexpr int kEnough = 100;

  Image values;
  Image known;          // One row: each cell's mean weight. It has the weights' channels, or none.
  bool enough = false;  // The image has room for kEnough cells without overlap.

  // Of the means over `reduction` pixels a side, divided by `unit`. Empty if no block fits.
  static CellValues Of(const Image& image, const Image& weights, double unit, int reduction = 1);
};

// What one channel's cells hold.
class Cells {
 public:
  Cells(const Image& values, int channel);

  int size() const { return power_.width(); }

  // The square of one DCT coefficient, by cell.
  const float* Power(int frequency) const { return power_.Row(frequency); }
  // By cell, the mean of Power() over `spectrum` in a subband; or only in its frequencies whose
  // indices have an even (0) or an odd (1) sum.
  std::vector<float> Whitened(Subband subband, const Spectrum& spectrum = kWhite,
                              int parity = -1) const;

  float mean(int cell) const { return power_.Row(kMean)[cell]; }
  // The root mean square of the coarse coefficients .
  float detail(int cell) const { return power_.Row(kDetail)[cell]; }
  // A quarter of it has one extreme value, as in a saturated or drawn area.
  bool blank(int cell) const {
    return power_.Row(kTies)[cell] >= static_cast<float>(kWhite.size()) / 4;
  }

  // The rows that follow the frequencies'.
  enum Row { kMean = kWhite.size(), kDetail, kTies, kRows };

 private:
  Image power_;
};

// The `count` of the cells `among` whose `keys` are least.
std::vector<int> Least(std::vector<int> among, const std::vector<float>& keys, size_t count);

// A quantile of the values of the cells `among`.
float QuantileAmong(const std::vector<int>& among, const std::vector<float>& values, double share);

}  // namespace gibbs::restoration
