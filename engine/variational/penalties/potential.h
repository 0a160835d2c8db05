#pragma once

namespace gibbs::variational {

// The cost phi(t) of a length t >= 0.
struct Potential {
  enum class Kind {
    kQuadratic,           // t^2 / 2
    kAbsolute,            // t
    kHuber,               // t^2 / 2 up to 1, then t - 1/2
    kSmoothAbsolute,      // t - log(1 + t)
    kCharbonnier,         // 2 sqrt(1 + t^2) - 2
    kTruncatedQuadratic,  // min(t^2, 1)
    kGemanMcClure,        // t^2 / (1 + t^2)
    kHebertLeahy,         // log(1 + t^2)
    kGemanReynolds,       // t / (1 + t)
    kPower,               // t^power
    kCount,               // 0 up to kNegligible, then 1
  };

  // Solvers round the corner that the last three have at zero to this length.
  static constexpr float kNegligible = 0.01F;

  bool convex() const { return kind <= Kind::kCharbonnier; }
  bool has_sharp_corner() const { return kind >= Kind::kGemanReynolds; }

  Kind kind = Kind::kAbsolute;
  float power = 0.5F;

  // These ease what solvers minimise, and leave the cost itself as it is. Graduated non-convexity
  // widens the convex part near zero; mean-field annealing softens a truncated quadratic.
  float widening = 1;
  float temperature = 0;
};

}  // namespace gibbs::variational
