
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "proto/lent_bytes.h"
#include "proto/transport.h"
#include "server/rpc/call.h"
#include "server/rpc/pace.h"

namespace gibbs::server {
namespace {

// A call that carries a job, by either RPC.
template <StreamedService::Method kMethod, class Response, class Message>
class JobCall : public Call {
 public:
  using Call::Call;

  void Tick(absl::Time now) override {
    const Limits& limits = host().backend().limits;
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Session> session = session_;
    const absl::Status pace = pace_ ? pace_->Check(limits, now) : absl::OkStatus();
    const bool ending = ending_.has_value();
    lock.unlock();
    if (!session) return;
    session->Tick(now);
    if (!pace.ok() && ending) {
      // A client that reads nothing cannot be told why.
      session->Cancel(pace);
      context()->TryCancel();
    } else if (!pace.ok()) {
      Stop(pace);
    } else if (session->RunningFor(now) > absl::Seconds(limits.max_run_seconds)) {
      Stop(absl::DeadlineExceededError(
          absl::StrCat("the job ran past max_run_seconds, which is ", limits.max_run_seconds,
                       "; a time_budget returns the best result so far")));
    } else if (host().draining()) {
      Drain();  // It may have queued again for more memory.
    }
  }

  void Drain() override {
    if (const std::shared_ptr<Session> session = CurrentSession(); session && session->Recall())
      End(ShuttingDown());
  }

  void Abandon() override { Stop(ShuttingDown()); }

 protected:
  // Passes a message to the session. Returns whether to read another.
  virtual absl::StatusOr<bool> Receive(Message message, Session& session) = 0;
  virtual std::function<void(v1::RunResponse)> EventListener() { return nullptr; }
  // Sends the result, if any, and `ending_`.
  virtual void Deliver(std::optional<JobResult> result, std::unique_lock<std::mutex>& lock) = 0;

  // Wraps a listener's function, which a job may call after its call has gone.
  template <class Function>
  auto WhileAlive(Function function) {
    return [weak = weak_from_this(), function](auto value) {
      if (const std::shared_ptr<Call> self = weak.lock()) function(std::move(value));
    };
  }

  // Counts the job and ends the call.
  void Finish(std::optional<Response> last, const absl::Status& status,
              std::unique_lock<std::mutex>& lock) {
    closed_ = true;
    lock.unlock();
    CurrentSession()->Record(status);
    if (const std::string id = CurrentSession()->request_id(); !id.empty())
      context()->AddTrailingMetadata(api::kRequestIdKey, id);
    last ? stream_.WriteAndFinish(api::Lend(*std::move(last)), {}, Answer(status), Then())
         : stream_.Finish(Answer(status), Then());
  }

  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, Message> stream_{context()};
  std::mutex mutex_;
  bool closed_ = false;  // Nothing more may be sent.
  std::optional<absl::Status> ending_;
  std::optional<Pace> pace_;  // While the job is uploaded, and while its result is sent.

 private:
  void Request(void* tag) override {
    host().services().gibbs.RequestAsyncBidiStreaming(kMethod, context(), &stream_, queue(),
                                                      queue(), tag);
  }

  void Begin() override {
    const absl::StatusOr<std::string> caller = Identify();
    const bool has_tokens = host().access()->has_tokens();
    {
      const std::scoped_lock lock(mutex_);
      session_ = std::make_shared<Session>(
          host().backend(),
          JobRecord{.peer = context()->peer(),
                    .caller = caller.value_or(""),
                    .has_token = caller.ok() && has_tokens},
          Session::Listener{EventListener(), WhileAlive([this](absl::StatusOr<JobResult> result) {
                              End(std::move(result));
                            })});
      pace_.emplace(absl::Now());
      if (closed_) session_->Cancel(Interruption());
    }
    const absl::Status admitted =
        caller.ok() ? host().Admit(shared_from_this(), *caller) : caller.status();
    admitted.ok() ? Read() : End(admitted);
  }

  void Read() {
    const std::scoped_lock lock(mutex_);
    if (closed_) return;
    stream_.Read(&message_, Then([this](bool ok) {
      const std::shared_ptr<Session> session = CurrentSession();
      const auto bytes = static_cast<int64_t>(message_.ByteSizeLong());
      const absl::StatusOr<bool> more = ok ? Receive(std::move(message_), *session) : false;
      const absl::Status status = !more.ok() ? more.status()
                                  : *more    ? absl::OkStatus()
                                             : session->EndOfRequests();
      if (!status.ok()) return End(status);
      if (const std::scoped_lock relock(mutex_); pace_ && !ending_)
        session->uploaded() ? pace_.reset() : pace_->Add(bytes, absl::Now());
      if (*more) Read();
    }));
  }

