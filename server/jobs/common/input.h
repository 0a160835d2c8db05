#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/io/formats.h"
#include "engine/io/masks.h"
#include "engine/mrf/costs.h"
#include "gibbs/v1/image.pb.h"

namespace gibbs::jobs {

// Checks a raw array's layout against the number of bytes that it has, or will have.
absl::StatusOr<io::ArrayInfo> ProbeLayout(const v1::ArrayLayout& layout, int64_t bytes);

// One input of a job, of which only the header has been read. Its errors name its field. Of a time
// series, it describes and reads the time point that the job has come to.
class Input {
 public:
  const std::string& field() const { return field_; }
  const io::ArrayInfo& info() const { return info_; }
  const io::Axes& axes() const { return axes_; }
  const io::Geometry& geometry() const { return geometry_; }
  const io::ReadOptions& read_options() const { return options_; }
  Extent extent() const { return axes_.extent; }
  // Not counting alpha.
  int channels() const { return axes_.channels - (info_.has_alpha ? axes_.folded : 0); }
  Spacing spacing() const;
  // Whether the channels are stored as images of their own, as a microscope's are, and not as the
  // colours of each pixel.
  bool has_separate_channels() const { return axes_.order.find('C') < axes_.order.find('Y'); }

  // Reads an image of one column as one row.
  void TurnColumnIntoRow();

  template <class... Pieces>
  absl::Status Error(const Pieces&... pieces) const {
    return Invalid(field_, ": ", pieces...);
  }
  // An error unless this has the same spatial shape as `other`, which `name` describes.
  absl::Status RequireExtent(const io::Axes& other, absl::string_view name) const;
  // And unless it has the same channels and type of sample too.
  absl::Status RequireLike(const Input& other, absl::string_view name) const;

  // With its invalid samples marked but not concealed, which JobRun::Read goes on to do. `no_data`
  // serves if the file names no such value.
  absl::StatusOr<io::Picture> ReadPicture(std::optional<double> no_data = std::nullopt) const;
  // The same a part at a time, from samples that stay in their own type, and may be the request's.
  class Parts {
   public:
    io::Picture Read(Cuboid box) const { return io::ToPicture(*array_, axes_, no_data_, box); }
    const io::Metadata& metadata() const { return array_->metadata; }
    // Else a fill value can be told only from the whole picture.
    bool KnowsInvalidSamples() const {
      return no_data_ || array_->info.type == io::SampleType::kUint16 ||
             io::SampleBytes(array_->info.type) == 1;
    }

   private:
    friend class Input;

    std::shared_ptr<const io::Array> array_;
    io::Axes axes_;
    std::optional<long double> no_data_;
  };
  absl::StatusOr<Parts> ReadInParts(std::optional<double> no_data) const;
  // Where no value is special, as in a kernel or k-space.
  absl::StatusOr<io::Picture> ReadSamples() const;
  // Every channel, in the narrowest type that holds the samples exactly.
  absl::StatusOr<Costs> ReadCosts() const;
  // A matrix, row by row.
  absl::StatusOr<std::vector<double>> ReadMatrix() const;
  // See io/masks.h.
  absl::StatusOr<io::Painting> ReadPainting(int greatest) const;
  absl::StatusOr<Labeling> ReadMask() const;
  // A painting, where colours would be ambiguous.
  absl::StatusOr<Labeling> ReadLabels(int greatest) const;

  // Upper bounds on what those allocate beyond decoding.
  double PictureBytes() const { return Image::Bytes(extent(), axes_.channels); }
  double CostBytes() const { return 3 * PictureBytes(); }
  double LabelBytes() const {
    // The picture with its validity, the labels, and for colours their palette's indices.
    return 2.25 * PictureBytes() + Labeling::Bytes(extent(), axes_.channels > 1 ? 4 : 1);
  }

 private:
  friend class Intake;

  absl::StatusOr<std::shared_ptr<const io::Array>> Decode() const;
  io::Axes CurrentAxes() const;

  std::string field_;
  const v1::Image* image_ = nullptr;
  io::ReadOptions options_;
  io::ArrayInfo info_;
  io::Axes axes_;
  io::Geometry geometry_;
  std::shared_ptr<const int> time_;                            // Null if it has no time axis.
  std::shared_ptr<std::shared_ptr<const io::Array>> decoded_;  // Then it is decoded only once.
};

}  // namespace gibbs::jobs
