#include "engine/tomography/microscopy/volume_blur.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "engine/tomography/line_dft.h"

namespace gibbs::tomography {
namespace {

int Reach(int observed, int kernel) { return std::min(kernel / 2, observed - 1); }

// Of a real scene, half the frequencies along x are enough.
Extent SpectrumExtent(Extent scene) { return {scene.width / 2 + 1, scene.height, scene.depth}; }

class PeriodicBlur final : public variational::LinearOperator {
 public:
  PeriodicBlur(const Image& kernel, Extent observed)
      : LinearOperator({SceneExtent(observed, kernel.extent())}, {observed}),
        scene_(domain().extent),
        along_x_(scene_.width),
        along_y_(scene_.height),
        along_z_(scene_.depth),
        spectrum_(SpectrumExtent(scene_), 2),
        strips_(DivideRoundingUp(spectrum_.width(), kBatchLines)),
        transfer_(size_t{1} * strips_ * scene_.rows()) {
    const Image wrapped = Wrapped(kernel);
    TransformSlices(wrapped);
    const double unit = 1 / (Mean(wrapped) * std::pow(static_cast<double>(scene_.pixels()), 2));
    ForEachPillar([&](LineBatch& batch, const ComplexView& pillar, int first, BatchValue* gains) {
      batch.LoadColumns(pillar, first);
      batch.Forward();
      for (int lane = 0; lane < kBatchLines; ++lane) {
        // All but the first and the Nyquist frequency stand for their mirror images too.
        const auto weight =
            static_cast<float>(2 * (first + lane) % scene_.width == 0 ? unit : 2 * unit);
        for (int z = 0; z < scene_.depth; ++z) {
          gains[z].real[lane] = weight * batch[z].real[lane];
          gains[z].imaginary[lane] = weight * batch[z].imaginary[lane];
        }
      }
    });
  }

  void Apply(const Image& from, Blend blend, Image& to) override { Run(from, false, blend, to); }
  void ApplyAdjoint(const Image& from, Blend blend, Image& to) override {
    Run(from, true, blend, to);
  }
  double NormSquared() override { return norm_ * norm_; }

 private:
  // The kernel, with its centre at the first voxel of a scene. It sets the norm.
  Image Wrapped(const Image& kernel) {
    const Extent size = kernel.extent();
    const Extent observed = range().extent;
    Image wrapped(scene_, 1);
    double sum = 0;
    for (int row = 0; row < kernel.rows(); ++row) {
      const int z = row / size.height - size.depth / 2;
      const int y = row % size.height - size.height / 2;
      if (std::abs(z) >= observed.depth || std::abs(y) >= observed.height) continue;
      float* to = wrapped.Row((z + scene_.depth) % scene_.depth * scene_.height +
                              (y + scene_.height) % scene_.height);
      for (int x = -Reach(observed.width, size.width);
           x < std::min(observed.width, (size.width + 1) / 2); ++x) {
        const float value = kernel.Row(row)[x + size.width / 2];
        to[(x + scene_.width) % scene_.width] += value;
        sum += value;
        norm_ += std::abs(value);
      }
    }
    norm_ /= sum;
    return wrapped;
  }

  static ComplexView SliceOf(const Image& image, int z) {
    const int height = image.extent().height;
    return ComplexView::Real(image).Rows(z * height, height);
  }
  ComplexView SpectrumOf(int z, int height) const {
    return ComplexView::Of(spectrum_).Rows(z * scene_.height, height);
  }

  // Along x and y. Rows and slices that are only padding are skipped.
  void TransformSlices(const Image& from) {
    const Extent size = from.extent();
    const int bands = DivideRoundingUp(size.height, kBatchLines);
    along_x_.ForEach(size.depth * bands, [&](LineBatch& batch, int index) {
      batch.LoadRows(SliceOf(from, index / bands), index % bands * kBatchLines);
      batch.Forward();
      batch.StoreRows(SpectrumOf(index / bands, size.height), index % bands * kBatchLines);
    });
    along_y_.ForEach(size.depth * strips_, [&](LineBatch& batch, int index) {
      const int z = index % size.depth;
      batch.LoadColumns(SpectrumOf(z, size.height), index / size.depth * kBatchLines);
      batch.Forward();
      batch.StoreColumns(SpectrumOf(z, scene_.height), index / size.depth * kBatchLines);
    });
  }

  void InvertSlices(Blend blend, Image& to) {
    const Extent size = to.extent();
    along_y_.ForEach(size.depth * strips_, [&](LineBatch& batch, int index) {
      const int z = index % size.depth;
      batch.LoadColumns(SpectrumOf(z, scene_.height), index / size.depth * kBatchLines);
      batch.Inverse();
      batch.StoreColumns(SpectrumOf(z, size.height), index / size.depth * kBatchLines);
    });
    const int bands = DivideRoundingUp(size.height, kBatchLines);
    along_x_.ForEach(size.depth * bands, [&](LineBatch& batch, int index) {
      batch.LoadRows(SpectrumOf(index / bands, size.height), index % bands * kBatchLines);
      batch.Inverse();
      batch.StoreRows(SliceOf(to, index / bands), index % bands * kBatchLines, 0, blend);
    });
  }

  // Calls `use(batch, pillar, first, gains)` for each batch of lines along z.
  template <class Use>
  void ForEachPillar(Use use) {
    along_z_.ForEach(scene_.height * strips_, [&](LineBatch& batch, int index) {
      use(batch,
          ComplexView::Of(spectrum_).Rows(index % scene_.height, scene_.depth, scene_.height),
          index / scene_.height * kBatchLines, &transfer_[size_t{1} * index * scene_.depth]);
    });
  }

  void Run(const Image& from, bool adjoint, Blend blend, Image& to) {
    TransformSlices(from);
    ForEachPillar([&](LineBatch& batch, const ComplexView& pillar, int first, BatchValue* gains) {
      batch.LoadColumns(pillar.Rows(0, from.extent().depth), first);
      batch.Forward();
      batch.Multiply(gains, adjoint);
      batch.Inverse();
      batch.StoreColumns(pillar.Rows(0, to.extent().depth), first);
    });
    InvertSlices(blend, to);
  }

  Extent scene_;
  LineDft along_x_;
  LineDft along_y_;
  LineDft along_z_;
  Image spectrum_;
  int strips_;                   // Of a batch's width, in the spectrum.
  Buffer<BatchValue> transfer_;  // The kernel's spectrum, in the order of ForEachPillar.
  double norm_ = 0;
};

}  // namespace

Extent SceneExtent(Extent observed, Extent kernel) {
  const auto grown = [](int size, int side) { return FastDftLength(size + Reach(size, side)); };
  return {grown(observed.width, kernel.width), grown(observed.height, kernel.height),
          grown(observed.depth, kernel.depth)};
}

variational::Operator VolumeBlur(const Image& kernel, Extent observed) {
  return std::make_shared<PeriodicBlur>(kernel, observed);
}

double VolumeBlurBytes(Extent observed, Extent kernel) {
  const Extent scene = SceneExtent(observed, kernel);
  return Image::Bytes(SpectrumExtent(scene), 4) + Image::Bytes(scene, 1) +
         LineDft::Bytes(1.0 * scene.width + scene.height + scene.depth);
}

}  // namespace gibbs::tomography
