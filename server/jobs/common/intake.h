#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gibbs/v1/job.pb.h"
#include "server/jobs/common/input.h"

namespace gibbs::jobs {

// The most labels or channels that any server takes.
inline constexpr int kMostChannels = 2048;

struct LabelLimit {
  int most = kMostChannels;

  absl::Status Check(absl::string_view field, int labels) const {
    return labels <= most
               ? absl::OkStatus()
               : Exhausted(field, ": that makes ", labels, " labels, but max_labels is ", most);
  }
};

struct InputLimits {
  int64_t max_pixels = 0;
  LabelLimit labels;
  int max_jpeg_scans = 100;
};

// What a job's outputs take over from its main input.
struct InputAxes {
  std::optional<int> time_points;  // If there is a time axis.
  std::string stored;              // Its letters.
  bool named_by_user = false;
};

// Opens a job's inputs, settles their axes, holds them to the limits, and adds up what decoding
// them will take.
class Intake {
 public:
  // `options` must outlive it.
  Intake(InputLimits limits, const v1::RunOptions& options) : limits_(limits), options_(options) {}

  LabelLimit label_limit() const { return limits_.labels; }

  // What becomes of a time axis.
  enum class Time {
    kRefused,
    kOneByOne,  // The job runs for each time point.
    kChannels,
    kFrames,  // Of a burst, as slices are too. Only OpenFrames takes this.
  };

  // The shapes that an input may have.
  struct Form {
    io::Content content;
    absl::string_view description;
    // The number of spatial axes in one time point's shape, or nothing if that does not fit.
    // `named` is 2 or 3 if the file or the user has said, and else 0.
    std::function<std::optional<int>(const io::Shape& shape, int named)> spatial_rank;
    Time time = Time::kRefused;
    bool main = false;  // The options `axes` and `voxel_size` apply to it.
  };

  // `spatial_rank` axes, optionally followed by channels.
  static Form Pixels(int spatial_rank, io::Content content = io::Content::kPicture);
  static Form Matrix();
  // Makes a form that of a job's main input, or of one of several.
  static Form Main(Form form, Time time = Time::kOneByOne);
  // Main inputs. A file's pages are slices, and so is an array's first axis if `volume` says so.
  static Form FlatImage() { return Main(Pixels(2)); }
  static Form ImageOrVolume(bool volume);

  absl::StatusOr<Input> Open(std::string field, const v1::Image& image, const Form& form);
  // Nothing if the field is unset.
  absl::StatusOr<std::optional<Input>> OpenIfSet(std::string field, const v1::Image& image,
                                                 const Form& form);
  // The same for a mask or labels, which must lie on the main input's grid, whose axes are these.
  absl::StatusOr<std::optional<Input>> OpenLabels(std::string field, const v1::Image& image,
                                                  const io::Axes& axes,
                                                  io::Content content = io::Content::kIndices);
  // Each page or time point of a file, as a flat image.
  absl::StatusOr<std::vector<Input>> OpenFrames(std::string field, const v1::Image& image);

  // Refuses an input that lies elsewhere on the ground than the first main one that says where, or
  // whose NIfTI axes point other ways.
  absl::Status CheckPlace(const Input& input) const;
  // Refuses a shape with more pixels than the limit.
  absl::Status CountPixels(const std::string& field, const io::Shape& shape);
  // Once all are open: refuses `axes` and `voxel_size` if no input took them.
  absl::Status CheckOptionsUsed() const;

  const InputAxes& main_axes() const { return main_axes_; }
  // The time point that all inputs read.
  std::shared_ptr<int> time() const { return time_; }
  double decoder_bytes() const { return decoder_bytes_; }
  // What the main inputs take beyond their pictures, if any sample is invalid.
  double validity_bytes() const { return validity_bytes_; }
  // Of the largest input.
  int64_t pixels() const { return pixels_; }

 private:
  absl::StatusOr<Input> Probe(std::string field, const v1::Image& image, io::Content content) const;
  // Gives `input.info_.axes` the letters of the option `axes`, where they fit.
  absl::Status ApplyAxesOption(Input& input);
  absl::StatusOr<Input> Admit(Input input, const Form& form);
  absl::Status FollowTime(Input& input);
  void NoteMain(Input& input, bool named_by_user);

  InputLimits limits_;
  const v1::RunOptions& options_;
  std::shared_ptr<int> time_ = std::make_shared<int>(0);
  InputAxes main_axes_;
  std::optional<Input> located_;
  absl::Status unused_axes_;
  bool axes_used_ = false;
  double decoder_bytes_ = 0;
  double validity_bytes_ = 0;
  int64_t pixels_ = 0;
};

}  // namespace gibbs::jobs
