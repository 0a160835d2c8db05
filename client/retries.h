#pragma once

#include <absl/random/random.h>
#include <absl/strings/numbers.h>
#include <absl/time/clock.h>
#include <grpcpp/client_context.h>

#include <algorithm>
#include <optional>

#include "proto/transport.h"

namespace gibbs {

// Decides whether a failed call is made again.
class Retries {
 public:
  explicit Retries(double seconds) : patience_(absl::Seconds(seconds)) {}

  // The connection broke twice while the job ran. It may be what brought those servers down.
  bool suspect() const { return broken_runs_ >= 2; }

  // How long to wait first, or nothing to give up.
  std::optional<absl::Duration> After(const grpc::Status& status,
                                      const grpc::ClientContext& context, bool started) {
    constexpr int kMostUnanswered = 5;
    if (status.ok()) return std::nullopt;
    deadline_ = std::min(deadline_, absl::Now() + patience_);
    const auto& trailers = context.GetServerTrailingMetadata();
    absl::Duration wait;
    if (const auto hint = trailers.find(api::kRetryHintKey); hint != trailers.end()) {
      int milliseconds = 0;
      if (!absl::SimpleAtoi(absl::string_view(hint->second.data(), hint->second.size()),
                            &milliseconds))
        return std::nullopt;
      wait = absl::Milliseconds(milliseconds);
      unanswered_ = 0;
    } else {
      // A proxy reports a replica that died with any of these.
      const grpc::StatusCode code = status.error_code();
      const bool broken = code == grpc::UNAVAILABLE || code == grpc::CANCELLED ||
                          code == grpc::INTERNAL || code == grpc::UNKNOWN;
      if (!broken || trailers.contains(api::kVersionKey)) return std::nullopt;
      broken_runs_ += started ? 1 : 0;
      if (suspect() || unanswered_ == kMostUnanswered) return std::nullopt;
      wait = absl::Milliseconds(50 << unanswered_++);
    }
    // Clients that were refused together should not return together.
    absl::InsecureBitGen random;
    wait *= absl::Uniform(random, 1.0, 2.0);
    return absl::Now() + wait <= deadline_ ? std::optional(wait) : std::nullopt;
  }

 private:
  absl::Duration patience_;
  absl::Time deadline_ = absl::InfiniteFuture();
  int broken_runs_ = 0;
  int unanswered_ = 0;  // In a row.
};

}  // namespace gibbs
