#include "engine/labeling/class_kernels.h"

#include <array>

#include "engine/core/cancellation.h"
#include "engine/mrf/topology.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/labeling/class_kernels.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::labeling::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

namespace {

constexpr float kHugeCost = 1e30F;

// exp(-cost) for a cost of at least 0, kept clear of denormal numbers, which are slow.
HWY_INLINE Floats Mass(Floats cost) { return hn::Exp(kFloats, hn::Neg(hn::Min(cost, Splat(40)))); }

// -log sum of exp(-cost(i)) for i in [0, count).
template <class Cost>
HWY_INLINE Floats SoftMinimum(int count, Cost cost) {
  Floats least = cost(0);
  if (count == 1) return least;
  for (int i = 1; i < count; ++i) least = hn::Min(least, cost(i));
  Floats total = Splat(0);
  for (int i = 0; i < count; ++i) total = total + Mass(cost(i) - least);
  return least - hn::Log(kFloats, total);
}

// Folds `add_term(i, sum)` over [0, count). Long sums run in four chains, to hide the adder's
// latency.
template <class Term>
HWY_INLINE Floats SumOfProducts(ptrdiff_t count, Term add_term) {
  Floats sum = Splat(0);
  ptrdiff_t i = 0;
  if (count >= 8) {
    std::array<Floats, 3> more = {sum, sum, sum};
    for (; i + 4 <= count; i += 4) {
      sum = add_term(i, sum);
      more = {add_term(i + 1, more[0]), add_term(i + 2, more[1]), add_term(i + 3, more[2])};
    }
    sum = (sum + more[0]) + (more[1] + more[2]);
  }
  for (; i < count; ++i) sum = add_term(i, sum);
  return sum;
}

void Mixture(std::span<const WhitenedGaussian> components, const Image& values, int row,
             float* costs) {
  ThrowIfCancelled();
  const float* bands = values.Row(row);
  const ptrdiff_t stride = values.stride();
  std::array<Floats, kMaxComponents> each{};
  std::array<Floats, kMaxBands> centred;
  for (int x = 0; x < values.width(); x += kFloatLanes) {
    for (size_t index = 0; index < components.size(); ++index) {
      const WhitenedGaussian& gaussian = components[index];
      const float* whitening = gaussian.whitening.data();
      Floats square = Splat(0);
      for (ptrdiff_t i = 0; i < values.channels(); ++i) {
        centred[i] = Load(bands + i * stride + x) - Splat(gaussian.mean[i]);
        const ptrdiff_t first = gaussian.diagonal ? i : 0;
        const Floats white = SumOfProducts(i + 1 - first, [&](ptrdiff_t j, Floats sum) HWY_ATTR {
          return hn::MulAdd(Splat(whitening[j]), centred[first + j], sum);
        });
        whitening += i + 1 - first;
        square = hn::MulAdd(white, white, square);
      }
      if (const float freedom = gaussian.degrees_of_freedom; freedom > 0) {
        square = Splat(freedom + static_cast<float>(values.channels())) *
                 hn::Log(kFloats, hn::MulAdd(hn::Min(square, Splat(kHugeCost)), Splat(1 / freedom),
                                             Splat(1)));
      }
      each[index] =
          hn::Min(hn::MulAdd(square, Splat(0.5F), Splat(gaussian.constant)), Splat(kHugeCost));
    }
    Store(SoftMinimum(static_cast<int>(components.size()),
                      [&](int index) HWY_ATTR { return each[index]; }),
          costs + x);
  }
}

HWY_INLINE Floats Standardized(const BandPolynomial& term, const float* values) {
  return (Load(values) - Splat(term.centre)) * Splat(term.scale);
}

void AddPolynomials(std::span<const BandPolynomial> terms, const Image& values, int row,
                    float* costs) {
  for (int band = 0; band < values.channels(); ++band) {
    const BandPolynomial term = terms[band];
    for (int x = 0; x < values.width(); x += kFloatLanes) {
      const Floats z = Standardized(term, values.Row(row, band) + x);
      const Floats sum =
          hn::MulAdd(z, hn::MulAdd(z, Splat(term.square), Splat(term.linear)), Load(costs + x));
      Store(hn::Clamp(sum, Splat(-kHugeCost), Splat(kHugeCost)), costs + x);
    }
  }
}

void AddRamps(std::span<const Ramp> ramps, const float* values, int width, float* costs) {
  for (int x = 0; x < width; x += kFloatLanes) {
    Floats sum = Load(costs + x);
    for (const Ramp ramp : ramps) {
      const Floats along = (Load(values + x) - Splat(ramp.start)) * Splat(ramp.steepness);
      sum = hn::MulAdd(hn::Clamp(along, Splat(0), Splat(1)), Splat(ramp.rise), sum);
    }
    Store(sum, costs + x);
  }
}

// For each class, the shares of a row's neighbours, each divided by its distance.
Buffer<float> Support(const Image& shares, Spacing spacing, int row) {
  const ptrdiff_t size = shares.channels() * shares.stride();
  Buffer<float> support(size);
  // A missing neighbour reads the support itself, which is still zero.
  std::array<const float*, 6> neighbors;
  for (size_t arc = 0; arc < neighbors.size(); ++arc) {
    const Offset way =
        arc % 2 == 0 ? mrf::kVolumeOffsets[arc / 2] : mrf::Reversed(mrf::kVolumeOffsets[arc / 2]);
    const mrf::NeighborSpan span = mrf::Neighbors(shares.extent(), row, way);
    neighbors[arc] = span.begin < span.end ? shares.Row(span.row) + way.dx : support.data();
  }
  const Floats down = Splat(static_cast<float>(1 / spacing.y));
  const Floats across = Splat(static_cast<float>(1 / spacing.z));
  for (ptrdiff_t at = 0; at < size; at += kFloatLanes) {
    const auto pair = [&](size_t axis) HWY_ATTR {
      return Load(neighbors[2 * axis] + at) + Load(neighbors[2 * axis + 1] + at);
    };
    Store(hn::MulAdd(across, pair(2), hn::MulAdd(down, pair(1), pair(0))), &support[at]);
  }
  return support;
}

MeanFieldSums UpdateShares(const Image& costs, const Image& weight, float coupling, Spacing spacing,
                           int row, Image& shares) {
  const ptrdiff_t stride = costs.stride();
  const ptrdiff_t end = costs.channels() * stride;
  float* own = shares.Row(row);
  // The row is written only after all of it is read, so the result is that of any vector width.
  const Buffer<float> support = coupling > 0 ? Support(shares, spacing, row) : Buffer<float>(end);
  Floats edges = Splat(0);
  Floats agreement = Splat(0);
  const float* cost = costs.Row(row);
  for (int x = 0; x < costs.width(); x += kFloatLanes) {
    const Floats used = Load(weight.Row(row) + x);
    if (hn::AllTrue(kFloats, used == Splat(0))) continue;
    const auto field = [&](ptrdiff_t at) HWY_ATTR {
      return hn::NegMulAdd(Splat(coupling), Load(&support[at]), Load(cost + at));
    };
    Floats least = field(x);
    for (ptrdiff_t at = x + stride; at < end; at += stride) least = hn::Min(least, field(at));
    Floats total = Splat(0);
    for (ptrdiff_t at = x; at < end; at += stride) {
      const Floats above = field(at) - least;
      const Floats mass = hn::IfThenElseZero(above < Splat(30), Mass(above));
      Store(mass, own + at);
      total = total + mass;
    }
    const Floats norm = used / total;
    for (ptrdiff_t at = x; at < end; at += stride) {
      const Floats share = Load(own + at) * norm;
      Store(share, own + at);
      edges = hn::MulAdd(used, Load(&support[at]), edges);
      agreement = hn::MulAdd(share, Load(&support[at]), agreement);
    }
  }
  return {.edges = SumOf(edges), .agreement = SumOf(agreement)};
}

MeanFieldSums MeasureShares(const Image& costs, const Image& weight, Spacing spacing, int row,
                            const Image& shares) {
  const Buffer<float> support = Support(shares, spacing, row);
  Floats data = Splat(0);
  Floats entropy = Splat(0);
  Floats edges = Splat(0);
  Floats agreement = Splat(0);
  for (int k = 0; k < costs.channels(); ++k) {
    for (int x = 0; x < costs.width(); x += kFloatLanes) {
      const Floats share = Load(shares.Row(row, k) + x);
      const Floats around = Load(&support[k * costs.stride() + x]);
      data = hn::MulAdd(share, Load(costs.Row(row, k) + x), data);
      entropy = hn::NegMulAdd(share, hn::Log(kFloats, hn::Max(share, Splat(1e-20F))), entropy);
      edges = hn::MulAdd(Load(weight.Row(row) + x), around, edges);
      agreement = hn::MulAdd(share, around, agreement);
    }
  }
  return {SumOf(data), SumOf(entropy), SumOf(edges), SumOf(agreement)};
}

void AddMoments(const Image& values, const Image& shares,
                std::span<const BandPolynomial> standardize, int row, double* sums) {
  const int width = values.width();
  const ptrdiff_t bands = values.channels();
  const ptrdiff_t stride = values.stride();
  // A row of ones, the standardised bands, and one of those times the shares.
  Buffer<float> scratch((bands + 2) * stride);
  float* const weighted = &scratch[(bands + 1) * stride];
  for (int x = 0; x < width; x += kFloatLanes) {
    Store(Splat(1), &scratch[x]);
    for (int band = 0; band < bands; ++band) {
      const Floats z = Standardized(standardize[band], values.Row(row, band) + x);
      Store(hn::Clamp(z, Splat(-1e15F), Splat(1e15F)), &scratch[(band + 1) * stride + x]);
    }
  }
  for (int channel = 0; channel < shares.channels(); ++channel) {
    ThrowIfCancelled();
    for (ptrdiff_t i = 0; i <= bands; ++i) {
      for (int x = 0; x < width; x += kFloatLanes)
        Store(Load(shares.Row(row, channel) + x) * Load(&scratch[i * stride + x]), weighted + x);
      for (ptrdiff_t j = 0; j <= i; ++j) {
        const float* other = &scratch[j * stride];
        *sums++ += SumOf(SumOfProducts(DivideRoundingUp(width, kFloatLanes),
                                       [&](ptrdiff_t at, Floats sum) HWY_ATTR {
                                         return hn::MulAdd(Load(weighted + at * kFloatLanes),
                                                           Load(other + at * kFloatLanes), sum);
                                       }));
      }
    }
  }
}

void NormalizeCosts(const Image& weight, int row, Image& costs) {
  for (int x = 0; x < costs.width(); x += kFloatLanes) {
    const auto cost = [&](int k) { return costs.Row(row, k) + x; };
    const Floats least =
        SoftMinimum(costs.channels(), [&](int k) HWY_ATTR { return Load(cost(k)); });
    for (int k = 0; k < costs.channels(); ++k)
      Store((Load(cost(k)) - least) * Load(weight.Row(row) + x), cost(k));
  }
}

// The leaves of a run of vectors, whose chains of steps overlap.
template <int kVectors>
HWY_INLINE void FindLeaves(const FlatTree& tree, const float* features, ptrdiff_t stride,
                           int* leaves) {
  std::array<Floats, kVectors> at;
  at.fill(Splat(0));
  for (const FlatTree::Split& split : tree.splits) {
    const float* values = features + split.feature * stride;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < kVectors; ++i) {
      const auto moves = hn::And(at[i] == Splat(split.first_leaf),
                                 Load(values + i * kFloatLanes) > Splat(split.threshold));
      at[i] = hn::IfThenElse(moves, Splat(split.second_leaf), at[i]);
    }
  }
  constexpr hn::RebindToSigned<FloatTag> kInts;
  for (ptrdiff_t i = 0; i < kVectors; ++i)
    hn::StoreU(hn::ConvertTo(kInts, at[i]), kInts, leaves + i * kFloatLanes);
}

