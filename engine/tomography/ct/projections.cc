#include "engine/tomography/ct/projections.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/checks.h"
#include "engine/core/opencv_view.h"
#include "engine/core/quantile.h"
#include "engine/core/statistics.h"
#include "engine/core/transpose.h"

namespace gibbs::tomography {
namespace {

// The ends of the detector, against its middle half, and against the greatest values.
constexpr double kBrighterEnds = 1.05;
constexpr double kOpenBeamShare = 0.8;
// A detector whose flat is below this share of the median is dead.
constexpr float kLeastGain = 0.02F;

}  // namespace

Extent Projections::SizeOf(Extent samples, int channels, SinogramOrder order) {
  if (samples.depth > 1) return {samples.width, samples.depth, samples.height};
  return order == SinogramOrder::kAnglesFirst ? Extent{samples.width, samples.height, channels}
                                              : Extent{samples.height, samples.width, channels};
}

absl::StatusOr<Projections> Projections::Read(const Image& samples, SinogramOrder order,
                                              std::optional<ProjectionValues> values,
                                              const FlatField& field) {
  Projections scan(samples, order);
  if (values == ProjectionValues::kLineIntegrals) return scan;
  const Extent size = scan.size();
  double open_beam = 0;
  if (field.flats.empty()) {
    const Image views = scan.SomeViews();
    const int end = std::max(1, size.width / 50);
    const double left = DetectorMean(views, 0, end);
    const double right = DetectorMean(views, size.width - end, end);
    const double middle = DetectorMean(views, size.width / 4, (size.width + 1) / 2);
    const ValueRange range = UsualRange(views, {}, 0.01);
    const double dimmer = std::min(left, right);
    const bool bright_ends = range.least >= 0 && dimmer > kBrighterEnds * middle;
    const bool open = dimmer > kOpenBeamShare * range.greatest;
    if (!values && field.darks.empty() && !(bright_ends && open)) {
      scan.may_be_counts_ = bright_ends;
      return scan;
    }
    open_beam = open ? (left + right) / 2 : range.greatest;
  }
  GIBBS_ASSIGN_OR_RETURN(scan.dark_, scan.MeanFrame("darks", field.darks));
  GIBBS_ASSIGN_OR_RETURN(scan.beam_, scan.MeanFrame("flats", field.flats));
  AsMat(scan.beam_) += open_beam;
  BlendInto(scan.dark_, kSubtract, scan.beam_);
  std::vector<float> gains = SampleValues(scan.beam_, 0);
  const float usual = Quantile(gains, 0.5);
  GIBBS_REQUIRE(usual > 0, field.flats.empty() ? "image" : "flats",
                ": its counts are not above those without the beam");
  Transform(scan.beam_, [usual](float gain) { return gain > kLeastGain * usual ? gain : 0; });
  scan.values_ = ProjectionValues::kCounts;
  return scan;
}

Image Projections::SomeViews() const {
  constexpr int kMostViews = 64;
  const Extent all = size();
  Image views({all.width, std::min(kMostViews, all.height)}, 1);
  for (int row = 0; row < views.rows(); ++row) {
    const int view = row * all.height / views.rows();
    const int slice = row * all.depth / views.rows();
    for (int at = 0; at < all.width; ++at) {
      views.Row(row)[at] = samples_->extent().depth > 1
                               ? samples_->Row(view * all.depth + slice)[at]
                           : order_ == SinogramOrder::kAnglesFirst ? samples_->Row(view, slice)[at]
                                                                   : samples_->Row(at, slice)[view];
    }
  }
  return views;
}

absl::StatusOr<Image> Projections::MeanFrame(const char* field, const Image& frames) const {
  const Extent frame{size().width, size().depth};
  Image mean(frame, 1);
  if (frames.empty()) return mean;
  GIBBS_RETURN_IF_ERROR(CheckIntensities(field, frames).status());
  const bool stack = samples_->extent().depth > 1;
  const bool fits_turned = !stack && frames.extent().depth == 1 && frames.rows() == frame.width;
  const bool turned =
      fits_turned && (order_ == SinogramOrder::kDetectorsFirst || frames.width() != frame.width);
  const Image transposed = turned ? Transposed(frames) : Image();
  const Image& rows = turned ? transposed : frames;
  const bool frame_a_row = frame.height == 1 && rows.extent().depth == 1;
  GIBBS_REQUIRE(rows.channels() == 1 && rows.width() == frame.width &&
                    (frame_a_row || rows.extent().height == frame.height),
                field, ": it is ", ExtentText(frames.extent()), ", but a frame of the scan is ",
                ExtentText(frame));
  const double share = static_cast<double>(frame.height) / rows.rows();
  for (int row = 0; row < rows.rows(); ++row)
    BlendRow(rows.Row(row), {share, 1}, frame.width, mean.Row(row % frame.height));
  return mean;
}

Sinogram Projections::Slice(int slice) const {
  const Extent extent{size().width, size().height};
  Sinogram sinogram{.values = Image(extent, 1)};
  Image& views = sinogram.values;
  if (samples_->extent().depth > 1) {
    for (int view = 0; view < extent.height; ++view)
      std::copy_n(samples_->Row(view * size().depth + slice), extent.width, views.Row(view));
  } else if (order_ == SinogramOrder::kAnglesFirst) {
    BlendChannel(*samples_, slice, {}, views, 0);
  } else {
    TransposeChannel(*samples_, slice, views, 0);
  }
  if (values_ == ProjectionValues::kLineIntegrals) return sinogram;
  for (int view = 0; view < extent.height; ++view) {
    ThrowIfCancelled();
    float* row = views.Row(view);
    for (int at = 0; at < extent.width; ++at) {
      row[at] = (row[at] - dark_.Row(slice)[at]) / beam_.Row(slice)[at];
      if (std::isnormal(row[at]) && row[at] > 0) continue;
      row[at] = 1;
      sinogram.Discard(view, at);
    }
  }
  cv::log(AsMat(views), AsMat(views));
  Scale(views, -1);
  sinogram.FillDiscarded();
  return sinogram;
}

Sinogram Projections::MeanSlice() const {
  constexpr int kMostSlices = 16;
  const int count = std::min(kMostSlices, size().depth);
  const auto slice = [&](int index) { return Slice((2 * index + 1) * size().depth / (2 * count)); };
  Sinogram mean{.values = slice(0).values};
  for (int index = 1; index < count; ++index)
    BlendInto(slice(index).values, {1.0 / (index + 1), index / (index + 1.0)}, mean.values);
  return mean;
}

}  // namespace gibbs::tomography
