#include "engine/core/arithmetic.h"

#include <algorithm>
#include <numeric>

#include "engine/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/core/arithmetic.cc"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::HWY_NAMESPACE {

void BlendVectors(const float* from, float factor, float keep, int width, float* to) {
  for (int x = 0; x < width; x += kFloatLanes) {
    Store(ZeroFrom(width, x, hn::MulAdd(Splat(factor), Load(from + x), Splat(keep) * Load(to + x))),
          to + x);
  }
}

float DotRow(const float* a, const float* b, int width) {
  Floats sum = Splat(0);
  for (int x = 0; x < width; x += kFloatLanes)
    sum = sum + ZeroFrom(width, x, Load(a + x) * Load(b + x));
  return SumOf(sum);
}

}  // namespace gibbs::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs {

HWY_EXPORT(BlendVectors);
HWY_EXPORT(DotRow);

void BlendRow(const float* from, Blend blend, int width, float* to) {
  HWY_DYNAMIC_DISPATCH(BlendVectors)
  (from, static_cast<float>(blend.factor), static_cast<float>(blend.keep), width, to);
}

void BlendChannel(const Image& from, int from_channel, Blend blend, Image& to, int to_channel) {
  ForEachRow(to.extent(), 1, [&](int row) {
    BlendRow(from.Row(row, from_channel), blend, to.width(), to.Row(row, to_channel));
  });
}

void BlendInto(const Image& from, Blend blend, Image& to, int row) {
  for (int channel = 0; channel < std::min(from.channels(), to.channels()); ++channel)
    BlendRow(from.Row(row, channel), blend, to.width(), to.Row(row, channel));
}

void BlendInto(const Image& from, Blend blend, Image& to, RowRange rows) {
  ForEachRowIn(rows, to.extent(), std::min(from.channels(), to.channels()),
               [&](int row) { BlendInto(from, blend, to, row); });
}

double Dot(const Image& a, const Image& b, int row) {
  double sum = 0;
  for (int channel = 0; channel < std::min(a.channels(), b.channels()); ++channel)
    sum += HWY_DYNAMIC_DISPATCH(DotRow)(a.Row(row, channel), b.Row(row, channel), a.width());
  return sum;
}

double Dot(const Image& a, const Image& b) {
  return SumOverRows(a.extent(), std::min(a.channels(), b.channels()), 0.0,
                     [&](int row, double& sum) { sum += Dot(a, b, row); });
}

double Mean(const Image& image) {
  const double total =
      SumOverRows(image.extent(), image.channels(), 0.0, [&](int row, double& sum) {
        for (int channel = 0; channel < image.channels(); ++channel)
          sum += std::reduce(image.Row(row, channel), image.Row(row, channel) + image.width(), 0.0);
      });
  return total / static_cast<double>(image.extent().pixels() * image.channels());
}

Image Brightness(const Image& image) {
  Image mean(image.extent(), 1);
  ForEachRow(image.extent(), image.channels(), [&](int row) {
    for (int channel = 0; channel < image.channels(); ++channel)
      BlendRow(image.Row(row, channel), {1.0 / image.channels(), 1}, image.width(), mean.Row(row));
  });
  return mean;
}

}  // namespace gibbs
#endif
