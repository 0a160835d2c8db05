#pragma once

#include <vector>

#include "engine/problems/label.h"
#include "server/jobs/common/job_run.h"

namespace gibbs::jobs {

// Several inputs read as one image: as its bands or, for a volume given as 2-D files, its slices.
// Time points are further bands.
class BandStack {
 public:
  static absl::StatusOr<BandStack> Open(const std::string& field,
                                        const google::protobuf::RepeatedPtrField<v1::Image>& images,
                                        bool volume, Intake& intake, io::Content content);

  const io::Axes& axes() const { return axes_; }
  Spacing spacing() const;
  // An upper bound on what Read allocates beyond decoding.
  double Bytes() const;

  // Clears `mask` where any band is invalid, after making it if it is empty, and lets the outputs
  // inherit the stack's geometry. `no_data` is as for Input::ReadPicture.
  absl::StatusOr<Image> Read(std::optional<double> no_data, Labeling& mask, JobRun& state) const;
  // The same a part at a time, while the encoded inputs last. It has no `read` for slices in files
  // of their own, or where a part may not show which of its samples are invalid.
  absl::StatusOr<BandSource> ReadInParts(std::optional<double> no_data, JobRun& state) const;
  // What the decoded inputs take, which does not count until either is called.
  double DecoderBytes() const;

 private:
  std::vector<Input> inputs_;
  io::Axes axes_;
  bool slices_ = false;
};

}  // namespace gibbs::jobs
