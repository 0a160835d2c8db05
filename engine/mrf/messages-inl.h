// How one message is computed, for a vector of edges at once. Grids and edge lists both use these.
// A table holds one vector a label. Lanes never mix, so any count of labels fills the vectors.
#if defined(GIBBS_MRF_MESSAGES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GIBBS_MRF_MESSAGES_INL_H
#undef GIBBS_MRF_MESSAGES_INL_H
#else
#define GIBBS_MRF_MESSAGES_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include <array>
#include <cmath>
#include <vector>

#include "engine/core/simd-inl.h"
#include "engine/mrf/scaled_matrix.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::mrf::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

// Vectors of T, and tables of them.
template <class T>
struct Lanes {
  using Tag = hn::ScalableTag<T>;
  using Vector = hn::Vec<Tag>;
  static constexpr ptrdiff_t kCount = hn::MaxLanes(Tag());

  static HWY_INLINE Vector All(T value) { return hn::Set(Tag(), value); }
  static HWY_INLINE Vector Get(const T* table, ptrdiff_t index) {
    return hn::LoadU(Tag(), table + index * kCount);
  }
  static HWY_INLINE void Put(Vector values, T* table, ptrdiff_t index) {
    hn::StoreU(values, Tag(), table + index * kCount);
  }
};

// The cost of an edge whose pair of labels is not among the matrix's cheap entries.
template <class T, class Vector>
HWY_INLINE Vector EdgeCap(const ScaledMatrix<T>& matrix, Vector weight) {
  using L = Lanes<T>;
  if (matrix.has_forbidden)
    return hn::IfThenElseZero(weight > L::All(0), L::All(matrix.edge_limit));
  return hn::Min(hn::Mul(weight, L::All(matrix.cap)), L::All(matrix.edge_limit));
}

// out(b) = min over a of in(a) - least + weight V(a, b), where `least` is the minimum of `in`.
template <class T>
class MinSumRule {
  using L = Lanes<T>;
  using Vector = typename L::Vector;

 public:
  using Value = T;

  explicit MinSumRule(const ScaledMatrix<T>& matrix) : matrix_(matrix) {}

  // `transposed`: the sender is the edge's second end.
  HWY_INLINE void Send(Vector weight, const T* HWY_RESTRICT in, Vector least, bool transposed,
                       T* HWY_RESTRICT out) {
    const Vector cap = EdgeCap(matrix_, weight);
    switch (matrix_.kernel) {
      case MessageKernel::kPotts:
        for (int b = 0, labels = matrix_.labels; b < labels; ++b) {
          L::Put(hn::Min(L::Get(in, b) - least, cap), out, b);
        }
        break;
      case MessageKernel::kTwoScans:
        TwoScans(hn::Mul(weight, L::All(matrix_.slope)), in, least, cap, out);
        break;
      case MessageKernel::kLowerEnvelope:
        LowerEnvelope(hn::Mul(weight, L::All(matrix_.slope)), in, least, cap, out);
        break;
      case MessageKernel::kBand:
        Band(weight, in, least, cap, out);
        break;
      case MessageKernel::kCheapEntries:
        CheapEntries(matrix_.cheap[transposed ? 1 : 0], weight, in, least, cap, out);
        break;
    }
  }

 private:
  // The distance transform of a cone (Felzenszwalb and Huttenlocher 2006).
  HWY_INLINE void TwoScans(Vector slope, const T* HWY_RESTRICT in, Vector least, Vector cap,
                           T* HWY_RESTRICT out) const {
    const int labels = matrix_.labels;
    Vector reach = cap;
    for (int b = 0; b < labels; ++b) {
      reach = hn::Min(hn::Min(L::Get(in, b) - least, cap), reach + slope);
      L::Put(reach, out, b);
    }
    for (int b = labels - 2; b >= 0; --b) {
      reach = hn::Min(L::Get(out, b), reach + slope);
      L::Put(reach, out, b);
    }
  }

  // A truncated parabola reaches only a few labels either way.
  HWY_INLINE void Band(Vector weight, const T* HWY_RESTRICT in, Vector least, Vector cap,
                       T* HWY_RESTRICT out) const {
    const int last = matrix_.labels - 1;
    const int radius = matrix_.radius;
    const Vector slope = hn::Mul(weight, L::All(matrix_.slope));
    for (int b = 0; b <= last; ++b) {
      Vector best = L::Get(in, b);
      Vector cost = slope;
      Vector rise = slope;
      for (int distance = 1; distance <= radius; ++distance) {
        // A clamped index repeats a nearer label at a higher cost, which changes no minimum.
        const Vector nearest = hn::Min(L::Get(in, std::max(b - distance, 0)),
                                       L::Get(in, std::min(b + distance, last)));
        best = hn::Min(best, nearest + cost);
        rise = rise + slope + slope;
        cost = cost + rise;
      }
      L::Put(hn::Min(best - least, cap), out, b);
    }
  }

  HWY_INLINE void CheapEntries(const SparseColumns<T>& columns, Vector weight,
                               const T* HWY_RESTRICT in, Vector least, Vector cap,
                               T* HWY_RESTRICT out) const {
    for (int b = 0; b < matrix_.labels; ++b) {
      Vector best = least + cap;
      for (const auto& entry : columns[b]) {
        best = hn::Min(best, L::Get(in, entry.label) + hn::Mul(weight, L::All(entry.cost)));
      }
      L::Put(best - least, out, b);
    }
  }

