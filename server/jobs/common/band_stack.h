#pragma once

#include <vector>

#include "server/jobs/common/input.h"

namespace gibbs::jobs {

// Several inputs read as one image: as its bands or, for a volume given as 2-D files, its slices.
class BandStack {
 public:
  static absl::StatusOr<BandStack> Open(const std::string& field,
                                        const google::protobuf::RepeatedPtrField<v1::Image>& images,
                                        bool volume, Intake& intake);

  const io::Axes& axes() const { return axes_; }
  // An upper bound on what Read allocates beyond decoding.
  double Bytes() const {
    return Image::Bytes(axes_.extent, axes_.channels + 1) + Labeling::Bytes(axes_.extent, 1);
  }

  // Clears `mask` where an input is transparent or has no data, after making it if it is empty.
  absl::StatusOr<Image> Read(Labeling& mask, io::Georeference& place) const;

 private:
  std::vector<Input> inputs_;
  io::Axes axes_;
  bool slices_ = false;
};

}  // namespace gibbs::jobs
