#include "client/client.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <grpcpp/channel.h>

#include <utility>

#include "client/retries.h"
#include "client/tls_fault.h"
#include "engine/core/large_string.h"
#include "gibbs/v1/service.grpc.pb.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "proto/fields.h"
#include "proto/lent_bytes.h"

namespace gibbs {
namespace {

using Stream = grpc::ClientReaderWriter<grpc::ByteBuffer, v1::RunResponse>;

// As the generated stub's Run(), but for requests that are already serialised.
std::unique_ptr<Stream> OpenRun(grpc::Channel& channel, grpc::ClientContext& context) {
  using grpc::internal::RpcMethod;
  return std::unique_ptr<Stream>(
      grpc::internal::ClientReaderWriterFactory<grpc::ByteBuffer, v1::RunResponse>::Create(
          &channel, RpcMethod("/gibbs.v1.GibbsService/Run", RpcMethod::BIDI_STREAMING), &context));
}

constexpr std::chrono::seconds kQueryTimeout{10};

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// A job whose large inputs follow it in chunks. It can be sent again.
class Upload {
 public:
  explicit Upload(v1::Job job) {
    size_t inline_bytes = 0;
    for (auto& [path, image] : api::ImageFields(job)) {
      if (inline_bytes + image->data().size() <= 2 * api::kChunkBytes) {
        inline_bytes += image->data().size();
        continue;
      }
      image->set_chunked_size(std::ssize(image->data()));
      chunked_.emplace_back(std::move(path), std::exchange(*image->mutable_data(), {}));
    }
    *first_->mutable_job() = std::move(job);
  }

  // Stops early if the server has ended the call; Finish() then tells why. Unless it may be sent
  // `again`, large inputs are freed as they go.
  void Send(Stream& stream, bool again) {
    if (!stream.Write(api::LentBytes::Of(first_))) return;
    for (auto& [path, data] : chunked_) {
      for (size_t offset = 0; offset < data.size(); offset += api::kChunkBytes) {
        v1::RunRequest request;
        request.mutable_chunk()->set_field(path);
        request.mutable_chunk()->mutable_data()->assign(data, offset, api::kChunkBytes);
        if (!stream.Write(api::Lend(std::move(request)))) return;
      }
      if (!again) std::string().swap(data);
    }
  }

 private:
  std::shared_ptr<v1::RunRequest> first_ = std::make_shared<v1::RunRequest>();
  std::vector<std::pair<std::string, std::string>> chunked_;
};

void AddPiece(v1::Output& piece, v1::ProcessResponse& result) {
  if (result.outputs().empty() || result.outputs().rbegin()->index() != piece.index()) {
    v1::Output& whole = *result.add_outputs() = std::move(piece);
    ReserveLarge(*whole.mutable_data(), whole.total_size());
  } else {
    result.mutable_outputs()->rbegin()->mutable_data()->append(piece.data());
  }
}

}  // namespace

void Interrupter::Raise(Request& request) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(request.wanted, true) && request.action) request.action();
  raised_.notify_all();
}

void Interrupter::Arm(Request& request, std::function<void()> action) {
  const std::scoped_lock lock(mutex_);
  request.action = std::move(action);
  if (request.wanted && request.action) request.action();
}

bool Interrupter::Wait(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  return raised_.wait_for(lock, time, [this] { return cancel_.wanted; });
}

absl::StatusOr<Client> Client::Open(const Connection& connection) {
  GIBBS_ASSIGN_OR_RETURN(std::shared_ptr<grpc::Channel> channel, OpenChannel(connection));
  Client client(std::move(channel));
  client.connection_ = connection;
  return client;
}

Client Client::WithDeadline(double seconds) const {
  Client client = *this;
  client.deadline_seconds_ = seconds;
  return client;
}

absl::Status Client::Explained(const grpc::Status& status,
                               const grpc::ClientContext& context) const {
  if (status.error_code() != grpc::UNAVAILABLE ||
      context.GetServerTrailingMetadata().contains(api::kVersionKey))
    return FromGrpc(status);
  const std::string fault = FindTlsFault(connection_);
  return fault.empty() ? FromGrpc(status) : absl::UnavailableError(fault);
}

