#pragma once

#include <grpcpp/completion_queue.h>

#include <condition_variable>
#include <mutex>

#include "gibbs/v1/service.grpc.pb.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "server/session.h"

namespace gibbs {

struct Services {
  v1::GibbsService::AsyncService gibbs;
  grpc::health::v1::Health::AsyncService health;
};

// Serves the RPCs from a completion queue. gRPC 1.51's callback API would be shorter, but its
// pollers sleep for 100 ms after each idle second, which delays new calls and cancellations.
// gRPC's own health service runs on those pollers, so health is served here too.
class CallHost {
 public:
  CallHost(Backend& backend, Services& services, grpc::ServerCompletionQueue& queue)
      : backend_(backend), services_(services), queue_(queue) {}

  // Starts to accept calls of every kind.
  void Accept();
  // Handles events until the queue is shut down. Several threads may do so.
  void Poll();
  // After the server has shut down, waits until no call is left to use the queue.
  void WaitForCalls();

 private:
  friend class Call;

  Backend& backend_;
  Services& services_;
  grpc::ServerCompletionQueue& queue_;
  std::mutex mutex_;
  std::condition_variable idle_;
  int calls_ = 0;
};

}  // namespace gibbs
