#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/core/status.h"
#include "engine/io/conversion.h"
#include "engine/mrf/model.h"
#include "gibbs/v1/image.pb.h"

namespace gibbs::jobs {

// An output that a job offers, described before it exists.
struct OutputForm {
  // Real values: unrounded FLOAT32, or `stored` where the format or the request asks for rounding.
  static OutputForm Real(v1::OutputKind kind, io::Shape shape, int spatial_rank,
                         io::SampleType stored, double gain = 1);
  // Whole numbers from 0 to `greatest`, one a pixel.
  static OutputForm Whole(v1::OutputKind kind, const io::Axes& axes, int greatest);
  // One value from 0 to 1 a pixel; in PNG, from 0 to 65535.
  static OutputForm Share(v1::OutputKind kind, const io::Axes& axes);

  // One that the job encodes itself, in at most so many bytes.
  static OutputForm File(v1::OutputKind kind, v1::Format format, double bytes);

  // How values become the uint16 samples of a PNG, PGM or PPM, where that is more than rounding.
  struct Packing {
    io::Shape shape;
    absl::StatusOr<Image> (*pack)(const Image&);
  };

  v1::OutputKind kind;
  io::Shape shape;
  int spatial_rank;
  io::SampleType unrounded;
  io::SampleType stored;
  double gain;  // Multiplies values that are rounded to `stored`.
  std::optional<Packing> png;
  v1::Format file_format = v1::FORMAT_UNSPECIFIED;
  double file_bytes = 0;
};

// The outputs that a request wants, checked against those on offer, and then their encoded bytes.
class OutputSet {
 public:
  // The first of `offers` is the job's main result.
  static absl::StatusOr<OutputSet> Match(
      const google::protobuf::RepeatedPtrField<v1::OutputRequest>& requests,
      const std::vector<OutputForm>& offers);

  // An upper bound on the memory that encoding takes.
  double Bytes() const;

  bool Wants(v1::OutputKind kind) const {
    return std::ranges::count(outputs_, kind, &v1::Output::kind) > 0;
  }

  // The outputs lie where this input does, and those that show it keep what its samples mean.
  void Inherit(io::Metadata metadata) { metadata_ = std::move(metadata); }

  // Encodes every wanted output of this kind. `alpha`, unless empty, is the last channel. It is an
  // error if the values do not fit their packing.
  template <class T>
  absl::Status Emit(v1::OutputKind kind, const Planes<T>& planes, const Planes<T>& alpha = {});

  void EmitFile(v1::OutputKind kind, const std::string& bytes);

  // The most samples that one output had to clip.
  int64_t clipped() const { return clipped_; }

  std::vector<v1::Output> Take() && { return std::move(outputs_); }

 private:
  struct Wanted {
    v1::Format format;
    io::ArrayInfo info;
    OutputForm form;
  };

  std::vector<Wanted> wanted_;
  std::vector<v1::Output> outputs_;
  io::Metadata metadata_;
  int64_t clipped_ = 0;
};

}  // namespace gibbs::jobs
