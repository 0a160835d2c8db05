#include "server/server.h"

#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <malloc.h>

#include "engine/core/parallel.h"
#include "proto/transport.h"
#include "server/calls.h"

namespace gibbs {
namespace {

void Configure(grpc::ServerBuilder& builder) {
  constexpr int kKeepaliveMs = 20'000;
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  // An oversized message is buffered whole before it is refused, and decompression escapes the
  // quota.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(1024 * kMebibyte));
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  for (const auto& [name, value] : kTransportSettings) builder.AddChannelArgument(name, value);
  // Finds a client that vanished without closing its connection.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
}

// By default malloc hands each megabyte-sized message back to the kernel, and faults it in again.
void KeepSmallBlocks() {
  mallopt(M_MMAP_THRESHOLD, 8 * kMebibyte);
  mallopt(M_TRIM_THRESHOLD, 32 * kMebibyte);
}

}  // namespace

struct Server::State {
  explicit State(Options options)
      : pool(options.limits.threads), backend(options.limits, std::move(options.log)) {}

  ThreadPool pool;
  Backend backend;
  Services services;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::unique_ptr<grpc::Server> server;
  std::optional<CallHost> host;
  std::vector<std::jthread> pollers;
  int port = 0;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Options options) {
  KeepSmallBlocks();
  const std::string listen = options.listen;
  auto state = std::make_unique<State>(std::move(options));
  grpc::ServerBuilder builder;
  Configure(builder);
  if (!listen.empty())
    builder.AddListeningPort(listen, grpc::InsecureServerCredentials(), &state->port);
  builder.RegisterService(&state->services.gibbs);
  builder.RegisterService(&state->services.health);
  state->queue = builder.AddCompletionQueue();
  state->server = builder.BuildAndStart();
  if (!state->server) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", listen, ": the address is in use or not valid"));
  }

  CallHost& host = state->host.emplace(state->backend, state->services, *state->queue);
  host.Accept();
  constexpr int kThreadsPerPoller = 4;
  for (int i = 0; i < DivideRoundingUp(state->backend.limits.threads, kThreadsPerPoller); ++i) {
    state->pollers.emplace_back([&host] { host.Poll(); });
  }
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

Server::~Server() {
  state_->server->Shutdown(std::chrono::system_clock::now());
  state_->host->WaitForCalls();
  state_->queue->Shutdown();
}

int Server::port() const { return state_->port; }

std::shared_ptr<grpc::Channel> Server::InProcessChannel() {
  return state_->server->InProcessChannel({});
}

std::shared_ptr<prometheus::Registry> Server::metrics() const {
  return state_->backend.telemetry.registry();
}

}  // namespace gibbs
