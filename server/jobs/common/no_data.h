#pragma once

#include "server/jobs/common/input.h"

namespace gibbs::jobs {

// The samples that hold a file's no-data value. Jobs leave them out, and keep them in the result.
class NoData {
 public:
  explicit NoData(const Input::Picture& picture);

  bool empty() const { return holes_.empty(); }
  // Of pixels that the user wants filled in, where `wanted` is not 0. It may be empty.
  void Forget(const Labeling& wanted);
  // Sets `mask` to 1 where any channel has none, after making it if it is empty.
  void Mark(Labeling& mask) const;
  // Continues their surroundings into those pixels. Returns 0 for them and 1 for the others, or
  // nothing if there are none.
  Image Fill(Image& pixels) const;
  void PutBack(Image& restored) const;

  static double Bytes(const Input& input) {
    return Planes<uint8_t>::Bytes(input.extent(), input.channels()) +
           Image::Bytes(input.extent(), 1);
  }

 private:
  float value_ = 0;
  Planes<uint8_t> holes_;
};

}  // namespace gibbs::jobs