void Client::Authorize(grpc::ClientContext& context) const {
  if (!connection_.token.empty())
    context.AddMetadata("authorization", "Bearer " + connection_.token);
}

absl::Status Client::Retry(
    Interrupter& interrupter,
    const std::function<grpc::Status(grpc::ClientContext&, bool&)>& attempt) const {
  const absl::Time deadline =
      deadline_seconds_ ? absl::Now() + absl::Seconds(*deadline_seconds_) : absl::InfiniteFuture();
  for (Retries retries(connection_.retry_seconds);;) {
    grpc::ClientContext context;
    Authorize(context);
    context.set_deadline(absl::ToChronoTime(deadline));
    bool started = false;
    const grpc::Status status = attempt(context, started);
    const std::optional<absl::Duration> wait =
        retries.After(status, context, started && !interrupter.Wait({}));
    if (retries.suspect()) {
      return absl::AbortedError(
          "the connection broke twice while this job ran, so it is not sent again: "
          "it may be what brings the server down");
    }
    if (!wait) return started ? FromGrpc(status) : Explained(status, context);
    if (interrupter.Wait(absl::ToChronoMilliseconds(std::min(*wait, deadline - absl::Now()))))
      return absl::CancelledError("the job was cancelled");
  }
}

absl::StatusOr<v1::ProcessResponse> Client::Run(v1::Job job, const EventHandler& on_event,
                                                Interrupter* interrupter) const {
  Interrupter unused;
  Interrupter& control = interrupter != nullptr ? *interrupter : unused;
  Upload upload(std::move(job));
  v1::ProcessResponse result;
  GIBBS_RETURN_IF_ERROR(Retry(control, [&](grpc::ClientContext& context, bool& started) {
    result.Clear();
    context.set_initial_metadata_corked(true);  // The headers travel with the job.
    const std::unique_ptr<Stream> stream = OpenRun(*channel_, context);
    const absl::Cleanup disarm = [&control] { control.Arm(control.cancel_, nullptr); };
    control.Arm(control.cancel_, [&context] { context.TryCancel(); });
    upload.Send(*stream, connection_.retry_seconds > 0);
    {
      const absl::Cleanup stop_writing = [&control] { control.Arm(control.finish_, nullptr); };
      control.Arm(control.finish_, [&stream] {
        v1::RunRequest request;
        request.mutable_finish_now();
        stream->Write(api::Lend(std::move(request)));
      });
      for (v1::RunResponse response; stream->Read(&response);) {
        started = started || response.has_started();
        if (response.has_output()) {
          AddPiece(*response.mutable_output(), result);
        } else if (response.has_summary()) {
          *result.mutable_summary() = std::move(*response.mutable_summary());
        } else if (on_event && !response.has_heartbeat()) {
          on_event(response);
        }
      }
    }
    return stream->Finish();
  }));
  return result;
}

absl::StatusOr<v1::ProcessResponse> Client::Process(v1::Job job) const {
  v1::ProcessRequest request;
  *request.mutable_job() = std::move(job);
  v1::ProcessResponse response;
  Interrupter never;
  GIBBS_RETURN_IF_ERROR(Retry(never, [&](grpc::ClientContext& context, bool& started) {
    grpc::Status status =
        v1::GibbsService::NewStub(channel_)->Process(&context, request, &response);
    // This call has no event to say so.
    started = !absl::StrContains(status.error_message(), "failed to connect");
    return status;
  }));
  return response;
}

absl::StatusOr<v1::GetServerInfoResponse> Client::Info() const {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kQueryTimeout);
  Authorize(context);
  v1::GetServerInfoResponse info;
  const grpc::Status status =
      v1::GibbsService::NewStub(channel_)->GetServerInfo(&context, {}, &info);
  if (!status.ok()) return Explained(status, context);
  return info;
}

absl::Status Client::Health() const {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kQueryTimeout);
  grpc::health::v1::HealthCheckResponse health;
  const grpc::Status status =
      grpc::health::v1::Health::NewStub(channel_)->Check(&context, {}, &health);
  if (!status.ok() || health.status() == grpc::health::v1::HealthCheckResponse::SERVING)
    return Explained(status, context);
  return absl::UnavailableError("the server is not serving");
}

}  // namespace gibbs
