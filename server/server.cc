#include "server/server.h"

#include <climits>

#include <absl/synchronization/notification.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <malloc.h>

#include "engine/core/parallel.h"
#include "proto/transport.h"
#include "server/rpc/call_host.h"
#include "server/rpc/listener.h"
#include "server/rpc/tls_keys.h"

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
  // Clients look a name up again only when a connection closes. Calls that are running go on.
  builder.AddChannelArgument(
      GRPC_ARG_MAX_CONNECTION_AGE_MS,
      static_cast<int>(std::min<double>(INT_MAX, 1000 * limits.max_connection_seconds)));
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000);
}

bool IsTcp(const std::string& address) { return !address.empty() && !address.starts_with("unix:"); }

}  // namespace

void TuneHeapForMessages() {
  mallopt(M_MMAP_THRESHOLD, 8 * kMebibyte);
  mallopt(M_TRIM_THRESHOLD, 32 * kMebibyte);
}

struct Server::State {
  explicit State(const Options& options)
      : pool(options.limits.threads),
        address(options.listen),
        backend(options.limits, options.log) {}

  ThreadPool pool;
  std::string address;
  std::optional<TlsKeys> keys;
  Backend backend;
  Services services;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::unique_ptr<grpc::Server> server;
  std::optional<CallHost> host;
  std::vector<std::jthread> pollers;
  std::optional<Listener> listener;
  std::jthread clock;
  absl::Notification ended;
  std::jthread farewell;
  int port = 0;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Options options) {
  const std::string& listen = options.listen;
  auto state = std::make_unique<State>(options);
  const std::string failure = absl::StrCat("cannot listen on ", listen, ": ");
  grpc::ServerBuilder builder;
  Configure(state->backend.limits, builder);
  const std::shared_ptr<grpc::ServerCredentials> security =
      options.access.uses_tls() ? state->keys.emplace(options.access.credentials()).ForServer()
                                : grpc::InsecureServerCredentials();
  ListeningSockets sockets;
  std::unique_ptr<Listener::Acceptor> acceptor;
  if (IsTcp(listen)) {
    GIBBS_ASSIGN_OR_RETURN(sockets, Prefixed(failure, Listen(listen)));
    state->port = sockets.port;
    acceptor = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, security);
  } else if (!listen.empty()) {
    builder.AddListeningPort(listen, security);
  }
  builder.RegisterService(&state->services.gibbs);
  builder.RegisterService(&state->services.health);
  state->queue = builder.AddCompletionQueue();
  state->server = builder.BuildAndStart();
  if (!state->server) return absl::UnavailableError(failure + "the address is in use or not valid");
  CallHost& host = state->host.emplace(state->backend, std::move(options.access), state->services,
                                       *state->queue);
  host.Accept();
  constexpr int kThreadsPerPoller = 4;
  for (int i = 0; i < DivideRoundingUp(state->backend.limits.threads, kThreadsPerPoller); ++i) {
    state->pollers.emplace_back([&host] { host.Poll(); });
  }
  if (acceptor) state->listener.emplace(std::move(sockets), std::move(acceptor));
  state->clock = std::jthread([&host](const std::stop_token& stop) {
    for (; !stop.stop_requested(); host.Tick()) absl::SleepFor(absl::Milliseconds(100));
  });
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

void Server::Drain() {
  state_->host->Drain();
  if (state_->farewell.joinable()) return;
  state_->farewell = std::jthread([&state = *state_](const std::stop_token& hurry) {
    // Until then, health checks get their answer.
    const absl::Time end = absl::Now() + absl::Seconds(1);
    while (absl::Now() < end && !hurry.stop_requested()) absl::SleepFor(absl::Milliseconds(5));
    state.listener.reset();
    state.server->Shutdown();  // It sends GOAWAY, and returns when the last call has ended.
    state.ended.Notify();
  });
}

void Server::Renew(Access access) {
  if (state_->keys) state_->keys->Replace(access.credentials());
  state_->host->SetAccess(std::move(access));
}

bool Server::Answers() const {
  const std::string& address = state_->address;
  return !IsTcp(address) ||
         Greets(absl::StrCat(address.substr(0, address.rfind(':') + 1), state_->port),
                state_->keys.has_value());
}

bool Server::WaitForJobs(absl::Duration most) { return state_->host->WaitForJobs(most); }

Server::~Server() {
  Drain();
  state_->host->Abandon();
  WaitForJobs(absl::Seconds(1));
  state_->clock = {};
  state_->farewell.request_stop();
  while (!state_->ended.WaitForNotificationWithTimeout(absl::Milliseconds(10)))
    grpc_server_cancel_all_calls(state_->server->c_server());
  state_->farewell = {};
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
