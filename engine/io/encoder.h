#pragma once

#include <string>

#include "engine/io/formats.h"

namespace gibbs::io {

// An error, which names a format that fits, unless this one holds such samples on such axes.
absl::Status CheckWritable(Format format, const ArrayInfo& info);

// Gathers planes as the samples of one file, a time point at a time.
class Encoder {
 public:
  // `raster` says all but the samples. `gain` multiplies values that are rounded.
  Encoder(Format format, Raster raster, double gain = 1);

  // An upper bound on the memory that one takes.
  static double Bytes(Format format, const ArrayInfo& info);

  // `alpha`, unless empty, is the last channel. NaN becomes the raster's no-data value.
  template <class T>
  void Append(const Planes<T>& planes, const Planes<T>& alpha = {});

  const ArrayInfo& info() const { return raster_.info; }
  // Samples so far that lay beyond an integer type's range.
  int64_t clipped() const { return clipped_; }

  absl::StatusOr<std::string> Finish() &&;

 private:
  Format format_;
  Raster raster_;
  double gain_;
  int64_t clipped_ = 0;
};

// A flat picture whose values are from 0 to 255.
absl::StatusOr<std::string> EncodeBytes(Format format, const Image& picture);

}  // namespace gibbs::io
