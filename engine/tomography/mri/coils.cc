#include "engine/tomography/mri/coils.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "engine/tomography/line_dft.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/tomography/mri/coils.cc"
#include <hwy/foreach_target.h>

#include "engine/tomography/complex-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::tomography::HWY_NAMESPACE {

void SpreadToCoils(const Image& maps, const Image& image, int row, Image& coils) {
  for (int coil = 0; coil < maps.channels() / 2; ++coil) {
    for (int x = 0; x < maps.width(); x += kFloatLanes)
      StoreComplex(LoadComplex(maps, row, coil, x) * LoadComplex(image, row, 0, x), coils, row,
                   coil, x);
  }
}

// Leaves the sum in the first coil's place.
void CombineCoils(const Image& maps, int row, Image& coils) {
  for (int x = 0; x < maps.width(); x += kFloatLanes) {
    Complex sum = SplatComplex(0);
    for (int coil = 0; coil < maps.channels() / 2; ++coil)
      sum = sum + Conjugate(LoadComplex(maps, row, coil, x)) * LoadComplex(coils, row, coil, x);
    StoreComplex(sum, coils, row, 0, x);
  }
}

}  // namespace gibbs::tomography::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gibbs::tomography {
namespace {

HWY_EXPORT(SpreadToCoils);
HWY_EXPORT(CombineCoils);

class CoilDft final : public variational::LinearOperator {
 public:
  explicit CoilDft(Space coils)
      : LinearOperator(coils, coils),
        rows_(coils.extent.width),
        columns_(coils.extent.height),
        between_(coils.Zeros()) {}

  // `from` may be `to`.
  void Apply(const Image& from, Blend blend, Image& to) override {
    Run(&LineBatch::Forward, from, blend, to);
  }
  void ApplyAdjoint(const Image& from, Blend blend, Image& to) override {
    Run(&LineBatch::Inverse, from, blend, to);
  }
  double NormSquared() override { return 1; }

 private:
  void Run(void (LineBatch::*transform)(), const Image& from, Blend blend, Image& to) {
    const int coils = between_.channels() / 2;
    const auto coil = [coils](const Image& image, int index) {
      return ComplexView::Of(image, index % coils * 2, index % coils * 2 + 1);
    };
    rows_.ForEach(coils * DivideRoundingUp(to.rows(), kBatchLines),
                  [&](LineBatch& batch, int index) {
                    batch.LoadRows(coil(from, index), index / coils * kBatchLines);
                    (batch.*transform)();
                    batch.StoreRows(coil(between_, index), index / coils * kBatchLines);
                  });
    blend.factor /= std::sqrt(static_cast<double>(to.extent().pixels()));
    columns_.ForEach(coils * DivideRoundingUp(to.width(), kBatchLines),
                     [&](LineBatch& batch, int index) {
                       batch.LoadColumns(coil(between_, index), index / coils * kBatchLines);
                       (batch.*transform)();
                       batch.StoreColumns(coil(to, index), index / coils * kBatchLines, 0, blend);
                     });
  }

  LineDft rows_;
  LineDft columns_;
  Image between_;  // Transformed along its rows only.
};

class SenseOperator final : public variational::LinearOperator {
 public:
  explicit SenseOperator(const Image& maps)
      : LinearOperator({maps.extent(), 2}, Space::Of(maps)),
        maps_(maps),
        dft_(range()),
        coils_(range().Zeros()) {}

  void Apply(const Image& from, Blend blend, Image& to) override {
    ForEachRow(maps_.extent(), maps_.channels(), [&](int row) {
      HWY_DYNAMIC_DISPATCH(SpreadToCoils)(maps_, from, row, coils_);
    });
    dft_.Apply(coils_, blend, to);
  }
  void ApplyAdjoint(const Image& from, Blend blend, Image& to) override {
    dft_.ApplyAdjoint(from, {}, coils_);
    ForEachRow(maps_.extent(), maps_.channels(), [&](int row) {
      HWY_DYNAMIC_DISPATCH(CombineCoils)(maps_, row, coils_);
      for (const int part : {0, 1})
        BlendRow(coils_.Row(row, part), blend, to.width(), to.Row(row, part));
    });
  }
  double NormSquared() override { return 1; }

 private:
  const Image& maps_;
  CoilDft dft_;
  Image coils_;
};

}  // namespace

variational::Operator CoilFourier(Space coils) { return std::make_shared<CoilDft>(coils); }

variational::Operator Sense(const Image& maps) { return std::make_shared<SenseOperator>(maps); }

double SenseBytes(Space coils) {
  return 2 * coils.Bytes() + LineDft::Bytes(coils.extent.width + coils.extent.height);
}

Image RootSumOfSquares(const Image& image) {
  Image root(image.extent(), 1);
  ForEachRow(image.extent(), image.channels(), [&](int row) {
    for (int x = 0; x < image.width(); ++x) {
      double sum = 0;
      for (int channel = 0; channel < image.channels(); ++channel)
        sum += std::pow(image.Row(row, channel)[x], 2);
      root.Row(row)[x] = static_cast<float>(std::sqrt(sum));
    }
  });
  return root;
}

}  // namespace gibbs::tomography
#endif
