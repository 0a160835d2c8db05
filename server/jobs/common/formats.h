#pragma once

#include <string>

#include "server/jobs/common/output.h"

namespace gibbs::jobs {

// What each file format can hold, and the encoding of planes in it.

// Whether an output is a picture in an input's own units.
bool ShowsInput(v1::OutputKind kind);

// PNG, JPEG, PGM and PPM.
bool HoldsOnlyIntegers(v1::Format format);

// The type and shape of the samples that a request gets, or an error that names a format that fits.
absl::StatusOr<io::ArrayInfo> ChooseSamples(const v1::OutputRequest& request,
                                            const OutputForm& form);

// An upper bound on the memory that Encode takes.
double EncodingBytes(v1::Format format, const io::ArrayInfo& info);

struct Encoded {
  std::string bytes;
  int64_t clipped = 0;  // Samples beyond an integer type's range.
};

// `alpha`, unless empty, is the last channel. `gain` multiplies values that are rounded.
template <class T>
absl::StatusOr<Encoded> Encode(v1::Format format, io::ArrayInfo info, double gain,
                               const Planes<T>& planes, const Planes<T>& alpha,
                               const io::Metadata& metadata);

}  // namespace gibbs::jobs
