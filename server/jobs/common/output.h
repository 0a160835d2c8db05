#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/io/encoder.h"
#include "engine/io/picture.h"
#include "gibbs/v1/job.pb.h"
#include "server/jobs/common/intake.h"

namespace gibbs::jobs {

// An output that a job offers, described before it exists. Its shape is that of one time point.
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
  bool zero_is_none = false;  // Of labels.
};

// The outputs that a request wants, checked against those on offer, and then their encoded bytes.
class OutputSet {
 public:
  // The first of `offers` is the job's main result.
  static absl::StatusOr<OutputSet> Match(const v1::Job& job, const std::vector<OutputForm>& offers,
                                         const InputAxes& input);

  // An upper bound on the memory that encoding takes.
  double Bytes() const;
  bool Wants(v1::OutputKind kind) const {
    return std::ranges::count(outputs_, kind, &v1::Output::kind) > 0;
  }

  // The outputs lie where an input does, and those that show it keep all its metadata. Those that
  // do not are masked where its samples are invalid.
  void Inherit(io::Metadata metadata, const io::Validity& validity = {});
  void Inherit(const io::Picture& picture) { Inherit(picture.metadata, picture.validity); }

  // Masks those where there is no label, in place of an input's invalid samples.
  void MaskUnlabelled(const Labeling& labels);

  // Takes the current time point of every wanted output of this kind. It is an error if the values
  // do not fit their packing.
  template <class T>
  absl::Status Emit(v1::OutputKind kind, const Planes<T>& planes);
  // The same for one that shows an input, after putting back what that input's invalid samples
  // held. `alpha`, unless empty, is the last channel.
  void EmitPicture(v1::OutputKind kind, Image& pixels, const Image& alpha,
                   const io::Validity& validity);
  void EmitFile(v1::OutputKind kind, const std::string& bytes);

  // The most samples that one output had to clip.
  int64_t clipped() const;
  // Encodes them, once all time points are there.
  absl::StatusOr<std::vector<v1::Output>> Finish() &&;

 private:
  struct Wanted {
    io::Format format;
    io::ArrayInfo info;
    OutputForm form;
    std::string order;                     // Of the main input's axes, as far as it has them.
    std::shared_ptr<io::Encoder> encoder;  // From its first time point on.
  };

  io::Encoder& EncoderOf(Wanted& wanted, const Planes<uint8_t>& mask) const;
  // Whether its samples come in that order.
  bool IsRearranged(const Wanted& wanted) const;

  std::vector<Wanted> wanted_;
  std::vector<v1::Output> outputs_;
  io::Metadata::Keep keep_ = io::Metadata::Keep::kAllButLocation;
  std::optional<int> quality_;
  bool named_by_user_ = false;
  io::Metadata metadata_;
  std::shared_ptr<const Planes<uint8_t>> valid_ = std::make_shared<Planes<uint8_t>>();
};

}  // namespace gibbs::jobs
