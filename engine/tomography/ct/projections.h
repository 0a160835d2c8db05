#pragma once

#include "engine/core/status.h"
#include "engine/tomography/ct/scan_options.h"
#include "engine/tomography/ct/sinogram.h"

namespace gibbs::tomography {

// A scan's samples, read in one order, as line integrals. A flat image has a slice for each
// channel. A volume is angles x rows x detectors, and has one for each row.
class Projections {
 public:
  // `samples` must outlive it. Without `values`, they are counts if there are flats or darks, or
  // if both ends of the detector see an open beam that is brighter than the middle.
  static absl::StatusOr<Projections> Read(const Image& samples, SinogramOrder order,
                                          std::optional<ProjectionValues> values,
                                          const FlatField& field);

  // Detectors x views x slices.
  static Extent SizeOf(Extent samples, int channels, SinogramOrder order);

  Extent size() const { return SizeOf(samples_->extent(), samples_->channels(), order_); }
  SinogramOrder order() const { return order_; }
  ProjectionValues values() const { return values_; }
  // The values were taken as line integrals, but are least in the middle, as counts are.
  bool may_be_counts() const { return may_be_counts_; }

  // Counts become -log((count - dark) / (flat - dark)). Where that has no value, it is discarded.
  Sinogram Slice(int slice) const;
  // The mean of some slices, which is the sinogram of their mean.
  Sinogram MeanSlice() const;

 private:
  Projections(const Image& samples, SinogramOrder order) : samples_(&samples), order_(order) {}

  // A few views from all over the scan, as they are stored.
  Image SomeViews() const;

  // The mean frame, with a row for each slice.
  absl::StatusOr<Image> MeanFrame(const char* field, const Image& frames) const;

  const Image* samples_;
  SinogramOrder order_;
  ProjectionValues values_ = ProjectionValues::kLineIntegrals;
  bool may_be_counts_ = false;
  Image dark_;
  Image beam_;  // Flat less dark.
};

}  // namespace gibbs::tomography