  void End(absl::StatusOr<JobResult> result) {
    std::unique_lock lock(mutex_);
    if (ending_ || closed_) return;
    ending_ = result.status();
    pace_.emplace(absl::Now());
    Deliver(result.ok() ? std::optional(*std::move(result)) : std::nullopt, lock);
  }

  void Stop(const absl::Status& reason) {
    End(reason);
    CurrentSession()->Cancel(reason);
  }

  std::shared_ptr<Session> CurrentSession() {
    const std::scoped_lock lock(mutex_);
    return session_;
  }

  absl::Status Interruption() {
    // A client's own timer may fire, and cancel the call, a moment before the server's.
    const auto soon = std::chrono::system_clock::now() + std::chrono::milliseconds(100);
    return soon >= context()->deadline() ? absl::DeadlineExceededError("the deadline passed")
                                         : absl::CancelledError("the call was cancelled");
  }

  void Done() override {
    std::unique_lock lock(mutex_);
    closed_ = true;
    const std::shared_ptr<Session> session = session_;
    lock.unlock();
    if (session) session->Cancel(Interruption());
  }

  Message message_;
  std::shared_ptr<Session> session_;
};

class RunCall final : public JobCall<StreamedService::kRun, v1::RunResponse, v1::RunRequest> {
 public:
  using JobCall::JobCall;

  // A proxy may answer pings itself, and close a stream that carries nothing.
  void Tick(absl::Time now) override {
    constexpr absl::Duration kMostSilence = absl::Seconds(15);
    JobCall::Tick(now);
    if (const std::scoped_lock lock(mutex_); writing_ || now - last_write_ < kMostSilence) return;
    v1::RunResponse event;
    event.mutable_heartbeat();
    Send(std::move(event));
  }

 private:
  absl::StatusOr<bool> Receive(v1::RunRequest message, Session& session) override {
    GIBBS_RETURN_IF_ERROR(session.Receive(std::move(message)));
    return true;
  }

  std::function<void(v1::RunResponse)> EventListener() override {
    return WhileAlive([this](v1::RunResponse event) { Send(std::move(event)); });
  }

  void Send(v1::RunResponse event) {
    std::unique_lock lock(mutex_);
    if (ending_) return;
    outbox_.Push(std::move(event));
    Flush(lock);
  }

  void Deliver(std::optional<JobResult> result, std::unique_lock<std::mutex>& lock) override {
    if (result) outbox_.Close(*std::move(result));
    Flush(lock);
  }

  // Starts the next write unless one is under way: gRPC allows one at a time.
  void Flush(std::unique_lock<std::mutex>& lock) {
    if (writing_ || closed_) return;
    std::optional<v1::RunResponse> response = outbox_.Pop();
    if (response && !response->has_summary()) {
      writing_ = true;
      last_write_ = absl::Now();
      if (ending_) pace_->Add(std::ssize(response->output().data()), last_write_);
      // The first milliseconds of progress wait for the next write: waking the client for each
      // would take a core from a short job.
      grpc::WriteOptions options;
      if (response->has_progress() && response->progress().seconds() < 0.005)
        options.set_buffer_hint();
      stream_.Write(api::Lend(*std::move(response)), options, Then([this](bool ok) {
                      std::unique_lock relock(mutex_);
                      writing_ = !ok;
                      Flush(relock);
                    }));
    } else if (ending_) {
      Finish(std::move(response), *ending_, lock);
    }
  }

  Outbox outbox_;
  bool writing_ = false;
  absl::Time last_write_ = absl::Now();
};

class ProcessCall final
    : public JobCall<StreamedService::kProcess, v1::ProcessResponse, v1::ProcessRequest> {
 public:
  using JobCall::JobCall;

 private:
  absl::StatusOr<bool> Receive(v1::ProcessRequest message, Session& session) override {
    v1::RunRequest first;
    *first.mutable_job() = std::move(*message.mutable_job());
    GIBBS_RETURN_IF_ERROR(session.Receive(std::move(first)));
    return false;
  }

  void Deliver(std::optional<JobResult> result, std::unique_lock<std::mutex>& lock) override {
    if (!result) return Finish(std::nullopt, *ending_, lock);
    v1::ProcessResponse response;
    for (v1::Output& output : result->outputs) *response.add_outputs() = std::move(output);
    *response.mutable_summary() = std::move(result->summary);
    if (response.ByteSizeLong() <= kMaxResponseBytes)
      return Finish(std::move(response), absl::OkStatus(), lock);
    Finish(std::nullopt,
           Exhausted("the result has ", response.ByteSizeLong(),
                     " bytes, past Process's limit of 4 MiB; use Run"),
           lock);
  }
};

}  // namespace

void AcceptJobCalls(CallHost& host) {
  Call::Accept<RunCall>(host);
  Call::Accept<ProcessCall>(host);
}

}  // namespace gibbs::server
