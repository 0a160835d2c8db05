
#include <string>
#include <utility>

#include "engine/core/instruction_set.h"
#include "server/rpc/call.h"

namespace gibbs::server {
namespace {

v1::GetServerInfoResponse Describe(const Limits& limits) {
  v1::GetServerInfoResponse info;
  info.set_version(GIBBS_VERSION);
  info.set_instruction_set(InstructionSet());
  info.set_threads(limits.threads);
  for (const std::string& name : jobs::JobNames()) info.add_jobs(name);
  v1::ServerLimits& message = *info.mutable_limits();
  message.set_max_pixels(limits.max_pixels);
  message.set_max_upload_bytes(limits.max_upload_bytes);
  message.set_max_message_bytes(kMaxRequestBytes);
  message.set_max_queued_jobs(limits.max_queued_jobs);
  message.set_max_queued_bytes(limits.max_queued_bytes);
  message.set_max_running_jobs(limits.max_running_jobs);
  message.set_memory_budget_bytes(limits.memory_budget_bytes);
  message.set_max_labels(limits.max_labels);
  message.set_max_frames(limits.max_frames);
  message.set_max_run_seconds(limits.max_run_seconds);
  return info;
}

// Its request is empty, but gRPC's newer in-process transport drops an answer that precedes it.
class InfoCall final : public Call {
 public:
  using Call::Call;

 private:
  void Request(void* tag) override {
    host().services().gibbs.RequestAsyncBidiStreaming(StreamedService::kGetServerInfo, context(),
                                                      &stream_, queue(), queue(), tag);
  }

  void Begin() override {
    if (const absl::Status status = Identify().status(); !status.ok())
      return stream_.Finish(Answer(status), Then());
    stream_.Read(&request_, Then([this](bool /*ok*/) {
      stream_.WriteAndFinish(Describe(host().backend().limits), {}, grpc::Status::OK, Then());
    }));
  }

  v1::GetServerInfoRequest request_;
  grpc::ServerAsyncReaderWriter<v1::GetServerInfoResponse, v1::GetServerInfoRequest> stream_{
      context()};
};

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

HealthCheckResponse HealthOf(const HealthCheckRequest& request, bool draining) {
  const bool known =
      request.service().empty() || request.service() == v1::GibbsService::service_full_name();
  HealthCheckResponse response;
  response.set_status(!known     ? HealthCheckResponse::SERVICE_UNKNOWN
                      : draining ? HealthCheckResponse::NOT_SERVING
                                 : HealthCheckResponse::SERVING);
  return response;
}

// Health needs no token, since probes have none.
class HealthCheckCall final : public Call {
 public:
  using Call::Call;

 private:
  void Request(void* tag) override {
    host().services().health.RequestCheck(context(), &request_, &responder_, queue(), queue(), tag);
  }

  void Begin() override {
    const HealthCheckResponse response = HealthOf(request_, host().draining());
    const bool known = response.status() != HealthCheckResponse::SERVICE_UNKNOWN;
    responder_.Finish(response,
                      known ? grpc::Status::OK : grpc::Status(grpc::NOT_FOUND, "no such service"),
                      Then());
  }

  HealthCheckRequest request_;
  grpc::ServerAsyncResponseWriter<HealthCheckResponse> responder_{context()};
};

// It says the status, and again when that changes.
class HealthWatchCall final : public Call {
 public:
  using Call::Call;

  void Drain() override { Report(); }

 private:
  void Request(void* tag) override {
    host().services().health.RequestWatch(context(), &request_, &writer_, queue(), queue(), tag);
  }

  void Begin() override {
    // Anyone may keep this call open, so it must not keep a long request.
    const bool known = HealthOf(HealthCheckRequest(std::move(request_)), false).status() ==
                       HealthCheckResponse::SERVING;
    request_.set_service(known ? "" : "unknown");
    host().Watch(shared_from_this());
    Report();
  }

  void Report() {
    const std::scoped_lock lock(mutex_);
    const HealthCheckResponse response = HealthOf(request_, host().draining());
    if (writing_ || response.status() == said_) return;
    writing_ = true;
    said_ = response.status();
    writer_.Write(response, Then([this](bool ok) {
                    {
                      const std::scoped_lock relock(mutex_);
                      writing_ = !ok;
                    }
                    Report();
                  }));
  }

  HealthCheckRequest request_;
  grpc::ServerAsyncWriter<HealthCheckResponse> writer_{context()};
  std::mutex mutex_;
  bool writing_ = false;
  HealthCheckResponse::ServingStatus said_ = HealthCheckResponse::UNKNOWN;
};

}  // namespace

void AcceptQueries(CallHost& host) {
  Call::Accept<InfoCall>(host);
  Call::Accept<HealthCheckCall>(host);
  Call::Accept<HealthWatchCall>(host);
}

}  // namespace gibbs::server
