#include "server/jobs/common/output.h"

#include <absl/strings/str_join.h>

#include <limits>

#include "proto/fields.h"
#include "server/jobs/common/enums.h"

namespace gibbs::jobs {
namespace {

static_assert(SameNumbers<io::SampleType>(v1::SampleType_MAX,
                                          {{io::SampleType::kUint8, v1::SAMPLE_TYPE_UINT8},
                                           {io::SampleType::kInt8, v1::SAMPLE_TYPE_INT8},
                                           {io::SampleType::kUint16, v1::SAMPLE_TYPE_UINT16},
                                           {io::SampleType::kInt16, v1::SAMPLE_TYPE_INT16},
                                           {io::SampleType::kUint32, v1::SAMPLE_TYPE_UINT32},
                                           {io::SampleType::kInt32, v1::SAMPLE_TYPE_INT32},
                                           {io::SampleType::kUint64, v1::SAMPLE_TYPE_UINT64},
                                           {io::SampleType::kInt64, v1::SAMPLE_TYPE_INT64},
                                           {io::SampleType::kFloat32, v1::SAMPLE_TYPE_FLOAT32},
                                           {io::SampleType::kFloat64, v1::SAMPLE_TYPE_FLOAT64}}));
static_assert(SameNumbers<io::Format>(v1::Format_MAX,
                                      {{io::Format::kPng, v1::FORMAT_PNG},
                                       {io::Format::kNpy, v1::FORMAT_NPY},
                                       {io::Format::kPfm, v1::FORMAT_PFM},
                                       {io::Format::kFlo, v1::FORMAT_FLO},
                                       {io::Format::kPly, v1::FORMAT_PLY},
                                       {io::Format::kTiff, v1::FORMAT_TIFF},
                                       {io::Format::kJpeg, v1::FORMAT_JPEG},
                                       {io::Format::kPgm, v1::FORMAT_PGM},
                                       {io::Format::kPpm, v1::FORMAT_PPM},
                                       {io::Format::kNifti, v1::FORMAT_NIFTI},
                                       {io::Format::kNiftiGzip, v1::FORMAT_NIFTI_GZIP},
                                       {io::Format::kWebp, v1::FORMAT_WEBP}}));

constexpr int kMaxOutputs = 8;

// Whether an output is a picture in an input's own units.
bool ShowsInput(v1::OutputKind kind) {
  return kind == v1::OUTPUT_KIND_IMAGE || kind == v1::OUTPUT_KIND_CUTOUT ||
         kind == v1::OUTPUT_KIND_WARPED;
}

io::SampleType ChooseType(const io::FileFormat& format, const OutputForm& form, bool rounded) {
  using enum io::FileFormat::Samples;
  switch (format.samples) {
    case kOnRequest:
      return rounded ? form.stored : form.unrounded;
    case kInputType:
      return form.gain == 1 ? form.stored : form.unrounded;
    case kFloats:
      return io::SampleType::kFloat32;
    case kBytes:
    case kBytesOrWords:
      break;
  }
  return form.png ? io::SampleType::kUint16 : form.stored;
}

// The samples that a request gets, or an error that names a format that fits.
absl::StatusOr<io::ArrayInfo> ChooseSamples(const v1::OutputRequest& request,
                                            const OutputForm& form, const v1::RunOptions& options,
                                            const InputAxes& input) {
  const io::FileFormat& format = io::Describe(static_cast<io::Format>(request.format()));
  const std::string kind = api::ShortName(form.kind);
  if (form.file_format != v1::FORMAT_UNSPECIFIED) {
    GIBBS_REQUIRE(
        request.format() == form.file_format || request.format() == v1::FORMAT_UNSPECIFIED, "a ",
        kind, " is written as ", io::Describe(static_cast<io::Format>(form.file_format)).name);
    GIBBS_REQUIRE(input.time_points.value_or(1) == 1, "a ", kind, " holds one time point");
    return io::ArrayInfo{};
  }
  GIBBS_REQUIRE(format.format != io::Format::kPly, "PLY holds a cloud or a mesh; use NPY");
  GIBBS_REQUIRE(format.format != io::Format::kFlo || form.kind == v1::OUTPUT_KIND_FLOW,
                "FLO holds a flow; use NPY");
  const bool lossy = format.lossy || (format.format == io::Format::kWebp && options.has_quality());
  GIBBS_REQUIRE(!lossy || ShowsInput(form.kind) || form.kind == v1::OUTPUT_KIND_OVERLAY ||
                    form.kind == v1::OUTPUT_KIND_PICTURE,
                format.name, " would change the values of the ", kind, "; use PNG, TIFF or NPY");
  io::ArrayInfo info{
      .type = ChooseType(format, form, request.rounded()),
      .shape = form.png && format.holds_only_integers() ? form.png->shape : form.shape};
  info.axes = io::Axes(info.shape, form.spatial_rank).order;
  if (input.time_points && (*input.time_points > 1 || format.channels.empty())) {
    info.shape.insert(info.shape.begin(), *input.time_points);
    info.axes = absl::StrCat("T", info.axes);
  }
  GIBBS_RETURN_IF_ERROR(io::CheckWritable(format.format, info));
  return info;
}

// An output's letters in the input's order. Only a picture's channels are the input's; others stay
// last.
std::string OrderLike(const std::string& stored, const std::string& own, bool picture) {
  std::string order = stored;
  std::erase_if(order, [&](char letter) {
    return own.find(letter) == std::string::npos || (letter == 'C' && !picture);
  });
  if (own.ends_with('C') && order.find('C') == std::string::npos) order += 'C';
  return order.size() == own.size() ? order : own;
}

io::Metadata::Keep KeepOf(v1::KeptMetadata option) {
  using enum io::Metadata::Keep;
  return option == v1::KEPT_METADATA_ALL    ? kAll
         : option == v1::KEPT_METADATA_NONE ? kNone
                                            : kAllButLocation;
}

}  // namespace

OutputForm OutputForm::Real(v1::OutputKind kind, io::Shape shape, int spatial_rank,
                            io::SampleType stored, double gain) {
  return {kind,
          std::move(shape),
          spatial_rank,
          io::SampleType::kFloat32,
          stored == io::SampleType::kFloat16 ? io::SampleType::kFloat32 : stored,
          gain};
}

OutputForm OutputForm::Whole(v1::OutputKind kind, const io::Axes& axes, int greatest) {
  const io::SampleType type = greatest <= std::numeric_limits<uint8_t>::max()
                                  ? io::SampleType::kUint8
                                  : io::SampleType::kUint16;
  return {kind, axes.SpatialShape(), axes.spatial_rank, type, type, 1};
}

OutputForm OutputForm::Share(v1::OutputKind kind, const io::Axes& axes) {
  return Real(kind, axes.SpatialShape(), axes.spatial_rank, io::SampleType::kUint16,
              std::numeric_limits<uint16_t>::max());
}

OutputForm OutputForm::File(v1::OutputKind kind, v1::Format format, double bytes) {
  return {.kind = kind, .file_format = format, .file_bytes = bytes};
}

absl::StatusOr<OutputSet> OutputSet::Match(const v1::Job& job,
                                           const std::vector<OutputForm>& offers,
                                           const InputAxes& input) {
  const auto& requests = job.outputs();
  GIBBS_REQUIRE(requests.size() <= kMaxOutputs, "outputs: there are ", requests.size(),
                "; the limit is ", kMaxOutputs);
  OutputSet set;
  set.keep_ = KeepOf(job.options().metadata());
  if (job.options().has_quality()) set.quality_ = job.options().quality();
  set.named_by_user_ = input.named_by_user;
  for (int index = 0; index < std::max(1, requests.size()); ++index) {
    const v1::OutputRequest& request =
        requests.empty() ? v1::OutputRequest::default_instance() : requests[index];
    const std::string field = absl::StrCat("outputs[", index, "]: ");
    const auto form = request.kind() == v1::OUTPUT_KIND_UNSPECIFIED
                          ? offers.begin()
                          : std::ranges::find(offers, request.kind(), &OutputForm::kind);
    GIBBS_REQUIRE(form != offers.end(), field, "this job has no ", api::ShortName(request.kind()),
                  " output, only ",
                  absl::StrJoin(offers, ", ", [](std::string* text, const OutputForm& offer) {
                    *text += api::ShortName(offer.kind);
                  }));
    GIBBS_ASSIGN_OR_RETURN(const io::ArrayInfo info,
                           Prefixed(field, ChooseSamples(request, *form, job.options(), input)));
    set.wanted_.push_back({static_cast<io::Format>(request.format()), info, *form,
                           OrderLike(input.stored, info.axes, ShowsInput(form->kind))});
    v1::Output& output = set.outputs_.emplace_back();
    output.set_index(index);
    output.set_kind(form->kind);
  }
  return set;
}

bool OutputSet::IsRearranged(const Wanted& wanted) const {
  return named_by_user_ && wanted.order != wanted.info.axes &&
         (wanted.format == io::Format::kRaw || wanted.format == io::Format::kNpy);
}

double OutputSet::Bytes() const {
  double bytes = 0;
  for (const Wanted& wanted : wanted_) {
    bytes += 2 * wanted.form.file_bytes;
    if (wanted.info.shape.empty()) continue;
    bytes += (IsRearranged(wanted) ? 2 : 1) * io::Encoder::Bytes(wanted.format, wanted.info);
  }
  return bytes;
}

void OutputSet::Inherit(io::Metadata metadata, const io::Validity& validity) {
  metadata.Prune(keep_);
  metadata_ = std::move(metadata);
  valid_ = std::make_shared<Planes<uint8_t>>(validity.Mask());
}

void OutputSet::MaskUnlabelled(const Labeling& labels) {
  if (std::ranges::all_of(wanted_, [](const Wanted& own) { return own.form.zero_is_none; })) return;
  Planes<uint8_t> mask(labels.extent(), 1);
  const int64_t none = SumOverRows(mask.extent(), 1, int64_t{0}, [&](int row, int64_t& sum) {
    std::transform(labels.Row(row), labels.Row(row) + mask.width(), mask.Row(row),
                   [](Label label) { return label != 0; });
    sum += std::count(mask.Row(row), mask.Row(row) + mask.width(), 0);
  });
  if (none > 0) valid_ = std::make_shared<Planes<uint8_t>>(std::move(mask));
}

io::Encoder& OutputSet::EncoderOf(Wanted& wanted, const Planes<uint8_t>& mask) const {
  if (wanted.encoder) return *wanted.encoder;
  const OutputForm& form = wanted.form;
  using enum io::Raster::Role;
  io::Raster raster{
      .info = wanted.info,
      .role = ShowsInput(form.kind)                 ? kPicture
              : form.kind == v1::OUTPUT_KIND_LABELS ? kLabels
                                                    : kOther,
      .metadata = ShowsInput(form.kind) ? metadata_ : io::Metadata{.geometry = metadata_.geometry},
      .page_order = wanted.order,
      .array_order = IsRearranged(wanted) ? wanted.order : "",
      .quality = quality_};
  const io::Axes axes(wanted.info);
  if (form.zero_is_none) {
    if (wanted.format == io::Format::kTiff && metadata_.geometry.ground.is_located())
      raster.metadata.photometric.no_data = 0;
  } else if (!mask.empty() && mask.extent() == axes.extent &&
             axes.extent.depth * axes.time_points == 1) {
    raster.mask = mask.Clone();
  }
  wanted.encoder = std::make_shared<io::Encoder>(wanted.format, std::move(raster), form.gain);
  return *wanted.encoder;
}

template <class T>
absl::Status OutputSet::Emit(v1::OutputKind kind, const Planes<T>& planes) {
  for (Wanted& wanted : wanted_) {
    if (wanted.form.kind != kind) continue;
    if constexpr (std::is_same_v<T, float>) {
      if (wanted.form.png && io::Describe(wanted.format).holds_only_integers()) {
        GIBBS_ASSIGN_OR_RETURN(const Image packed, wanted.form.png->pack(planes));
        EncoderOf(wanted, *valid_).Append(packed);
        continue;
      }
    }
    EncoderOf(wanted, *valid_).Append(planes);
  }
  return absl::OkStatus();
}

template absl::Status OutputSet::Emit(v1::OutputKind, const Image&);
template absl::Status OutputSet::Emit(v1::OutputKind, const Labeling&);

void OutputSet::EmitPicture(v1::OutputKind kind, Image& pixels, const Image& alpha,
                            const io::Validity& validity) {
  validity.PutBack(pixels);
  for (Wanted& wanted : wanted_) {
    if (wanted.form.kind == kind) EncoderOf(wanted, validity.FileMask()).Append(pixels, alpha);
  }
}

int64_t OutputSet::clipped() const {
  int64_t most = 0;
  for (const Wanted& wanted : wanted_)
    most = std::max(most, wanted.encoder ? wanted.encoder->clipped() : 0);
  return most;
}

absl::StatusOr<std::vector<v1::Output>> OutputSet::Finish() && {
  for (v1::Output& output : outputs_) {
    Wanted& wanted = wanted_[output.index()];
    if (!wanted.encoder) continue;
    const io::ArrayInfo info = wanted.encoder->info();
    output.set_axes(IsRearranged(wanted) ? wanted.order : info.axes);
    output.set_spatial_axes(wanted.form.spatial_rank);
    output.mutable_layout()->set_type(static_cast<v1::SampleType>(info.type));
    for (const char letter : output.axes())
      output.mutable_layout()->add_shape(static_cast<int>(info.shape[info.axes.find(letter)]));
    GIBBS_ASSIGN_OR_RETURN(*output.mutable_data(), std::move(*wanted.encoder).Finish());
    output.set_total_size(std::ssize(output.data()));
  }
  return std::move(outputs_);
}

void OutputSet::EmitFile(v1::OutputKind kind, const std::string& bytes) {
  for (v1::Output& output : outputs_) {
    if (output.kind() != kind) continue;
    output.set_data(bytes);
    output.set_total_size(std::ssize(bytes));
  }
}

}  // namespace gibbs::jobs
