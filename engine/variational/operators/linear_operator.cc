#include "engine/variational/operators/linear_operator.h"

#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "engine/core/random.h"

namespace gibbs::variational {
namespace {

class IdentityOperator final : public RowOperator {
 public:
  explicit IdentityOperator(Space space) : RowOperator(space, space) {}

  void ApplyThen(const Image& from, Blend blend, Image& to, RowRange rows, RowWork next) override {
    ForEachRowIn(rows, to.extent(), to.channels(), [&](int row) {
      BlendInto(from, blend, to, row);
      next(row);
    });
  }
  void ApplyAdjointThen(const Image& from, Blend blend, Image& to, RowRange rows,
                        RowWork next) override {
    ApplyThen(from, blend, to, rows, next);
  }
  std::optional<int> RowReach() const override { return 0; }
  double NormSquared() override { return 1; }
  bool IsNearlyTight() const override { return true; }
  bool IsIdentity() const override { return true; }
};

class AdjointOperator final : public LinearOperator {
 public:
  explicit AdjointOperator(Operator forward)
      : LinearOperator(forward->range(), forward->domain()), forward_(std::move(forward)) {}

  void Apply(const Image& from, Blend blend, Image& to) override {
    forward_->ApplyAdjoint(from, blend, to);
  }
  void ApplyAdjoint(const Image& from, Blend blend, Image& to) override {
    forward_->Apply(from, blend, to);
  }
  double NormSquared() override { return forward_->NormSquared(); }

 private:
  Operator forward_;
};

class Product final : public RowOperator {
 public:
  Product(Operator outer, Operator inner, std::optional<double> tight_norm)
      : RowOperator(inner->domain(), outer->range()),
        between_(inner->range().Zeros()),
        outer_(std::move(outer)),
        inner_(std::move(inner)),
        tight_norm_(tight_norm) {}

  void ApplyThen(const Image& from, Blend blend, Image& to, RowRange all, RowWork next) override {
    inner_->Apply(from, {}, between_);
    outer_->ApplyThen(between_, blend, to, all, next);
  }
  void ApplyAdjointThen(const Image& from, Blend blend, Image& to, RowRange all,
                        RowWork next) override {
    outer_->ApplyAdjoint(from, {}, between_);
    inner_->ApplyAdjointThen(between_, blend, to, all, next);
  }
  double NormSquared() override {
    return tight_norm_ ? *tight_norm_ : outer_->NormSquared() * inner_->NormSquared();
  }
  bool IsNearlyTight() const override { return tight_norm_.has_value(); }

 private:
  Image between_;
  Operator outer_;
  Operator inner_;
  std::optional<double> tight_norm_;
};

}  // namespace

Operator Identity(Space space) { return std::make_shared<IdentityOperator>(space); }

Operator Adjoint(Operator forward) { return std::make_shared<AdjointOperator>(std::move(forward)); }

Operator Compose(Operator outer, Operator inner, std::optional<double> tight_norm) {
  if (outer->IsIdentity()) return inner;
  if (inner->IsIdentity()) return outer;
  return std::make_shared<Product>(std::move(outer), std::move(inner), tight_norm);
}

Image RandomImage(Space space, uint64_t seed) {
  Image image = space.Zeros();
  const RandomStream random(seed);
  uint64_t counter = 0;
  for (int row = 0; row < image.rows(); ++row) {
    for (int channel = 0; channel < image.channels(); ++channel) {
      std::generate_n(image.Row(row, channel), image.width(),
                      [&] { return random.Uniform(counter++) - 0.4; });
    }
  }
  return image;
}

double MeasureNormSquared(LinearOperator& map, int iterations) {
  Image vector = RandomImage(map.domain(), 0);
  Image image = map.range().Zeros();
  double length = std::sqrt(Dot(vector, vector));
  for (int step = 0; step < iterations && length > 0; ++step) {
    map.Apply(vector, {1 / length}, image);
    map.ApplyAdjoint(image, {}, vector);
    length = std::sqrt(Dot(vector, vector));
  }
  return length;
}

}  // namespace gibbs::variational
