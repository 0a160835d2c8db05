#include "client/client.h"

#include <absl/cleanup/cleanup.h>
#include <grpcpp/create_channel.h>

#include <utility>

#include "gibbs/v1/service.grpc.pb.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "proto/fields.h"
#include "proto/transport.h"

namespace gibbs {
namespace {

using Stream = grpc::ClientReaderWriter<v1::RunRequest, v1::RunResponse>;

constexpr std::chrono::seconds kQueryTimeout{10};

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// Stops early if the server has ended the call; Finish() then tells why.
void SendJob(v1::Job job, Stream& stream) {
  std::vector<std::pair<std::string, std::string>> chunked;
  size_t inline_bytes = 0;
  for (auto& [path, image] : ImageFields(job)) {
    if (inline_bytes + image->data().size() <= 2 * kChunkBytes) {
      inline_bytes += image->data().size();
      continue;
    }
    image->set_chunked_size(std::ssize(image->data()));
    chunked.emplace_back(std::move(path), std::exchange(*image->mutable_data(), {}));
  }
  v1::RunRequest request;
  *request.mutable_job() = std::move(job);
  if (!stream.Write(request)) return;
  for (const auto& [path, data] : chunked) {
    request.mutable_chunk()->set_field(path);
    for (size_t offset = 0; offset < data.size(); offset += kChunkBytes) {
      request.mutable_chunk()->mutable_data()->assign(data, offset, kChunkBytes);
      if (!stream.Write(request)) return;
    }
  }
}

void AddPiece(v1::Output& piece, v1::ProcessResponse& result) {
  if (result.outputs().empty() || result.outputs().rbegin()->index() != piece.index()) {
    v1::Output& whole = *result.add_outputs() = std::move(piece);
    whole.mutable_data()->reserve(whole.total_size());
  } else {
    result.mutable_outputs()->rbegin()->mutable_data()->append(piece.data());
  }
}

}  // namespace

void Interrupter::Raise(Request& request) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(request.wanted, true) && request.action) request.action();
}

void Interrupter::Arm(Request& request, std::function<void()> action) {
  const std::scoped_lock lock(mutex_);
  request.action = std::move(action);
  if (request.wanted && request.action) request.action();
}

Client Client::Connect(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // Images go to the named server and no other.
  for (const auto& [name, value] : kTransportSettings) arguments.SetInt(name, value);
  return Client(grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
}

absl::StatusOr<v1::ProcessResponse> Client::Run(v1::Job job, const EventHandler& on_event,
                                                Interrupter* interrupter) const {
  Interrupter unused;
  Interrupter& control = interrupter != nullptr ? *interrupter : unused;
  grpc::ClientContext context;
  context.set_initial_metadata_corked(true);  // The headers travel with the job.
  const std::unique_ptr<Stream> stream = v1::GibbsService::NewStub(channel_)->Run(&context);
  v1::ProcessResponse result;
  {
    const absl::Cleanup disarm = [&control] {
      control.Arm(control.finish_, nullptr);
      control.Arm(control.cancel_, nullptr);
    };
    control.Arm(control.cancel_, [&context] { context.TryCancel(); });
    SendJob(std::move(job), *stream);
    control.Arm(control.finish_, [&stream] {
      v1::RunRequest request;
      request.mutable_finish_now();
      stream->Write(request);
    });
    for (v1::RunResponse response; stream->Read(&response);) {
      if (response.has_output()) {
        AddPiece(*response.mutable_output(), result);
      } else if (response.has_summary()) {
        *result.mutable_summary() = std::move(*response.mutable_summary());
      } else if (on_event) {
        on_event(response);
      }
    }
  }
  if (const grpc::Status status = stream->Finish(); !status.ok()) return FromGrpc(status);
  return result;
}

absl::StatusOr<v1::ProcessResponse> Client::Process(v1::Job job) const {
  grpc::ClientContext context;
  v1::ProcessRequest request;
  *request.mutable_job() = std::move(job);
  v1::ProcessResponse response;
  const grpc::Status status =
      v1::GibbsService::NewStub(channel_)->Process(&context, request, &response);
  if (!status.ok()) return FromGrpc(status);
  return response;
}

absl::StatusOr<v1::GetServerInfoResponse> Client::Info() const {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kQueryTimeout);
  v1::GetServerInfoResponse info;
  const grpc::Status status =
      v1::GibbsService::NewStub(channel_)->GetServerInfo(&context, {}, &info);
  if (!status.ok()) return FromGrpc(status);
  return info;
}

absl::Status Client::Health() const {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kQueryTimeout);
  grpc::health::v1::HealthCheckResponse health;
  const grpc::Status status =
      grpc::health::v1::Health::NewStub(channel_)->Check(&context, {}, &health);
  if (!status.ok() || health.status() == grpc::health::v1::HealthCheckResponse::SERVING)
    return FromGrpc(status);
  return absl::UnavailableError("the server is not serving");
}

}  // namespace gibbs
