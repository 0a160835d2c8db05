#pragma once

#include <optional>
#include <string>

#include "engine/io/codec.h"
#include "engine/io/conversion.h"
#include "engine/io/paint.h"
#include "engine/mrf/model.h"
#include "gibbs/v1/image.pb.h"

namespace gibbs::jobs {

// Checks a raw array's layout against the number of bytes that it has, or will have.
absl::StatusOr<io::ArrayInfo> ProbeLayout(const v1::ArrayLayout& layout, int64_t bytes);

// One input of a job, of which only the header has been read. Its errors name its field.
class Input {
 public:
  const io::ArrayInfo& info() const { return info_; }
  const io::Axes& axes() const { return axes_; }
  Extent extent() const { return axes_.extent; }
  // Not counting alpha.
  int channels() const { return axes_.channels - (info_.has_alpha ? 1 : 0); }

  template <class... Pieces>
  absl::Status Error(const Pieces&... pieces) const {
    return Invalid(field_, ": ", pieces...);
  }
  // An error unless this has the same spatial shape as `other`, which `name` describes.
  absl::Status RequireExtent(const io::Axes& other, absl::string_view name) const;

  // And unless it has the same channels and type of sample too.
  absl::Status RequireLike(const Input& other, absl::string_view name) const;

  absl::StatusOr<io::Array> Decode() const;

  struct Picture {
    Image pixels;
    Image alpha;  // Empty if there is none.
    io::Metadata metadata;
  };
  absl::StatusOr<Picture> ReadPicture() const;
  // Every channel, in the narrowest type that holds the samples exactly.
  absl::StatusOr<Costs> ReadCosts(io::Metadata* metadata = nullptr) const;
  // A matrix, row by row.
  absl::StatusOr<std::vector<double>> ReadMatrix() const;
  // Whole numbers from 0 to `greatest`, one a pixel, or strokes in colours. Pixels that are
  // transparent or have no data are 0.
  absl::StatusOr<io::Painting> ReadPainting(int greatest) const;
  // The same, where colours would be ambiguous.
  absl::StatusOr<Labeling> ReadLabels(int greatest) const;
  // 1 where a pixel is painted, or else not zero, and 0 elsewhere.
  absl::StatusOr<Labeling> ReadMask() const;

  // Upper bounds on what those allocate beyond decoding.
  double PictureBytes() const { return Image::Bytes(extent(), axes_.channels); }
  double CostBytes() const { return 3 * PictureBytes(); }
  double LabelBytes() const {
    return PictureBytes() + Image::Bytes(extent(), 1) + Labeling::Bytes(extent(), 2);
  }

 private:
  friend class Intake;

  // A mask's samples, with zeros for what is transparent or has no data.
  absl::StatusOr<Picture> ReadMarks() const;
  absl::StatusOr<io::Painting> ReadColours(const Picture& marks) const;

  std::string field_;
  const v1::Image* image_ = nullptr;
  io::Content content_ = io::Content::kPicture;
  io::ArrayInfo info_;
  io::Axes axes_;
};

struct LabelLimit {
  int most = kMaxLabels;

  absl::Status Check(absl::string_view field, int labels) const {
    return labels <= most
               ? absl::OkStatus()
               : Exhausted(field, ": that makes ", labels, " labels, but max_labels is ", most);
  }
};

// Opens a job's inputs, holds them to the limits, and adds up what decoding them will take.
class Intake {
 public:
  Intake(int64_t max_pixels, LabelLimit labels) : max_pixels_(max_pixels), labels_(labels) {}

  LabelLimit label_limit() const { return labels_; }

  // Gives the number of spatial axes of an input, or nothing if its shape does not fit.
  struct Form {
    io::Content content;
    absl::string_view description;
    std::function<std::optional<int>(const io::ArrayInfo&)> spatial_rank;
  };
  // `spatial_rank` axes, optionally followed by channels.
  static Form Pixels(int spatial_rank, io::Content content = io::Content::kPicture);
  static Form Matrix();
  // A file's pages are slices, and so is an array's first axis if `volume` says so.
  static Form ImageOrVolume(bool volume);

  absl::StatusOr<Input> Open(std::string field, const v1::Image& image, const Form& form);

  // Nothing if the field is unset.
  absl::StatusOr<std::optional<Input>> OpenIfSet(std::string field, const v1::Image& image,
                                                 const Form& form);

  // Refuses a spatial shape past the limit.
  absl::Status CountPixels(const std::string& field, const io::Shape& shape);

  // As OpenIfSet, for a mask or labels that must have the spatial shape of `axes`.
  absl::StatusOr<std::optional<Input>> OpenLabels(std::string field, const v1::Image& image,
                                                  const io::Axes& axes,
                                                  io::Content content = io::Content::kIndices);

  double decoder_bytes() const { return decoder_bytes_; }
  // Of the largest input.
  int64_t pixels() const { return pixels_; }

 private:
  int64_t max_pixels_;
  LabelLimit labels_;
  double decoder_bytes_ = 0;
  int64_t pixels_ = 0;
};

}  // namespace gibbs::jobs
