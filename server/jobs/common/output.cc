#include "server/jobs/common/output.h"

#include <absl/strings/str_join.h>

#include <limits>

#include "proto/fields.h"
#include "server/jobs/common/formats.h"

namespace gibbs::jobs {
namespace {

constexpr int kMaxOutputs = 8;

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
    GIBBS_REQUIRE(form != offers.end(), field, "this job has no ", api::ShortName(request.kind()),
                  " output, only ",
                  absl::StrJoin(offers, ", ", [](std::string* text, const OutputForm& offer) {
                    *text += api::ShortName(offer.kind);
                  }));
    GIBBS_ASSIGN_OR_RETURN(const io::ArrayInfo info,
                           Prefixed(field, ChooseSamples(request, *form)));
    set.wanted_.push_back({request.format(), info, *form});
    v1::Output& output = set.outputs_.emplace_back();
    output.set_index(index);
    output.set_kind(form->kind);
    if (info.shape.empty()) continue;
    output.set_spatial_axes(info.spatial_rank);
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
    bytes += EncodingBytes(wanted.format, wanted.info);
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
      if (form.png && HoldsOnlyIntegers(format)) {
        GIBBS_ASSIGN_OR_RETURN(packed, form.png->pack(planes));
        samples = &packed;
      }
    }
    const io::Metadata metadata{ShowsInput(kind) ? metadata_.meaning : io::Meaning(),
                                metadata_.place};
    GIBBS_ASSIGN_OR_RETURN(Encoded encoded,
                           Encode(format, info, form.gain, *samples, alpha, metadata));
    clipped_ = std::max(clipped_, encoded.clipped);
    output.set_data(std::move(encoded.bytes));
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

}  // namespace gibbs::jobs
