#include "server/jobs/common/intake.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "engine/io/formats/nifti.h"

namespace gibbs::jobs {
namespace {

bool IsUnset(const v1::Image& image) { return &image == &v1::Image::default_instance(); }

std::string Without(std::string letters, char letter) {
  std::erase(letters, letter);
  return letters;
}

// The sizes of the axes with these letters, in this order.
io::Shape SizesOf(const io::ArrayInfo& info, absl::string_view letters) {
  io::Shape sizes;
  for (const char letter : letters) {
    if (const size_t axis = info.axes.find(letter); axis != std::string::npos)
      sizes.push_back(info.shape[axis]);
  }
  return sizes;
}

// Settles what a file's unnamed pages are.
absl::Status NamePages(const Input& input, Intake::Time time, std::string& letters) {
  std::ranges::replace(letters, 'P', 'Z');
  if (time == Intake::Time::kFrames && !absl::StrContains(letters, 'T'))
    std::ranges::replace(letters, 'Z', 'T');
  if (absl::StrContains(letters, 'Q')) {
    return input.Error(
        "it is ", io::ShapeText(input.info().shape),
        ", and does not say what its pages are; name its axes with `axes`, such as TZYX");
  }
  if (std::ranges::any_of(letters,
                          [&](char letter) { return std::ranges::count(letters, letter) > 1; }))
    return input.Error("its axes are ", letters, ", with one of them twice; name them with `axes`");
  return absl::OkStatus();
}

// Gives every axis a letter, or says why the shape does not fit.
absl::Status FitForm(const Input& input, const Intake::Form& form, io::ArrayInfo& info) {
  // Slices of k-space from several coils are solved one by one.
  if (form.content == io::Content::kComplex && form.time == Intake::Time::kOneByOne &&
      info.axes.empty() && info.shape.size() == 5)
    info.axes = "TZYXC";
  GIBBS_RETURN_IF_ERROR(NamePages(input, form.time, info.axes));
  const bool timed = absl::StrContains(info.axes, 'T');
  const int named = info.axes.empty() ? 0 : absl::StrContains(info.axes, 'Z') ? 3 : 2;
  io::Shape shape = named == 0 ? info.shape : SizesOf(info, "ZYXC");
  if (timed && form.time == Intake::Time::kRefused)
    return input.Error("it is a time series, but it must be ", form.description);
  if (timed && form.time == Intake::Time::kChannels && std::ssize(shape) == named)
    shape.push_back(SizesOf(info, "T")[0]);
  const std::optional<int> rank = form.spatial_rank(shape, named);
  if (named == 3 && rank != 3)
    return input.Error("its ", shape[0], " pages are a volume, but it must be ", form.description);
  if (named == 2 && form.spatial_rank({1, 1, 1}, 2) == 3)
    return input.Error("it is one picture, but a volume is a TIFF of several pages or an array");
  if (!rank || (named != 0 && named != *rank && timed)) {
    return input.Error("expected ", form.description, ", but it has ", shape.size(), " axes",
                       shape.size() <= 8 ? ": " + io::ShapeText(shape) : "",
                       form.main && named == 0 ? "; `axes` can say what they are" : "");
  }
  if (named != *rank)
    info.axes = std::string("ZYX").substr(3 - *rank) + (std::ssize(shape) > *rank ? "C" : "");
  return absl::OkStatus();
}

}  // namespace

Intake::Form Intake::Pixels(int spatial_rank, io::Content content) {
  constexpr std::array kDescriptions = {"one value a node", "rows x columns [x channels]",
                                        "slices x rows x columns [x channels]"};
  return {content, kDescriptions.at(spatial_rank - 1),
          [spatial_rank](const io::Shape& shape, int /*named*/) {
            const auto extra = std::ssize(shape) - spatial_rank;
            return extra == 0 || extra == 1 ? std::optional(spatial_rank) : std::nullopt;
          }};
}

Intake::Form Intake::Matrix() {
  return {io::Content::kMatrix, "a matrix", [](const io::Shape& shape, int /*named*/) {
            return shape.size() == 2 ? std::optional(2) : std::nullopt;
          }};
}

Intake::Form Intake::Main(Form form, Time time) {
  form.time = time;
  form.main = true;
  return form;
}

Intake::Form Intake::ImageOrVolume(bool volume) {
  Form form = Pixels(volume ? 3 : 2);
  form.spatial_rank = [otherwise = form.spatial_rank](const io::Shape& shape, int named) {
    return named == 3 ? 3 : otherwise(shape, named);
  };
  return Main(std::move(form));
}

absl::Status Intake::CountPixels(const std::string& field, const io::Shape& shape) {
  const double pixels = io::ArrayInfo{.shape = shape}.SampleCount();
  if (pixels > static_cast<double>(limits_.max_pixels))
    return Exhausted(field, ": it is ", io::ShapeText(shape), ", but max_pixels is ",
                     limits_.max_pixels);
  pixels_ = std::max(pixels_, static_cast<int64_t>(pixels));
  return absl::OkStatus();
}

absl::StatusOr<Input> Intake::Probe(std::string field, const v1::Image& image,
                                    io::Content content) const {
  Input input;
  input.field_ = std::move(field);
  input.image_ = &image;
  input.options_ = {content, limits_.max_jpeg_scans};
  if (IsUnset(image)) return input.Error("it is required");
  const std::string prefix = input.field_ + ": ";
  if (image.has_layout()) {
    GIBBS_ASSIGN_OR_RETURN(input.info_,
                           Prefixed(prefix, ProbeLayout(image.layout(), std::ssize(image.data()))));
    return input;
  }
  GIBBS_ASSIGN_OR_RETURN(io::Array header,
                         Prefixed(prefix, io::ProbeFile(image.data(), input.options_)));
  input.info_ = std::move(header.info);
  input.geometry_ = std::move(header.metadata.geometry);
  return input;
}

// Beside a time series, another input may be a single picture.
absl::Status Intake::ApplyAxesOption(Input& input) {
  io::ArrayInfo& info = input.info_;
  absl::StatusOr<std::string> letters = io::CheckAxes(options_.axes(), info);
  axes_used_ = axes_used_ || letters.ok();
  if (!letters.ok()) {
    absl::Status error = Prefixed(input.field_ + ": ", letters.status());
    unused_axes_.Update(error);
    if (info.axes.starts_with("YX")) return absl::OkStatus();
    letters = io::CheckAxes(Without(Without(options_.axes(), 'T'), 't'), info);
    if (!letters.ok()) return error;
  }
  info.axes = *letters;
  return absl::OkStatus();
}

absl::Status Intake::FollowTime(Input& input) {
  const int count = input.axes_.time_points;
  if (main_axes_.time_points.value_or(count) != count)
    return input.Error("it has ", count, " time points, but another input has ",
                       *main_axes_.time_points);
  main_axes_.time_points = count;
  input.time_ = time_;
  return absl::OkStatus();
}

void Intake::NoteMain(Input& input, bool named_by_user) {
  io::VoxelSize& voxel = input.geometry_.voxel;
  if (const v1::VoxelSize& given = options_.voxel_size(); options_.has_voxel_size())
    voxel = {given.x(), given.y(), given.z(), voxel.unit_metres};
  if (input.axes_.order.size() > main_axes_.stored.size()) {
    main_axes_.stored = input.axes_.order;
    main_axes_.named_by_user = named_by_user;
  }
  if (!located_ && (input.geometry_.ground.is_located() || !input.geometry_.nifti_header.empty()))
    located_ = input;
  validity_bytes_ += io::Validity::Bytes(input.extent(), input.channels());
}

absl::StatusOr<Input> Intake::Admit(Input input, const Form& form) {
  const bool named_by_user = form.main && !options_.axes().empty();
  if (named_by_user) GIBBS_RETURN_IF_ERROR(ApplyAxesOption(input));
  io::ArrayInfo& info = input.info_;
  GIBBS_RETURN_IF_ERROR(FitForm(input, form, info));
  const bool folded = form.time == Time::kChannels;
  GIBBS_RETURN_IF_ERROR(CountPixels(input.field_, SizesOf(info, folded ? "ZYX" : "TZYX")));
  if (const double channels =
          io::ArrayInfo{.shape = SizesOf(info, folded ? "TC" : "C")}.SampleCount();
      channels > kMostChannels)
    return Exhausted(input.field_, ": it has ", channels, " channels or labels, but max_labels is ",
                     kMostChannels);
  input.axes_ = io::Axes(info);
  if (folded) input.axes_.FoldTime();
  if (input.axes_.Has('T') && !folded) {
    input.decoded_ = std::make_shared<std::shared_ptr<const io::Array>>();
    if (form.time == Time::kOneByOne) GIBBS_RETURN_IF_ERROR(FollowTime(input));
  }
  if (form.main) NoteMain(input, named_by_user);
  decoder_bytes_ += info.decoder_bytes;
  return input;
}

absl::StatusOr<Input> Intake::Open(std::string field, const v1::Image& image, const Form& form) {
  GIBBS_ASSIGN_OR_RETURN(Input input, Probe(std::move(field), image, form.content));
  return Admit(std::move(input), form);
}

absl::StatusOr<std::optional<Input>> Intake::OpenIfSet(std::string field, const v1::Image& image,
                                                       const Form& form) {
  if (IsUnset(image)) return std::nullopt;
  return Open(std::move(field), image, form);
}

absl::StatusOr<std::optional<Input>> Intake::OpenLabels(std::string field, const v1::Image& image,
                                                        const io::Axes& axes, io::Content content) {
  if (IsUnset(image)) return std::nullopt;
  GIBBS_ASSIGN_OR_RETURN(Input input, Probe(std::move(field), image, content));
  // Axes without names are those of the main input, with or without its time axis.
  if (io::ArrayInfo& info = input.info_;
      info.axes.empty() || info.axes.find_first_of("PQ") != std::string::npos) {
    for (const std::string& letters :
         {Without(axes.order, 'C'), Without(Without(axes.order, 'C'), 'T')}) {
      if (!io::CheckAxes(letters, info).ok()) continue;
      if (SizesOf({.shape = info.shape, .axes = letters}, "ZYX") == axes.SpatialShape())
        info.axes = letters;
    }
  }
  Form form = Pixels(axes.spatial_rank, content);
  if (main_axes_.time_points) form.time = Time::kOneByOne;
  GIBBS_ASSIGN_OR_RETURN(input, Admit(std::move(input), form));
  GIBBS_RETURN_IF_ERROR(input.RequireExtent(axes, "what it belongs to"));
  GIBBS_RETURN_IF_ERROR(CheckPlace(input));
  return input;
}

absl::StatusOr<std::vector<Input>> Intake::OpenFrames(std::string field, const v1::Image& image) {
  constexpr int kMostFrames = 4096;
  GIBBS_ASSIGN_OR_RETURN(const Input input,
                         Open(std::move(field), image, Main(Pixels(2), Time::kFrames)));
  const int count = input.axes().time_points;
  if (count > kMostFrames)
    return input.Error("it has ", count, " frames, which are too many for a burst");
  std::vector<Input> frames(count, input);
  for (int frame = 0; frame < count; ++frame) frames[frame].axes_.time = frame;
  validity_bytes_ += (count - 1) * io::Validity::Bytes(input.extent(), input.channels());
  return frames;
}

absl::Status Intake::CheckPlace(const Input& input) const {
  if (!located_) return absl::OkStatus();
  const io::Geometry& first = located_->geometry();
  if (io::PointOtherWays(first, input.geometry()))
    return input.Error("its axes point other ways than those of `", located_->field(),
                       "`; reorient it to match");
  if (!io::Disagree(first.ground, input.geometry().ground, input.extent())) return absl::OkStatus();
  return input.Error("it lies at ", io::Describe(input.geometry().ground), ", but `",
                     located_->field(), "` at ", io::Describe(first.ground),
                     "; put both on one grid with gdalwarp");
}

absl::Status Intake::CheckOptionsUsed() const {
  GIBBS_REQUIRE(
      !main_axes_.stored.empty() || (options_.axes().empty() && !options_.has_voxel_size()),
      options_.axes().empty() ? "voxel_size" : "axes",
      ": this job has no image that it applies to");
  return axes_used_ ? absl::OkStatus() : unused_axes_;
}

}  // namespace gibbs::jobs
