// Looks up the label matrix for runs of label pairs. The plain loops here are vectorised by the
// compiler, once for each instruction set.
#if defined(GIBBS_MRF_PAIR_COSTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GIBBS_MRF_PAIR_COSTS_INL_H
#undef GIBBS_MRF_PAIR_COSTS_INL_H
#else
#define GIBBS_MRF_PAIR_COSTS_INL_H
#endif

#include "engine/core/simd-inl.h"
#include "engine/mrf/model.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::mrf::HWY_NAMESPACE {

GIBBS_USE_SIMD_VOCABULARY;

// Nodes or edges handled together: few enough for all their scratch to stay in the nearest cache.
inline constexpr int kRunLength = 256;

template <class T>
using Run = std::array<T, kRunLength>;

// By value, unlike std::min, whose references can keep a loop from being vectorised.
template <class T>
HWY_INLINE T Least(T a, T b) {
  return a < b ? a : b;
}

template <class T>
HWY_INLINE T Greatest(T a, T b) {
  return a > b ? a : b;
}

// Both values are loaded before the choice, so it needs no branch.
template <class T>
HWY_INLINE T Either(bool first, T a, T b) {
  return first ? a : b;
}

// Calls `use(entry)`, where entry(a, b) is V(a, b) less its minimum and `forbidden` stands for
// infinity. The usual shapes are computed, which is faster than a lookup.
template <class Real, class Use>
HWY_INLINE void WithMatrixEntries(const LabelMatrix& matrix, Real forbidden, Use use) {
  const auto slope = static_cast<Real>(Least<double>(matrix.slope(), forbidden));
  const auto cap = static_cast<Real>(Least<double>(matrix.cap(), forbidden));
  if (matrix.fits_exactly()) {
    const bool square = matrix.shape() == LabelMatrix::Shape::kTruncatedQuadratic;
    use([=](int a, int b) HWY_ATTR {
      const auto distance = static_cast<Real>(std::abs(a - b));
      return Least(slope * distance * (square ? distance : 1), cap);
    });
  } else {
    use([=, values = matrix.values().data(), labels = matrix.labels(), least = matrix.minimum()](
            int a, int b) HWY_ATTR {
      return static_cast<Real>(Least<double>(values[a * labels + b] - least, forbidden));
    });
  }
}

}  // namespace gibbs::mrf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