  // The lower envelope of parabolas. Its branches differ between lanes, so it takes them in turn.
  HWY_NOINLINE void LowerEnvelope(Vector slope, const T* in, Vector least, Vector cap, T* out) {
    std::array<T, 3 * L::kCount> settings;
    L::Put(slope, settings.data(), 0);
    L::Put(least, settings.data(), 1);
    L::Put(cap, settings.data(), 2);
    for (ptrdiff_t lane = 0; lane < L::kCount; ++lane) {
      const double curvature = settings[lane];
      const double ceiling = settings[2 * L::kCount + lane];
      const auto height = [&](int a) {
        return static_cast<double>(in[a * L::kCount + lane]) - settings[L::kCount + lane];
      };
      envelope_.clear();
      for (int a = 0; a < matrix_.labels && curvature > 0; ++a) {
        if (height(a) >= ceiling) continue;
        double from = -kForbidden;
        for (; !envelope_.empty(); envelope_.pop_back()) {
          const int vertex = envelope_.back().vertex;
          from = (a + vertex + (height(a) - height(vertex)) / (curvature * (a - vertex))) / 2;
          if (from > envelope_.back().from) break;
        }
        envelope_.push_back({a, from});
      }
      size_t piece = 0;
      for (int b = 0; b < matrix_.labels; ++b) {
        while (piece + 1 < envelope_.size() && envelope_[piece + 1].from < b) ++piece;
        double best = 0;
        if (!envelope_.empty()) {
          const int vertex = envelope_[piece].vertex;
          best = std::min(ceiling, height(vertex) + curvature * (b - vertex) * (b - vertex));
        }
        out[b * L::kCount + lane] = static_cast<T>(best);
      }
    }
  }

  struct Parabola {
    int vertex;
    double from;  // It is the lowest from here to where the next one starts.
  };

  const ScaledMatrix<T>& matrix_;
  std::vector<Parabola> envelope_;
};

// out(b) = -log sum over a of exp(least - in(a) - weight V(a, b)), shifted to a minimum of zero.
class SumProductRule {
  using L = Lanes<float>;

 public:
  using Value = float;

  explicit SumProductRule(const ScaledMatrix<float>& matrix)
      : matrix_(matrix),
        mass_(matrix.labels * L::kCount),
        affinity_(matrix.levels.size() * L::kCount) {}

  HWY_INLINE void Send(Floats weight, const float* in, Floats least, bool transposed, float* out) {
    const Floats cap = EdgeCap(matrix_, weight);
    const Floats base = hn::Exp(kFloats, hn::Neg(cap));
    const auto affinity_of = [&](float cost) HWY_ATTR {
      return hn::Exp(kFloats, hn::Neg(hn::Min(weight * Splat(cost), cap))) - base;
    };
    for (int level = 0; level < std::ssize(matrix_.levels); ++level)
      L::Put(affinity_of(matrix_.levels[level]), affinity_.data(), level);
    Floats total = Splat(0);
    for (int a = 0; a < matrix_.labels; ++a) {
      // The floor keeps products clear of denormal numbers, which are slow.
      const Floats mass = hn::Exp(kFloats, hn::Max(least - L::Get(in, a), Splat(-70)));
      L::Put(mass, mass_.data(), a);
      total = total + mass;
    }
    Floats greatest = base;
    for (int b = 0; b < matrix_.labels; ++b) {
      Floats sum = base * total;
      for (const auto& entry : matrix_.cheap[transposed ? 1 : 0][b]) {
        const Floats affinity = matrix_.levels.empty() ? affinity_of(entry.cost)
                                                       : L::Get(affinity_.data(), entry.level);
        sum = hn::MulAdd(L::Get(mass_.data(), entry.label), affinity, sum);
      }
      greatest = hn::Max(greatest, sum);
      L::Put(sum, out, b);
    }
    for (int b = 0; b < matrix_.labels; ++b) {
      L::Put(hn::Log(kFloats, greatest / L::Get(out, b)), out, b);
    }
  }

 private:
  const ScaledMatrix<float>& matrix_;
  Buffer<float> mass_;
  Buffer<float> affinity_;  // exp(-cost) - exp(-cap) for each distinct cheap entry.
};

// Calls `use(a, probability)` with exp(-belief(a)) / sum of exp(-belief) for every label a, and
// returns that of each lane's own label.
template <class Use>
HWY_INLINE Floats LabelProbabilities(const float* beliefs, int labels, Floats own_label, Use use) {
  using L = Lanes<float>;
  Floats least = L::Get(beliefs, 0);
  for (int a = 1; a < labels; ++a) least = hn::Min(least, L::Get(beliefs, a));
  const auto mass = [&](int a) HWY_ATTR { return hn::Exp(kFloats, least - L::Get(beliefs, a)); };
  Floats total = Splat(0);
  for (int a = 0; a < labels; ++a) total = total + mass(a);
  Floats own = Splat(0);
  for (int a = 0; a < labels; ++a) {
    const Floats probability = mass(a) / total;
    own = hn::IfThenElse(own_label == Splat(static_cast<float>(a)), probability, own);
    use(a, probability);
  }
  return own;
}

}  // namespace gibbs::mrf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
