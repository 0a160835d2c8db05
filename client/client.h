#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/connection.h"
#include "gibbs/v1/service.pb.h"

namespace grpc {
class ClientContext;
class Status;
}  // namespace grpc

namespace gibbs {

// Lets another thread end a running job.
class Interrupter {
 public:
  // The job ends early with its best result so far.
  void FinishNow() { Raise(finish_); }
  // The job ends with CANCELLED.
  void Cancel() { Raise(cancel_); }

 private:
  friend class Client;

  // An action that happens once it is both wanted and possible, in either order.
  struct Request {
    bool wanted = false;
    std::function<void()> action;
  };
  void Raise(Request& request);
  void Arm(Request& request, std::function<void()> action);

  // Returns early, and true, if the job is cancelled.
  bool Wait(std::chrono::milliseconds time);

  std::mutex mutex_;
  std::condition_variable raised_;
  Request finish_;
  Request cancel_;
};

// Runs jobs on a Gibbs server. It may be used from several threads.
class Client {
 public:
  using EventHandler = std::function<void(const v1::RunResponse&)>;

  // It makes no retries.
  explicit Client(std::shared_ptr<grpc::Channel> channel) : channel_(std::move(channel)) {}
  // `address` is HOST:PORT. The connection is made by the first call.
  static Client Connect(const std::string& address) { return Open({address}).value(); }

  static absl::StatusOr<Client> Open(const Connection& connection);

  // The same client, whose jobs each fail with DEADLINE_EXCEEDED after so many seconds, retries
  // included.
  Client WithDeadline(double seconds) const;

  // Sends large inputs in chunks and returns whole outputs. `on_event` sees the queue position, the
  // start, progress and previews; after a retry, from the beginning again.
  absl::StatusOr<v1::ProcessResponse> Run(v1::Job job, const EventHandler& on_event = nullptr,
                                          Interrupter* interrupter = nullptr) const;
  // The same in one message each way: quicker, for inputs up to 16 MiB and outputs up to 4 MiB.
  absl::StatusOr<v1::ProcessResponse> Process(v1::Job job) const;
  absl::StatusOr<v1::GetServerInfoResponse> Info() const;
  // OK if the server reports that it is serving.
  absl::Status Health() const;

 private:
  // Adds the cause, if TLS is why the server could not be reached.
  absl::Status Explained(const grpc::Status& status, const grpc::ClientContext& context) const;
  void Authorize(grpc::ClientContext& context) const;

  // Makes `attempt` with a new context until it succeeds or should not be repeated. It sets its
  // second argument if the job began to run.
  absl::Status Retry(Interrupter& interrupter,
                     const std::function<grpc::Status(grpc::ClientContext&, bool&)>& attempt) const;

  std::shared_ptr<grpc::Channel> channel_;
  Connection connection_{.retry_seconds = 0};
  std::optional<double> deadline_seconds_;
};

}  // namespace gibbs
