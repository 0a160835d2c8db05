#pragma once

#include <memory>
#include <optional>

#include "engine/core/arithmetic.h"
#include "engine/core/planes.h"

namespace gibbs::variational {

// The size of what an operator takes or gives.
struct Space {
  Extent extent;
  int channels = 1;

  static Space Of(const Image& image) { return {image.extent(), image.channels()}; }
  Image Zeros() const { return {extent, channels}; }
  double Bytes() const { return Image::Bytes(extent, channels); }
};

// Work on one row of a result, which is done while that is still in the cache. Large images are
// bound by passes over memory.
using RowWork = absl::FunctionRef<void(int row)>;

// A matrix K that is never stored. Results are blended into images that have their size already.
// An image in the domain may have further channels, which the operator leaves alone.
class LinearOperator {
 public:
  LinearOperator(Space domain, Space range) : domain_(domain), range_(range) {}
  virtual ~LinearOperator() = default;

  Space domain() const { return domain_; }
  Space range() const { return range_; }

  virtual void Apply(const Image& from, Blend blend, Image& to) = 0;
  virtual void ApplyAdjoint(const Image& from, Blend blend, Image& to) = 0;

  // The same, and then `next` for each row of `to`. It must not change `from`. Only an
  // operator with a RowReach() takes fewer `rows` than all.
  virtual void ApplyThen(const Image& from, Blend blend, Image& to, RowRange rows, RowWork next) {
    Apply(from, blend, to);
    ForEachRowIn(rows, to.extent(), to.channels(), next);
  }
  virtual void ApplyAdjointThen(const Image& from, Blend blend, Image& to, RowRange rows,
                                RowWork next) {
    ApplyAdjoint(from, blend, to);
    ForEachRowIn(rows, to.extent(), to.channels(), next);
  }

  // How far apart a row and those that it is made from may be, if both spaces have the same rows.
  virtual std::optional<int> RowReach() const { return std::nullopt; }

  // An upper bound on the greatest eigenvalue of K'K.
  virtual double NormSquared() = 0;

  // K'K is so near a multiple of the identity that solvers may use NormSquared() in its place.
  virtual bool IsNearlyTight() const { return false; }
  virtual bool IsIdentity() const { return false; }

  Image operator()(const Image& from) {
    Image result = range_.Zeros();
    Apply(from, {}, result);
    return result;
  }

  Image Adjoint(const Image& from) {
    Image result = domain_.Zeros();
    ApplyAdjoint(from, {}, result);
    return result;
  }

 private:
  Space domain_;
  Space range_;
};

// One that makes its result row by row.
class RowOperator : public LinearOperator {
 public:
  using LinearOperator::LinearOperator;

  void Apply(const Image& from, Blend blend, Image& to) final {
    ApplyThen(from, blend, to, {}, [](int /*row*/) {});
  }
  void ApplyAdjoint(const Image& from, Blend blend, Image& to) final {
    ApplyAdjointThen(from, blend, to, {}, [](int /*row*/) {});
  }
  void ApplyThen(const Image& from, Blend blend, Image& to, RowRange rows,
                 RowWork next) override = 0;
  void ApplyAdjointThen(const Image& from, Blend blend, Image& to, RowRange rows,
                        RowWork next) override = 0;
};

using Operator = std::shared_ptr<LinearOperator>;

Operator Identity(Space space);

Operator Adjoint(Operator forward);

// `outer` after `inner`. With `tight_norm`, the product is nearly tight and has that NormSquared().
Operator Compose(Operator outer, Operator inner, std::optional<double> tight_norm = std::nullopt);

// A probe for operators: uniform noise whose mean is not 0, so that it has every frequency.
Image RandomImage(Space space, uint64_t seed);

// The greatest eigenvalue of K'K by power iteration, which approaches it from below.
double MeasureNormSquared(LinearOperator& map, int iterations);

}  // namespace gibbs::variational

// Part of the public API.
namespace gibbs {
using variational::Space;
}  // namespace gibbs
