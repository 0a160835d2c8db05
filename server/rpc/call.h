#pragma once

#include <grpcpp/server_context.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "server/rpc/call_host.h"

namespace gibbs::server {

// What all RPCs share: being accepted, staying alive while gRPC uses them, and ending.
class Call : public std::enable_shared_from_this<Call> {
 public:
  using Handler = std::function<void(bool ok)>;

  explicit Call(CallHost& host) : host_(host) { host_.CountCall(); }

  virtual ~Call() {
    context_.reset();
    host_.Forget(*this);
  }

  template <class Kind>
  static void Accept(CallHost& host) {
    const std::shared_ptr<Call> call = std::make_shared<Kind>(host);
    void* done = call->Then([raw = call.get()](bool /*ok*/) { raw->Done(); });
    call->context_->AsyncNotifyWhenDone(done);
    call->Request(call->Then([&host, done, raw = call.get()](bool ok) {
      if (!ok) {
        // gRPC never reports the end of a call that never began.
        delete static_cast<Handler*>(done);
        return;
      }
      Accept<Kind>(host);
      raw->Begin();
    }));
  }

  // The host calls these, from another thread, once it has admitted or been told to watch the call.
  virtual void Tick(absl::Time /*now*/) {}
  virtual void Drain() {}
  virtual void Abandon() {}  // The grace period is over.

 protected:
  virtual void Request(void* tag) = 0;
  virtual void Begin() = 0;
  virtual void Done() {}

  // A tag for the completion queue, which keeps this call alive until `handler` has run.
  void* Then(Handler handler = [](bool /*ok*/) {}) {
    return new Handler(
        [self = shared_from_this(), handler = std::move(handler)](bool ok) { handler(ok); });
  }

  // Who is calling, or UNAUTHENTICATED.
  absl::StatusOr<std::string> Identify();

  // The status to send. It sets the trailers that go with it.
  grpc::Status Answer(const absl::Status& status);

  CallHost& host() { return host_; }
  grpc::ServerCompletionQueue* queue() { return &host_.queue(); }
  grpc::ServerContext* context() { return context_.get(); }

 private:
  CallHost& host_;
  std::unique_ptr<grpc::ServerContext> context_ = std::make_unique<grpc::ServerContext>();
};

// Each starts to accept the calls of one source file.
void AcceptJobCalls(CallHost& host);
void AcceptQueries(CallHost& host);

}  // namespace gibbs::server
