#include "server/calls.h"

#include <grpcpp/server_context.h>

#include "engine/core/instruction_set.h"

namespace gibbs {

// What all RPCs share: being accepted, staying alive while gRPC uses them, and ending.
class Call : public std::enable_shared_from_this<Call> {
 public:
  using Handler = std::function<void(bool ok)>;

  explicit Call(CallHost& host) : host_(host) {
    const std::scoped_lock lock(host_.mutex_);
    ++host_.calls_;
  }
  virtual ~Call() {
    session_.reset();
    context_.reset();
    const std::scoped_lock lock(host_.mutex_);
    if (--host_.calls_ == 0) host_.idle_.notify_all();
  }

  template <class Kind>
  static void Accept(CallHost& host) {
    const std::shared_ptr<Call> call = std::make_shared<Kind>(host);
    void* done = call->Then([raw = call.get()](bool /*ok*/) { raw->Done(); });
    call->context_->AsyncNotifyWhenDone(done);
    call->Request(call->Then([&host, done, raw = call.get()](bool ok) {
      if (!ok) {
        delete static_cast<Handler*>(
            done);  // gRPC never reports the end of a call that never began.
        return;
      }
      Accept<Kind>(host);
      raw->Begin();
    }));
  }

 protected:
  virtual void Request(void* tag) = 0;
  virtual void Begin() = 0;

  // A tag for the completion queue, which keeps this call alive until `handler` has run.
  void* Then(Handler handler = [](bool /*ok*/) {}) {
    return new Handler(
        [self = shared_from_this(), handler = std::move(handler)](bool ok) { handler(ok); });
  }

  // Wraps a listener's function, which a job may call after its call has gone.
  template <class Function>
  auto WhileAlive(Function function) {
    return [weak = weak_from_this(), function](auto value) {
      if (const std::shared_ptr<Call> self = weak.lock()) function(std::move(value));
    };
  }

  void OpenSession(Session::Listener listener) {
    const std::scoped_lock lock(mutex_);
    session_ = std::make_shared<Session>(backend(), context_->peer(), std::move(listener));
    if (closed_) session_->Cancel(Interruption());
  }

  // Counts the job and gives the status to send.
  grpc::Status Conclude(const absl::Status& status) {
    constexpr size_t kMaxMessage = 2000;  // Clients lose a status past 8 kB, escapes included.
    session_->Record(status);
    return {static_cast<grpc::StatusCode>(status.code()),
            std::string(status.message().substr(0, kMaxMessage))};
  }

  Backend& backend() { return host_.backend_; }
  v1::GibbsService::AsyncService& service() { return host_.services_.gibbs; }
  grpc::health::v1::Health::AsyncService& health() { return host_.services_.health; }
  grpc::ServerCompletionQueue* queue() { return &host_.queue_; }
  grpc::ServerContext* context() { return context_.get(); }
  Session& session() { return *session_; }
  std::mutex& mutex() { return mutex_; }
  // Whether nothing more may be sent. The mutex must be held.
  bool& closed() { return closed_; }

 private:
  absl::Status Interruption() const {
    // A client's own timer may fire, and cancel the call, a moment before the server's.
    const auto soon = std::chrono::system_clock::now() + std::chrono::milliseconds(100);
    return soon >= context_->deadline() ? absl::DeadlineExceededError("the deadline passed")
                                        : absl::CancelledError("the call was cancelled");
  }

  void Done() {
    std::unique_lock lock(mutex_);
    closed_ = true;
    const std::shared_ptr<Session> session = session_;
    lock.unlock();
    if (session) session->Cancel(Interruption());
  }

  CallHost& host_;
  std::unique_ptr<grpc::ServerContext> context_ = std::make_unique<grpc::ServerContext>();
  std::mutex mutex_;
  bool closed_ = false;
  std::shared_ptr<Session> session_;
};

namespace {

class RunCall final : public Call {
 public:
  using Call::Call;

 private:
  void Request(void* tag) override {
    service().RequestRun(context(), &stream_, queue(), queue(), tag);
  }

  void Begin() override {
    OpenSession({WhileAlive([this](v1::RunResponse event) { Send(std::move(event)); }),
                 WhileAlive([this](absl::StatusOr<JobResult> result) { End(std::move(result)); })});
    Read();
  }

  void Read() {
    const std::scoped_lock lock(mutex());
    if (closed()) return;
    stream_.Read(&request_, Then([this](bool ok) {
      const absl::Status status =
          ok ? session().Receive(std::move(request_)) : session().EndOfRequests();
      if (!status.ok()) {
        End(status);
      } else if (ok) {
        Read();
      }
    }));
  }

  void Send(v1::RunResponse event) {
    std::unique_lock lock(mutex());
    if (ending_) return;
    outbox_.Push(std::move(event));
    Flush(lock);
  }

  void End(absl::StatusOr<JobResult> result) {
    std::unique_lock lock(mutex());
    if (ending_) return;
    ending_ = result.status();
    if (result.ok()) outbox_.Close(*std::move(result));
    Flush(lock);
  }

  // Starts the next write unless one is under way: gRPC allows one at a time.
  void Flush(std::unique_lock<std::mutex>& lock) {
    if (writing_ || closed()) return;
    const std::optional<v1::RunResponse> response = outbox_.Pop();
    if (response && !response->has_summary()) {
      writing_ = true;
      // The first milliseconds of progress wait for the next write: waking the client for each
      // would take a core from a short job.
      grpc::WriteOptions options;
      if (response->has_progress() && response->progress().seconds() < 0.005)
        options.set_buffer_hint();
      stream_.Write(*response, options, Then([this](bool ok) {
        std::unique_lock relock(mutex());
        writing_ = !ok;
        Flush(relock);
      }));
    } else if (ending_) {
      closed() = true;
      lock.unlock();
      const grpc::Status status = Conclude(*ending_);
      response ? stream_.WriteAndFinish(*response, {}, status, Then())
               : stream_.Finish(status, Then());
    }
  }

