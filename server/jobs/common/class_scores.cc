#include "server/jobs/common/class_scores.h"

#include "engine/core/parallel.h"

namespace gibbs::jobs {

absl::StatusOr<ClassScores> ClassScores::Open(const std::string& field, const v1::Image& image,
                                              const io::Axes& grid, Intake& intake) {
  const io::Shape spatial = grid.SpatialShape();
  ClassScores scores;
  Intake::Form form = Intake::Pixels(grid.spatial_rank);
  form.description = "the shape of the bands, with the classes as the first or the last axis";
  form.time = Intake::Time::kChannels;
  form.spatial_rank = [&, last = form.spatial_rank](const io::Shape& shape, int named) {
    if (shape.size() != spatial.size() + 1 ||
        std::equal(spatial.begin(), spatial.end(), shape.begin()) ||
        !std::equal(spatial.begin(), spatial.end(), shape.begin() + 1)) {
      return last(shape, named);
    }
    // It is read as slices; of a volume, the columns then come as channels.
    scores.classes_first_ = true;
    return std::optional(3);
  };
  GIBBS_ASSIGN_OR_RETURN(scores.input_, intake.Open(field, image, form));
  if (!scores.classes_first_) {
    GIBBS_RETURN_IF_ERROR(scores.input_.RequireExtent(grid, "the bands"));
    GIBBS_RETURN_IF_ERROR(intake.CheckPlace(scores.input_));
  }
  scores.extent_ = grid.extent;
  scores.planes_ = scores.classes_first_ ? scores.input_.extent().depth : scores.input_.channels();
  return scores;
}

absl::StatusOr<Image> ClassScores::Read() const {
  GIBBS_ASSIGN_OR_RETURN(const io::Picture picture, input_.ReadSamples());
  const Image& stored = picture.pixels;
  const io::SampleType type = input_.info().type;
  float full = 1;
  if (planes_ == 1 && (type == io::SampleType::kUint8 || type == io::SampleType::kUint16)) {
    // A mask of 0 and 1 is taken as it is.
    const bool binary =
        SumOverRows(stored.extent(), 1, int64_t{0}, [&](int row, int64_t& above) {
          for (int channel = 0; channel < stored.channels(); ++channel)
            above += std::ranges::count_if(std::span(stored.Row(row, channel), stored.width()),
                                           [](float value) { return value > 1; });
        }) == 0;
    if (!binary) full = type == io::SampleType::kUint8 ? 255 : 65535;
  }
  const bool columns_as_channels = classes_first_ && input_.info().shape.size() == 4;
  Image scores(extent_, planes_);
  ForEachRow(extent_, planes_, [&](int row) {
    for (int k = 0; k < planes_; ++k) {
      const float* from = nullptr;
      if (columns_as_channels) {
        from = stored.Row(k * extent_.depth + row / extent_.height) + row % extent_.height;
      } else {
        from = classes_first_ ? stored.Row(k * extent_.rows() + row) : stored.Row(row, k);
      }
      const ptrdiff_t step = columns_as_channels ? stored.stride() : 1;
      for (int x = 0; x < extent_.width; ++x) scores.Row(row, k)[x] = from[x * step] / full;
    }
  });
  return scores;
}

}  // namespace gibbs::jobs
