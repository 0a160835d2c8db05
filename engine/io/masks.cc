#include "engine/io/masks.h"

#include <cmath>
#include <span>
#include <valarray>

#include "engine/core/arithmetic.h"
#include "engine/core/block_means.h"
#include "engine/core/magnitude.h"

namespace gibbs::io {
namespace {

// An array's type does not tell it: colours from 0 to 255 come as int64 and as floats too.
float WhiteOf(const Image& marks) {
  const float greatest = RangeOf(marks).greatest;
  return greatest <= 1 ? 1 : greatest <= 255 ? 255 : 65535;
}

void ZeroInvalid(Picture& marks) {
  if (marks.validity.empty()) return;
  Image& pixels = marks.pixels;
  ForEachRow(pixels.extent(), pixels.channels(), [&](int row) {
    for (int channel = 0; channel < pixels.channels(); ++channel) {
      for (int x = 0; x < pixels.width(); ++x) {
        if (marks.validity.At(row, channel, x) != Validity::kValid) pixels.Row(row, channel)[x] = 0;
      }
    }
  });
}

}  // namespace

absl::StatusOr<Painting> ToPainting(Picture marks, int greatest) {
  ZeroInvalid(marks);
  const Image& pixels = marks.pixels;
  if (IsColoured(pixels)) return ReadPaint(pixels, marks.alpha, WhiteOf(pixels));
  Labeling labels(pixels.extent(), 1);
  for (int row = 0; row < labels.rows(); ++row) {
    ThrowIfCancelled();
    for (int x = 0; x < labels.width(); ++x) {
      const double value = pixels.Row(row)[x];
      GIBBS_REQUIRE(value >= 0 && value <= greatest && value == static_cast<int>(value),
                    PixelName(pixels.extent(), row, x), " is ", value,
                    ", not a whole number from 0 to ", greatest);
      for (int channel = 1; channel < pixels.channels(); ++channel) {
        GIBBS_REQUIRE(pixels.Row(row, channel)[x] == value, "its ", pixels.channels(),
                      " channels differ at ", PixelName(pixels.extent(), row, x));
      }
      labels.Row(row)[x] = static_cast<Label>(value);
    }
  }
  return Painting{std::move(labels)};
}

Labeling ToMask(Picture marks, bool lossy) {
  ZeroInvalid(marks);
  const Image& pixels = marks.pixels;
  constexpr float kLossyNoise =
      96;  // Of 255: what compression does to black and white at a stroke's edge.
  const float noise = lossy ? kLossyNoise : 0;
  const float white = WhiteOf(pixels) - noise;
  enum Tone : Label { kClear, kBlack, kWhite, kOther, kTones };
  Labeling mask(pixels.extent(), 1);
  const std::valarray<int64_t> counts =
      SumOverRows(pixels.extent(), pixels.channels(), std::valarray<int64_t>(kTones),
                  [&](int row, std::valarray<int64_t>& sums) {
                    for (int x = 0; x < mask.width(); ++x) {
                      float least = white;
                      float greatest = 0;
                      for (int channel = 0; channel < pixels.channels(); ++channel) {
                        least = std::min(least, pixels.Row(row, channel)[x]);
                        greatest = std::max(greatest, std::abs(pixels.Row(row, channel)[x]));
                      }
                      const bool clear = !marks.alpha.empty() && marks.alpha.Row(row)[x] == 0;
                      ++sums[mask.Row(row)[x] = clear               ? kClear
                                                : greatest <= noise ? kBlack
                                                : least == white    ? kWhite
                                                                    : kOther];
                    }
                  });
  const Canvas canvas = ChooseCanvas(counts[kClear], counts[kWhite], pixels.extent().pixels());
  // Without colours, white on black is the usual mask, however much of it there is.
  const bool on_white =
      (canvas == Canvas::kWhite || counts[kClear] + counts[kBlack] == 0) && IsColoured(pixels);
  const bool black_paint = on_white || (canvas == Canvas::kTransparent && counts[kWhite] == 0);
  const std::array<Label, kTones> painted = {0, black_paint, !on_white, 1};
  ForEachRow(mask.extent(), 1, [&](int row) {
    for (Label& tone : std::span(mask.Row(row), mask.width())) tone = painted[tone];
  });
  return mask;
}

bool HasOnlyStrokesOfZeros(const Labeling& mask) {
  constexpr double kFew = 0.2;
  // Scattered zeros would put this many in each block, and so miss only 2% of the blocks.
  constexpr double kZerosPerBlock = 4;
  const auto shares = [&](int side) {
    return BlockMeans(mask, {}, mask.extent(), {side, side, mask.extent().depth},
                      [](Label value) { return value == 0 ? 1.0F : 0.0F; });
  };
  const double share = Mean(shares(1));
  if (share == 0 || share >= kFew) return false;
  Image blocks = shares(static_cast<int>(std::ceil(std::sqrt(kZerosPerBlock / share))));
  Transform(blocks, [](float zeros) { return zeros > 0 ? 1.0F : 0.0F; });
  return Mean(blocks) < 0.5;
}

}  // namespace gibbs::io
