#pragma once

#include <absl/functional/function_ref.h>

#include <optional>

#include "engine/core/parallel.h"

namespace gibbs::io {

// Which samples of a picture must not influence the others, band by band, and what they held.
class Validity {
 public:
  // In rising order of precedence.
  enum State : uint8_t {
    kValid,
    kOutlier,  // A hot pixel. Solvers see its neighbours' value in its place, as a known one.
    kFill,     // Of a value that can only stand for no data, though the file does not say so.
    kTransparent,
    kMasked,  // By the file's own mask.
    kNoData,  // It holds the no-data value, which planes show as NaN.
  };

  bool empty() const { return states_.empty(); }
  State At(int row, int channel, int x) const {
    return empty() ? kValid : static_cast<State>(states_.Row(row, channel)[x]);
  }

  // Gives a state to the samples for which `test(row, channel, x)` holds, and keeps their values.
  template <class Test>
  void Mark(const Image& pixels, State state, Test test);

  // Makes valid the pixels where `wanted`, unless empty, is not 0.
  void Forget(const Labeling& wanted);
  void ForgetOutliers();

  // Gives all marked samples the median of their band's others.
  void Level(Image& pixels) const;
  // Continues their surroundings into all marked samples.
  void Fill(Image& pixels) const;
  // Gives them back what they held.
  void PutBack(Image& pixels) const;

  // 0 where a sample is invalid, and else 1, with one channel if all bands agree. It is empty if
  // all samples are valid, or none is.
  Image Known() const;
  // 0 where any band is invalid, and else 1. It is empty if none is.
  Planes<uint8_t> Mask() const { return MaskOf(kFill, kNoData); }
  // The same for what the file's own mask said.
  Planes<uint8_t> FileMask() const { return MaskOf(kMasked, kMasked); }

  // For a result of another size, each of whose pixels shows the one that `source` gives, if any.
  // Transparency is left to the result's own alpha.
  using Source = absl::FunctionRef<std::optional<Point>(int row, int x)>;
  Validity Resampled(Extent extent, Source source) const;

  // An upper bound on the memory of one that is not empty, with Known() and Mask().
  static double Bytes(Extent extent, int channels) {
    return Planes<uint8_t>::Bytes(extent, channels + 2) + Image::Bytes(extent, 2 * channels);
  }

 private:
  // Calls `visit(row, channel, x)` for each marked sample.
  template <class Visit>
  void ForEachMarked(Visit visit) const;
  // 1 where the state is below `least`. Empty if it is everywhere.
  Image Below(State least) const;
  Planes<uint8_t> MaskOf(State least, State greatest) const;

  Planes<uint8_t> states_;
  Image values_;
};

template <class Test>
void Validity::Mark(const Image& pixels, State state, Test test) {
  const int channels = pixels.channels();
  const int width = pixels.width();
  if (empty()) {
    const auto count =
        SumOverRows(pixels.extent(), channels, int64_t{0}, [&](int row, int64_t& sum) {
          for (int channel = 0; channel < channels && sum == 0; ++channel) {
            int found = 0;
            for (int x = 0; x < width; ++x) found += test(row, channel, x) ? 1 : 0;
            sum += found;
          }
        });
    if (count == 0) return;
    states_ = Planes<uint8_t>(pixels.extent(), channels);
    values_ = Image(pixels.extent(), channels);
  }
  ForEachRow(pixels.extent(), channels, [&](int row) {
    for (int channel = 0; channel < channels; ++channel) {
      uint8_t* states = states_.Row(row, channel);
      for (int x = 0; x < width; ++x) {
        if (states[x] >= state || !test(row, channel, x)) continue;
        if (states[x] == kValid) values_.Row(row, channel)[x] = pixels.Row(row, channel)[x];
        states[x] = state;
      }
    }
  });
}

}  // namespace gibbs::io
