#include "server/server.h"

#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <malloc.h>

#include "engine/core/parallel.h"
#include "proto/transport.h"
#include "server/rpc/call_host.h"

namespace gibbs::server {
namespace {

void Configure(const Limits& limits, grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  // An oversized message is buffered whole before it is refused, and decompression escapes the
  // quota.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(1024 * kMebibyte));
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  for (const auto& [name, value] : api::kTransportSettings) builder.AddChannelArgument(name, value);
  // By default gRPC drops a client that pings more often than every five minutes.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  // Of one connection. It bounds the calls that carry no job too, and leaves room for those.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS,
                             std::min(limits.max_streams, 1 << 20) + 16);
}

std::shared_ptr<grpc::ServerCredentials> TransportSecurity(const Access& access) {
  if (!access.uses_tls()) return grpc::InsecureServerCredentials();
  const Credentials& files = access.credentials();
  grpc::SslServerCredentialsOptions options(
      files.client_authority.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                     : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = files.client_authority;
  options.pem_key_cert_pairs.push_back({files.private_key, files.certificate});
  return grpc::SslServerCredentials(options);
}

}  // namespace

void TuneHeapForMessages() {
  mallopt(M_MMAP_THRESHOLD, 8 * kMebibyte);
  mallopt(M_TRIM_THRESHOLD, 32 * kMebibyte);
}

struct Server::State {
  explicit State(Options options)
      : pool(options.limits.threads),
        access(std::move(options.access)),
        backend(options.limits, std::move(options.log)) {}

  ThreadPool pool;
  Access access;
  Backend backend;
  Services services;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::unique_ptr<grpc::Server> server;
  std::optional<CallHost> host;
  std::vector<std::jthread> pollers;
  std::jthread clock;
  int port = 0;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Options options) {
  const std::string listen = options.listen;
  auto state = std::make_unique<State>(std::move(options));
  grpc::ServerBuilder builder;
  Configure(state->backend.limits, builder);
  if (!listen.empty())
    builder.AddListeningPort(listen, TransportSecurity(state->access), &state->port);
  builder.RegisterService(&state->services.gibbs);
  builder.RegisterService(&state->services.health);
  state->queue = builder.AddCompletionQueue();
  state->server = builder.BuildAndStart();
  if (!state->server) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", listen, ": the address is in use or not valid"));
  }

  CallHost& host =
      state->host.emplace(state->backend, state->access, state->services, *state->queue);
  host.Accept();
  constexpr int kThreadsPerPoller = 4;
  for (int i = 0; i < DivideRoundingUp(state->backend.limits.threads, kThreadsPerPoller); ++i) {
    state->pollers.emplace_back([&host] { host.Poll(); });
  }
  state->clock = std::jthread([&host](const std::stop_token& stop) {
    for (; !stop.stop_requested(); host.Tick()) absl::SleepFor(absl::Milliseconds(100));
  });
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

void Server::Drain() { state_->host->Drain(); }

bool Server::WaitForJobs(absl::Duration most) { return state_->host->WaitForJobs(most); }

Server::~Server() {
  Drain();
  state_->host->Abandon();
  WaitForJobs(absl::Seconds(1));
  state_->clock = {};
  state_->server->Shutdown(std::chrono::system_clock::now());
  state_->host->WaitForCalls();
  state_->queue->Shutdown();
}

bool Server::draining() const { return state_->host->draining(); }

int Server::port() const { return state_->port; }

std::shared_ptr<grpc::Channel> Server::InProcessChannel() {
  return state_->server->InProcessChannel({});
}

std::shared_ptr<prometheus::Registry> Server::metrics() const {
  return state_->backend.telemetry.registry();
}

}  // namespace gibbs::server
