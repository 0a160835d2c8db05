#include "engine/restoration/frames/sampling.h"

#include <cmath>
#include <memory>
#include <numeric>
#include <vector>

#include "engine/core/cubic.h"
#include "engine/core/parallel.h"
#include "engine/variational/operators/filter_bank.h"

namespace gibbs::restoration {
namespace {

// Deals the scene's pixels out to scale^2 coarse bands, so that sampling needs no strides.
class Polyphase final : public variational::LinearOperator {
 public:
  Polyphase(Space scene, int scale)
      : variational::LinearOperator(scene,
                                    {{scene.extent.width / scale, scene.extent.height / scale},
                                     scene.channels * scale * scale}),
        scale_(scale) {}

  void Apply(const Image& from, Blend blend, Image& to) override {
    ForEachPhase([&](int row, int channel, int phase, int band) {
      Copy(from.Row(row, channel) + phase, scale_, blend, to.Row(row / scale_, band), 1);
    });
  }

  void ApplyAdjoint(const Image& from, Blend blend, Image& to) override {
    ForEachPhase([&](int row, int channel, int phase, int band) {
      Copy(from.Row(row / scale_, band), 1, blend, to.Row(row, channel) + phase, scale_);
    });
  }

  double NormSquared() override { return 1; }

 private:
  template <class Use>
  void ForEachPhase(Use use) const {
    const int channels = domain().channels;
    ForEachRow(domain().extent, 2 * channels, [&](int row) {
      for (int channel = 0; channel < channels; ++channel) {
        for (int phase = 0; phase < scale_; ++phase)
          use(row, channel, phase, (row % scale_ * scale_ + phase) * channels + channel);
      }
    });
  }

  void Copy(const float* from, ptrdiff_t from_step, Blend blend, float* __restrict to,
            ptrdiff_t to_step) const {
    const auto factor = static_cast<float>(blend.factor);
    const auto keep = static_cast<float>(blend.keep);
    for (int x = 0, width = range().extent.width; x < width; ++x)
      to[x * to_step] = keep * to[x * to_step] + factor * from[x * from_step];
  }

  int scale_;
};

}  // namespace

std::vector<double> Footprint(const Camera& camera, double shift) {
  const int size = camera.scale * (2 * camera.Margin() + 1);
  const int reach = static_cast<int>(3 * camera.blur);
  std::vector<double> weights(size);
  for (int offset = -reach; offset <= reach; ++offset) {
    const double blur = offset == 0 ? 1 : std::exp(-std::pow(offset / camera.blur, 2) / 2);
    for (int within = 0; within < camera.scale; ++within) {
      const double position = camera.scale * (camera.Margin() + shift) + within + offset;
      for (int at = 0; at < size; ++at) weights[at] += blur * CubicWeight(at - position);
    }
  }
  const double total = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= total;
  return weights;
}

variational::Operator Sampling(const Camera& camera, const std::vector<Shift>& shifts,
                               Space frame) {
  const int scale = camera.scale;
  std::vector<variational::Filter> filters;
  for (const Shift& shift : shifts) {
    const std::vector<double> across = Footprint(camera, shift.x);
    const std::vector<double> down = Footprint(camera, shift.y);
    variational::Filter& filter = filters.emplace_back();
    for (int y = 0; y < std::ssize(down); ++y) {
      for (int x = 0; x < std::ssize(across); ++x) {
        const auto weight = static_cast<float>(down[y] * across[x]);
        if (weight != 0)
          filter.push_back({{x / scale, y / scale}, weight, y % scale * scale + x % scale});
      }
    }
  }
  const auto phases =
      std::make_shared<Polyphase>(Space{camera.Scene(frame.extent), frame.channels}, scale);
  return variational::Compose(
      variational::FilterBank(filters, phases->range().extent, frame.extent, frame.channels),
      phases);
}

double SamplingBytes(const Camera& camera, int frames, Space frame) {
  const Extent scene = camera.Scene(frame.extent);
  return Image::Bytes({scene.width / camera.scale, scene.height / camera.scale},
                      frame.channels * camera.scale * camera.scale) +
         variational::FilterBankBytes(frames * std::pow(camera.scale + 4 + 6 * camera.blur, 2));
}

}  // namespace gibbs::restoration
