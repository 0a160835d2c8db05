// Restores an image through an operator of one's own: a faulty line sensor, on which each row
// leaks into the next. It prints the error before and after, and fails unless that has halved.
#include <cmath>
#include <iostream>
#include <random>

#include "engine/problems/inverse.h"

namespace {

// (H u)(x, y) = u(x, y) + leak u(x, y - 1).
class Leak final : public gibbs::variational::LinearOperator {
 public:
  Leak(gibbs::Space space, double leak) : LinearOperator(space, space), leak_(leak) {}

  // Both compute to = blend.keep * to + blend.factor * (the product with `from`).
  void Apply(const gibbs::Image& from, gibbs::Blend blend, gibbs::Image& to) override {
    Mix(from, -1, blend, to);
  }
  void ApplyAdjoint(const gibbs::Image& from, gibbs::Blend blend, gibbs::Image& to) override {
    Mix(from, 1, blend, to);
  }
  double NormSquared() override { return (1 + leak_) * (1 + leak_); }

 private:
  void Mix(const gibbs::Image& from, int step, gibbs::Blend blend, gibbs::Image& to) const {
    const int rows = domain().extent.rows();
    for (int y = 0; y < rows; ++y) {
      gibbs::BlendRow(from.Row(y), blend, to.width(), to.Row(y));
      if (y + step >= 0 && y + step < rows)
        gibbs::BlendRow(from.Row(y + step), {blend.factor * leak_, 1}, to.width(), to.Row(y));
    }
  }

  double leak_;
};

double Error(const gibbs::Image& image, const gibbs::Image& truth) {
  gibbs::Image difference = image.Clone();
  gibbs::BlendInto(truth, gibbs::kSubtract, difference);
  return std::sqrt(gibbs::Dot(difference, difference) /
                   static_cast<double>(truth.extent().pixels()));
}

}  // namespace

int main() {
  constexpr int kSide = 96;
  constexpr double kLeak = 0.8;
  gibbs::Image truth({kSide, kSide}, 1);
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) truth.Row(y)[x] = (x / 16 + y / 12) % 2 == 0 ? 40 : 160;
  }
  Leak leak(gibbs::Space::Of(truth), kLeak);
  gibbs::Image observed = leak(truth);
  std::mt19937 random(1);
  std::normal_distribution<float> noise(0, 4);
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) observed.Row(y)[x] += noise(random);
  }

  gibbs::RunControl control;
  const auto result = gibbs::SolveInverse(leak, observed, {.prior = gibbs::Prior::kTv}, control);
  if (!result.ok()) {
    std::cerr << result.status() << "\n";
    return 1;
  }
  gibbs::Scale(observed, 1 / (1 + kLeak));
  const double before = Error(observed, truth);
  const double after = Error(result->image, truth);
  std::cout << "error " << before << " before, " << after << " after\n";
  return after < before / 2 ? 0 : 1;
}
