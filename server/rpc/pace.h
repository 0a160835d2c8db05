#pragma once

#include <absl/time/time.h>

#include <cstdint>

#include "engine/core/status.h"
#include "server/scheduling/limits.h"

namespace gibbs::server {

// Watches that an upload or a download keeps moving, so that it does not hold its place for ever.
class Pace {
 public:
  explicit Pace(absl::Time start) : start_(start), last_(start) {}

  void Add(int64_t bytes, absl::Time now) {
    bytes_ += bytes;
    last_ = now;
  }

  absl::Status Check(const Limits& limits, absl::Time now) const {
    const absl::Duration idle = absl::Seconds(limits.max_idle_seconds);
    if (now - last_ > idle)
      return absl::DeadlineExceededError(absl::StrCat(
          "no message passed within max_idle_seconds, which is ", limits.max_idle_seconds));
    if (now - start_ > idle + absl::Seconds(bytes_) / limits.min_bytes_per_second)
      return absl::DeadlineExceededError(
          absl::StrCat("the transfer is slower than min_bytes_per_second, which is ",
                       limits.min_bytes_per_second));
    return absl::OkStatus();
  }

 private:
  absl::Time start_;
  absl::Time last_;
  int64_t bytes_ = 0;
};

}  // namespace gibbs::server