  grpc::ServerAsyncReaderWriter<v1::RunResponse, v1::RunRequest> stream_{context()};
  v1::RunRequest request_;
  Outbox outbox_;
  bool writing_ = false;
  std::optional<absl::Status> ending_;
};

class ProcessCall final : public Call {
 public:
  using Call::Call;

 private:
  void Request(void* tag) override {
    service().RequestProcess(context(), &request_, &responder_, queue(), queue(), tag);
  }

  void Begin() override {
    OpenSession({nullptr,
                 WhileAlive([this](absl::StatusOr<JobResult> result) { End(std::move(result)); })});
    v1::RunRequest first;
    *first.mutable_job() = std::move(*request_.mutable_job());
    absl::Status status = session().Receive(std::move(first));
    if (status.ok()) status = session().EndOfRequests();
    if (!status.ok()) End(status);
  }

  void End(absl::StatusOr<JobResult> result) {
    if (const std::scoped_lock lock(mutex()); std::exchange(closed(), true)) return;
    v1::ProcessResponse response;
    absl::Status status = result.status();
    if (result.ok()) {
      for (v1::Output& output : result->outputs) *response.add_outputs() = std::move(output);
      *response.mutable_summary() = std::move(result->summary);
    }
    if (response.ByteSizeLong() > kMaxResponseBytes) {
      status = Exhausted("the result has ", response.ByteSizeLong(),
                         " bytes, past Process's limit of 4 MiB; use Run");
    }
    responder_.Finish(response, Conclude(status), Then());
  }

  v1::ProcessRequest request_;
  grpc::ServerAsyncResponseWriter<v1::ProcessResponse> responder_{context()};
};

class InfoCall final : public Call {
 public:
  using Call::Call;

 private:
  void Request(void* tag) override {
    service().RequestGetServerInfo(context(), &request_, &responder_, queue(), queue(), tag);
  }

  void Begin() override {
    const Limits& limits = backend().limits;
    v1::GetServerInfoResponse info;
    info.set_version(GIBBS_VERSION);
    info.set_instruction_set(InstructionSet());
    info.set_threads(limits.threads);
    for (const std::string& name : JobNames()) info.add_jobs(name);
    v1::ServerLimits& message = *info.mutable_limits();
    message.set_max_pixels(limits.max_pixels);
    message.set_max_upload_bytes(limits.max_upload_bytes);
    message.set_max_message_bytes(kMaxRequestBytes);
    message.set_max_queued_jobs(limits.max_queued_jobs);
    message.set_max_queued_bytes(limits.max_queued_bytes);
    message.set_max_running_jobs(limits.max_running_jobs);
    message.set_memory_budget_bytes(limits.memory_budget_bytes);
    message.set_max_labels(kMaxLabels);
    responder_.Finish(info, grpc::Status::OK, Then());
  }

  v1::GetServerInfoRequest request_;
  grpc::ServerAsyncResponseWriter<v1::GetServerInfoResponse> responder_{context()};
};

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

HealthCheckResponse HealthOf(const HealthCheckRequest& request) {
  const bool known =
      request.service().empty() || request.service() == v1::GibbsService::service_full_name();
  HealthCheckResponse response;
  response.set_status(known ? HealthCheckResponse::SERVING : HealthCheckResponse::SERVICE_UNKNOWN);
  return response;
}

class HealthCheckCall final : public Call {
 public:
  using Call::Call;

 private:
  void Request(void* tag) override {
    health().RequestCheck(context(), &request_, &responder_, queue(), queue(), tag);
  }

  void Begin() override {
    const HealthCheckResponse response = HealthOf(request_);
    const bool known = response.status() != HealthCheckResponse::SERVICE_UNKNOWN;
    responder_.Finish(response,
                      known ? grpc::Status::OK : grpc::Status(grpc::NOT_FOUND, "no such service"),
                      Then());
  }

  HealthCheckRequest request_;
  grpc::ServerAsyncResponseWriter<HealthCheckResponse> responder_{context()};
};

// The status never changes, so the stream says it once and stays open until either side goes.
class HealthWatchCall final : public Call {
 public:
  using Call::Call;

 private:
  void Request(void* tag) override {
    health().RequestWatch(context(), &request_, &writer_, queue(), queue(), tag);
  }
  void Begin() override { writer_.Write(HealthOf(request_), Then()); }

  HealthCheckRequest request_;
  grpc::ServerAsyncWriter<HealthCheckResponse> writer_{context()};
};

}  // namespace

void CallHost::Accept() {
  Call::Accept<HealthCheckCall>(*this);
  Call::Accept<HealthWatchCall>(*this);
  Call::Accept<RunCall>(*this);
  Call::Accept<ProcessCall>(*this);
  Call::Accept<InfoCall>(*this);
}

void CallHost::Poll() {
  void* tag = nullptr;
  bool ok = false;
  while (queue_.Next(&tag, &ok))
    (*std::unique_ptr<Call::Handler>(static_cast<Call::Handler*>(tag)))(ok);
}

void CallHost::WaitForCalls() {
  std::unique_lock lock(mutex_);
  idle_.wait(lock, [this] { return calls_ == 0; });
}

}  // namespace gibbs
