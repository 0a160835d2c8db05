#pragma once

#include "server/jobs/common/intake.h"

namespace gibbs::jobs {

// Another classifier's probabilities or logits on an image's grid. An array may have the classes as
// its last axis or, as networks give them, as its first.
class ClassScores {
 public:
  static absl::StatusOr<ClassScores> Open(const std::string& field, const v1::Image& image,
                                          const io::Axes& grid, Intake& intake);

  // One plane is the score of the second of two classes.
  int classes() const { return std::max(2, planes_); }
  double Bytes() const { return input_.PictureBytes() + Image::Bytes(extent_, planes_); }

  // One channel a plane. Unsigned integers of one plane are scaled so that their greatest is 1.
  absl::StatusOr<Image> Read() const;

 private:
  Input input_;
  Extent extent_;
  int planes_ = 0;
  bool classes_first_ = false;
};

}  // namespace gibbs::jobs
