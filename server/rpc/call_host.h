#pragma once

#include <grpcpp/completion_queue.h>
#include <condition_variable>
#include <mutex>

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gibbs/v1/service.grpc.pb.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "server/rpc/access.h"
#include "server/rpc/session.h"

namespace gibbs::server {

class Call;

// gRPC reads a unary request before it reports the call. On the wire such a call is a stream of one
// message each way, so all are served as streams, and the caller is checked before anything is
// read.
class StreamedService : public v1::GibbsService::Service {
 public:
  enum Method { kRun, kProcess, kGetServerInfo };  // In the order of service.proto.

  StreamedService() {
    for (const Method method : {kRun, kProcess, kGetServerInfo}) {
      MarkMethodStreamed(method, nullptr);
      MarkMethodAsync(method);
    }
  }

  using Service::RequestAsyncBidiStreaming;
};

struct Services {
  StreamedService gibbs;
  grpc::health::v1::Health::AsyncService health;
};

// Serves the RPCs from a completion queue. gRPC 1.51's callback API would be shorter, but its
// pollers sleep for 100 ms after each idle second, which delays new calls and cancellations.
// gRPC's own health service runs on those pollers, so health is served here too.
class CallHost {
 public:
  CallHost(Backend& backend, Access access, Services& services, grpc::ServerCompletionQueue& queue)
      : backend_(backend), services_(services), queue_(queue) {
    SetAccess(std::move(access));
  }

  // Starts to accept calls of every kind.
  void Accept();

  // Handles events until the queue is shut down. Several threads may do so.
  void Poll();

  // Lets the calls check their time limits. It is called several times a second.
  void Tick();

  // For the calls that begin from now on.
  void SetAccess(Access access);
  // From now on health is NOT_SERVING, and jobs that have not started are sent back.
  void Drain();

  // Sends back the jobs that still run.
  void Abandon();

  // Whether all jobs have been answered within this time.
  bool WaitForJobs(absl::Duration most);

  // After the server has shut down, waits until no call is left to use the queue.
  void WaitForCalls();

  // For the calls.
  Backend& backend() { return backend_; }
  std::shared_ptr<const Access> access();
  Services& services() { return services_; }
  grpc::ServerCompletionQueue& queue() { return queue_; }
  bool draining() const { return draining_; }
  void CountCall();
  void Forget(const Call& call);
  // Watches a job's call, unless the server is draining or has too many.
  absl::Status Admit(const std::shared_ptr<Call>& call, const std::string& caller);
  // Watches a call that is no job.
  void Watch(const std::shared_ptr<Call>& call);

 private:
  struct Watched {
    std::weak_ptr<Call> call;
    std::optional<std::string> caller;  // Of a job.
  };

  std::vector<std::shared_ptr<Call>> WatchedCalls();

  Backend& backend_;
  Services& services_;
  grpc::ServerCompletionQueue& queue_;
  std::atomic<bool> draining_ = false;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::shared_ptr<const Access> access_;
  int calls_ = 0;
  int jobs_ = 0;
  std::map<const Call*, Watched> watched_;
  std::map<std::string, int> jobs_by_caller_;
};

// UNAVAILABLE, with a hint to try another replica at once.
inline absl::Status ShuttingDown() {
  return WithRetryHint(absl::UnavailableError("the server is shutting down"),
                       absl::Milliseconds(50));
}

}  // namespace gibbs::server