void AddTreeVotes(std::span<const FlatTree> trees, const Image& features, const float* say, int row,
                  Image& votes) {
  constexpr int kRun = 4 * kFloatLanes;
  constexpr hn::CappedTag<float, FlatTree::kClassBlock> kBlock;
  const ptrdiff_t classes = trees[0].stride;
  std::vector<int> leaves(trees.size() * kRun);
  std::vector<float> sums(classes);
  for (int start = 0, count = 0; start < features.width(); start += count) {
    ThrowIfCancelled();
    const bool whole = start + kRun <= features.width();
    count = whole ? kRun : std::min(kFloatLanes, features.width() - start);
    if (std::all_of(say + start, say + start + count, [](float own) { return own == 0; })) continue;
    for (size_t tree = 0; tree < trees.size(); ++tree) {
      const float* run = features.Row(0) + start;
      whole ? FindLeaves<4>(trees[tree], run, features.stride(), &leaves[tree * kRun])
            : FindLeaves<1>(trees[tree], run, features.stride(), &leaves[tree * kRun]);
    }
    for (int i = 0; i < count; ++i) {
      for (ptrdiff_t k = 0; k < classes; k += hn::MaxLanes(kBlock)) {
        auto sum = hn::Zero(kBlock);
        for (size_t tree = 0; tree < trees.size(); ++tree)
          sum = sum + hn::LoadU(kBlock, &trees[tree].votes[leaves[tree * kRun + i] * classes + k]);
        hn::StoreU(sum, kBlock, &sums[k]);
      }
      for (int k = 0; k < votes.channels(); ++k)
        votes.Row(row, k)[start + i] += say[start + i] * sums[k];
    }
  }
}

