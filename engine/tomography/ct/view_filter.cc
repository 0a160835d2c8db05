#include "engine/tomography/ct/view_filter.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace gibbs::tomography {
namespace {

using std::numbers::pi;

// The share of the half circle that each view stands for.
std::vector<double> ViewWeights(const Beam& beam) {
  std::vector<std::pair<double, int>> sorted;
  sorted.reserve(beam.angles.size());
  for (int view = 0; const double angle : beam.angles)
    sorted.emplace_back(angle - pi * std::floor(angle / pi), view++);
  std::ranges::sort(sorted);
  // A gap of more than so many usual steps is a missing wedge, which no view stands for.
  constexpr double kWidestGap = 4;
  const double widest = beam.Span() > 0 ? kWidestGap * beam.Span() / beam.views() : pi;
  std::vector<double> weights(sorted.size());
  for (size_t rank = 0; rank < sorted.size(); ++rank) {
    const auto& next = sorted[(rank + 1) % sorted.size()];
    const double gap = next.first - sorted[rank].first + (rank + 1 == sorted.size() ? pi : 0);
    for (const int view : {sorted[rank].second, next.second})
      weights[view] += std::min(gap, widest) / 2;
  }
  return weights;
}

// The spectrum of the band-limited ramp of Ramachandran and Lakshminarayanan. Sampling the ramp
// itself would shift the image's mean.
std::vector<float> RampSpectrum(int period) {
  const LineDft dft(period);
  LineBatch line(dft);
  line[0].real[0] = 0.25;
  for (int at = 1; 2 * at <= period; at += 2)
    line[at].real[0] = line[period - at].real[0] = static_cast<float>(-std::pow(pi * at, -2));
  line.Forward();
  std::vector<float> spectrum(period);
  for (int k = 0; k < period; ++k) spectrum[k] = line[k].real[0];
  return spectrum;
}

}  // namespace

ViewFilter::ViewFilter(int period, absl::FunctionRef<double(double)> gain) : dft_(period) {
  for (int k = 0; k < period; ++k)
    gains_.emplace_back(gain(std::min(k, period - k) / static_cast<double>(period)) / period);
}

void ViewFilter::Apply(const Image& from, Blend blend, Image& to) const {
  // The filter is real, so two views go through it as the parts of one complex line.
  const int pairs = from.rows() / 2;
  const auto filter = [&](LineBatch& batch, const ComplexView& in, const ComplexView& out,
                          int first) {
    batch.LoadRows(in, first);
    batch.Forward();
    batch.Multiply(gains_);
    batch.Inverse();
    batch.StoreRows(out, first, 0, blend);
  };
  const auto paired = [pairs](const Image& image) {
    ComplexView view = ComplexView::Real(image).Rows(0, pairs, 2);
    view.imaginary = view.real + view.stride / 2;
    return view;
  };
  dft_.ForLines(
      pairs, [&](LineBatch& batch, int first) { filter(batch, paired(from), paired(to), first); });
  dft_.ForLines(from.rows() % 2, [&](LineBatch& batch, int /*first*/) {
    filter(batch, ComplexView::Real(from), ComplexView::Real(to), 2 * pairs);
  });
}

Image FilteredBackProjection(variational::LinearOperator& projector, const Beam& beam,
                             const Image& sinogram, RampWindow window) {
  const int period = FastDftLength(2 * sinogram.width());
  const std::vector<float> ramp = RampSpectrum(period);
  const ViewFilter filter(period, [&](double frequency) {
    return ramp[std::lround(frequency * period)] *
           (window == RampWindow::kHann ? std::pow(std::cos(pi * frequency), 2) : 1);
  });
  const std::vector<double> weights = ViewWeights(beam);
  Image filtered(sinogram.extent(), 1);
  ForEachRow(sinogram.extent(), 1,
             [&](int view) { BlendInto(sinogram, {weights[view]}, filtered, view); });
  filter.Apply(filtered, {}, filtered);
  return projector.Adjoint(filtered);
}

}  // namespace gibbs::tomography
