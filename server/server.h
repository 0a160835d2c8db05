#pragma once

#include <memory>
#include <string>

#include "engine/core/status.h"
#include "server/rpc/access.h"
#include "server/scheduling/limits.h"
#include "server/scheduling/telemetry.h"

namespace grpc {
class Channel;
}

namespace gibbs::server {

// By default malloc hands each megabyte-sized message back to the kernel, and faults it in again.
// This changes that for the whole process, so it is for main() to call.
void TuneHeapForMessages();

// The gRPC service with its scheduler and pool of threads. A process has at most one at a time.
class Server {
 public:
  struct Options {
    std::string listen;  // HOST:PORT, where port 0 picks a free one. Empty: in-process only.
    Limits limits;
    Access access;
    LogSink log;
  };

  static absl::StatusOr<std::unique_ptr<Server>> Start(Options options);
  // Sends back the jobs in flight as UNAVAILABLE, and waits for their work to stop.
  ~Server();

  // Health turns to NOT_SERVING, and jobs that have not started are sent back as UNAVAILABLE. A
  // second later the port closes, and clients are told to go elsewhere; running jobs go on.
  void Drain();

  // Whether all jobs have been answered within this time.
  bool WaitForJobs(absl::Duration most);

  // For new calls, and within a second for new connections. It cannot turn TLS on or off.
  void Renew(Access access);

  bool draining() const;
  // Whether a new connection to the port gets an answer from gRPC. It may take a second.
  bool Answers() const;
  int port() const;
  std::shared_ptr<grpc::Channel> InProcessChannel();
  std::shared_ptr<prometheus::Registry> metrics() const;

 private:
  struct State;
  explicit Server(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace gibbs::server
