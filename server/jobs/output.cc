#include "server/jobs/output.h"

#include <absl/strings/str_join.h>

#include <limits>

#include "proto/fields.h"
#include "server/codecs/npy.h"
#include "server/codecs/png.h"

namespace gibbs {
namespace {

constexpr int kMaxOutputs = 8;

absl::Status CheckFitsPng(const OutputForm& form) {
  const bool flat = form.spatial_rank == 2 && (form.shape.size() == 2 || form.shape[2] <= 4);
  GIBBS_REQUIRE(flat, "PNG holds one image of up to 4 channels, not ", ShapeText(form.shape),
                "; use NPY");
  GIBBS_REQUIRE(form.stored == SampleType::kUint8 || form.stored == SampleType::kUint16,
                "PNG holds uint8 or uint16 samples, but these are ", SampleTypeName(form.stored),
                "; use NPY");
  return absl::OkStatus();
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
    const bool png = request.format() == v1::FORMAT_PNG;
    if (png) GIBBS_RETURN_IF_ERROR(Prefixed(field, CheckFitsPng(*form)));
    const SampleType type = png || request.rounded() ? form->stored : form->unrounded;
    set.wanted_.push_back({request.format(), {type, form->shape}, form->gain});

    v1::Output& output = set.outputs_.emplace_back();
    output.set_index(index);
    output.set_kind(form->kind);
    output.mutable_layout()->set_type(static_cast<v1::SampleType>(type));
    output.mutable_layout()->mutable_shape()->Add(form->shape.begin(), form->shape.end());
  }
  return set;
}

double OutputSet::Bytes() const {
  double bytes = 0;
  for (const Wanted& wanted : wanted_) {
    // A PNG is built beside its samples, with a filter byte a row and a few rows of scratch.
    const auto rows = static_cast<double>(wanted.info.shape[0]);
    bytes += wanted.format == v1::FORMAT_PNG ? (2.1 + 3 / rows) * wanted.info.Bytes() + rows
                                             : wanted.info.Bytes();
  }
  return bytes;
}

template <class T>
void OutputSet::Emit(v1::OutputKind kind, const Planes<T>& planes, const Planes<T>& alpha) {
  for (v1::Output& output : outputs_) {
    if (output.kind() != kind) continue;
    const Wanted& wanted = wanted_[output.index()];
    std::string bytes = wanted.format == v1::FORMAT_NPY ? NpyHeader(wanted.info) : "";
    AppendSamples(planes, alpha, wanted.info.type, wanted.gain, bytes);
    output.set_data(wanted.format == v1::FORMAT_PNG ? EncodePng(wanted.info, bytes)
                                                    : std::move(bytes));
    output.set_total_size(std::ssize(output.data()));
  }
}

template void OutputSet::Emit(v1::OutputKind, const Image&, const Image&);
template void OutputSet::Emit(v1::OutputKind, const Labeling&, const Labeling&);

}  // namespace gibbs
