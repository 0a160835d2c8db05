#include "server/jobs/output.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <limits>

#include "proto/fields.h"
#include "server/codecs/middlebury.h"
#include "server/codecs/npy.h"
#include "server/codecs/png.h"

namespace gibbs {
namespace {

constexpr int kMaxOutputs = 8;

absl::Status CheckFitsPng(const OutputForm& form) {
  if (form.png) return absl::OkStatus();
  const bool flat = form.spatial_rank == 2 && (form.shape.size() == 2 || form.shape[2] <= 4);
  GIBBS_REQUIRE(flat, "PNG holds one image of up to 4 channels, not ", ShapeText(form.shape),
                "; use NPY");
  GIBBS_REQUIRE(form.stored == SampleType::kUint8 || form.stored == SampleType::kUint16,
                "PNG holds uint8 or uint16 samples, but these are ", SampleTypeName(form.stored),
                "; use NPY");
  return absl::OkStatus();
}

// The type and shape of the samples that a request gets.
absl::StatusOr<ArrayInfo> ChooseSamples(const v1::OutputRequest& request, const OutputForm& form) {
  const v1::Format format = request.format();
  if (form.file_format != v1::FORMAT_UNSPECIFIED) {
    GIBBS_REQUIRE(format == form.file_format || format == v1::FORMAT_UNSPECIFIED, "a ",
                  ShortName(form.kind), " is written as ",
                  absl::AsciiStrToUpper(ShortName(form.file_format)));
    return ArrayInfo{};
  }
  const int64_t channels = form.shape.size() > 2 ? form.shape[2] : 1;
  GIBBS_REQUIRE(format != v1::FORMAT_PLY, "PLY holds a cloud or a mesh; use NPY");
  GIBBS_REQUIRE(format != v1::FORMAT_FLO || form.kind == v1::OUTPUT_KIND_FLOW,
                "FLO holds a flow; use NPY");
  GIBBS_REQUIRE(
      format != v1::FORMAT_PFM || (form.spatial_rank == 2 && (channels == 1 || channels == 3)),
      "PFM holds one image of 1 or 3 channels, not ", ShapeText(form.shape), "; use NPY");
  if (format == v1::FORMAT_PFM || format == v1::FORMAT_FLO)
    return ArrayInfo{SampleType::kFloat32, form.shape};
  if (format != v1::FORMAT_PNG)
    return ArrayInfo{request.rounded() ? form.stored : form.unrounded, form.shape};
  GIBBS_RETURN_IF_ERROR(CheckFitsPng(form));
  return form.png ? ArrayInfo{SampleType::kUint16, form.png->shape}
                  : ArrayInfo{form.stored, form.shape};
}

template <class T>
std::string Encode(v1::Format format, const ArrayInfo& info, double gain, const Planes<T>& planes,
                   const Planes<T>& alpha) {
  std::string bytes = format == v1::FORMAT_NPY   ? NpyHeader(info)
                      : format == v1::FORMAT_PFM ? PfmHeader(info.shape)
                      : format == v1::FORMAT_FLO ? FloHeader(info.shape)
                                                 : "";
  const auto start = std::ssize(bytes);
  AppendSamples(planes, alpha, info.type, gain, bytes);
  if (format == v1::FORMAT_PNG) return EncodePng(info, bytes);
  const auto line = (std::ssize(bytes) - start) / planes.rows();
  for (int row = 0; format == v1::FORMAT_PFM && row < planes.rows() / 2; ++row)
    std::swap_ranges(&bytes[start + row * line], &bytes[start + (row + 1) * line],
                     bytes.end() - (row + 1) * line);
  return bytes;
}

}  // namespace

OutputForm OutputForm::Real(v1::OutputKind kind, Shape shape, int spatial_rank, SampleType stored,
                            double gain) {
  return {kind,
          std::move(shape),
          spatial_rank,
          SampleType::kFloat32,
          IsFloat(stored) ? SampleType::kFloat32 : stored,
          gain};
}

OutputForm OutputForm::Whole(v1::OutputKind kind, const Axes& axes, int greatest) {
  const SampleType type =
      greatest <= std::numeric_limits<uint8_t>::max() ? SampleType::kUint8 : SampleType::kUint16;
  return {kind, axes.SpatialShape(), axes.spatial_rank, type, type, 1};
}

OutputForm OutputForm::Share(v1::OutputKind kind, const Axes& axes) {
  return Real(kind, axes.SpatialShape(), axes.spatial_rank, SampleType::kUint16,
              std::numeric_limits<uint16_t>::max());
}

OutputForm OutputForm::File(v1::OutputKind kind, v1::Format format, double bytes) {
  return {.kind = kind, .file_format = format, .file_bytes = bytes};
}

absl::StatusOr<OutputSet> OutputSet::Match(
    const google::protobuf::RepeatedPtrField<v1::OutputRequest>& requests,
    const std::vector<OutputForm>& offers) {
  GIBBS_REQUIRE(requests.size() <= kMaxOutputs, "outputs: there are ", requests.size(),
                "; the limit is ", kMaxOutputs);
  OutputSet set;
  for (int index = 0; index < std::max(1, requests.size()); ++index) {
    const v1::OutputRequest& request =
        requests.empty() ? v1::OutputRequest::default_instance() : requests[index];
    const std::string field = absl::StrCat("outputs[", index, "]: ");
    const auto form = request.kind() == v1::OUTPUT_KIND_UNSPECIFIED
                          ? offers.begin()
                          : std::ranges::find(offers, request.kind(), &OutputForm::kind);
    GIBBS_REQUIRE(form != offers.end(), field, "this job has no ", ShortName(request.kind()),
                  " output, only ",
                  absl::StrJoin(offers, ", ", [](std::string* text, const OutputForm& offer) {
                    *text += ShortName(offer.kind);
                  }));
    GIBBS_ASSIGN_OR_RETURN(const ArrayInfo info, Prefixed(field, ChooseSamples(request, *form)));
    set.wanted_.push_back({request.format(), info, *form});
    v1::Output& output = set.outputs_.emplace_back();
    output.set_index(index);
    output.set_kind(form->kind);
    if (info.shape.empty()) continue;
    output.mutable_layout()->set_type(static_cast<v1::SampleType>(info.type));
    output.mutable_layout()->mutable_shape()->Add(info.shape.begin(), info.shape.end());
  }
  return set;
}

double OutputSet::Bytes() const {
  double bytes = 0;
  for (const Wanted& wanted : wanted_) {
    bytes += 2 * wanted.form.file_bytes;
    if (wanted.info.shape.empty()) continue;
    // A PNG is built beside its samples, with a filter byte a row and a few rows of scratch.
    const auto rows = static_cast<double>(wanted.info.shape[0]);
    bytes += wanted.format == v1::FORMAT_PNG ? (2.1 + 3 / rows) * wanted.info.Bytes() + rows
                                             : wanted.info.Bytes();
  }
  return bytes;
}

template <class T>
absl::Status OutputSet::Emit(v1::OutputKind kind, const Planes<T>& planes, const Planes<T>& alpha) {
  for (v1::Output& output : outputs_) {
    if (output.kind() != kind) continue;
    const auto& [format, info, form] = wanted_[output.index()];
    const Planes<T>* samples = &planes;
    Planes<T> packed;
    if constexpr (std::is_same_v<T, float>) {
      if (format == v1::FORMAT_PNG && form.png) {
        GIBBS_ASSIGN_OR_RETURN(packed, form.png->pack(planes));
        samples = &packed;
      }
    }
    output.set_data(Encode(format, info, form.gain, *samples, alpha));
    output.set_total_size(std::ssize(output.data()));
  }
  return absl::OkStatus();
}

template absl::Status OutputSet::Emit(v1::OutputKind, const Image&, const Image&);
template absl::Status OutputSet::Emit(v1::OutputKind, const Labeling&, const Labeling&);

void OutputSet::EmitFile(v1::OutputKind kind, const std::string& bytes) {
  for (v1::Output& output : outputs_) {
    if (output.kind() != kind) continue;
    output.set_data(bytes);
    output.set_total_size(std::ssize(bytes));
  }
}

}  // namespace gibbs