void AddSoftmax(std::span<const float> coefficients, float share, const Image& features,
                const float* say, int row, Image& votes) {
  const ptrdiff_t classes = votes.channels();
  std::vector<float> scratch(classes * kFloatLanes);
  const auto cost = [&](int k) HWY_ATTR { return Load(&scratch[ptrdiff_t{k} * kFloatLanes]); };
  for (int x = 0; x < features.width(); x += kFloatLanes) {
    for (ptrdiff_t k = 0; k < classes; ++k) {
      const float* own = &coefficients[k * (1 + features.channels())];
      const Floats score =
          SumOfProducts(features.channels(), [&](ptrdiff_t i, Floats sum) HWY_ATTR {
            return hn::MulAdd(Splat(own[1 + i]), Load(features.Row(0) + i * features.stride() + x),
                              sum);
          });
      Store(Splat(-own[0]) - score, &scratch[k * kFloatLanes]);
    }
    const Floats least = SoftMinimum(votes.channels(), cost);
    for (int k = 0; k < classes; ++k) {
      float* to = votes.Row(row, k) + x;
      Store(hn::MulAdd(Splat(share) * Load(say + x), Mass(cost(k) - least), Load(to)), to);
    }
  }
}

void NegativeLog(float* values, int width, float least) {
  for (int x = 0; x < width; x += kFloatLanes)
    Store(ZeroFrom(width, x, hn::Neg(hn::Log(kFloats, Load(values + x) + Splat(least)))),
          values + x);
}

void Exponentiate(float* values, int width) {
  for (int x = 0; x < width; x += kFloatLanes) {
    Store(ZeroFrom(width, x, hn::Exp(kFloats, hn::Clamp(Load(values + x), Splat(-40), Splat(40)))),
          values + x);
  }
}

}  // namespace

ClassKernels ClassKernelsForTarget() {
  return {Mixture,        AddPolynomials, AddRamps,   UpdateShares, MeasureShares, AddMoments,
          NormalizeCosts, AddTreeVotes,   AddSoftmax, NegativeLog,  Exponentiate};
}

}  // namespace gibbs::labeling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::labeling {

HWY_EXPORT(ClassKernelsForTarget);

ClassKernels SelectClassKernels() { return HWY_DYNAMIC_DISPATCH(ClassKernelsForTarget)(); }

}  // namespace gibbs::labeling
#endif
