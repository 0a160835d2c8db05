#include "server/daemon/status_port.h"

#include <absl/time/clock.h>
#include <event2/buffer.h>
#include <event2/listener.h>
#include <event2/thread.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "proto/transport.h"
#include "server/rpc/sockets.h"

namespace gibbs::server {
namespace {

constexpr int kIdleSeconds = 2;
constexpr int kMostRequestBytes = 8192;

void Reply(evhttp_request* request, int code, const char* reason, const std::string& page) {
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                    "text/plain; version=0.0.4; charset=utf-8");
  evbuffer_add(evhttp_request_get_output_buffer(request), page.data(), page.size());
  evhttp_send_reply(request, code, reason, nullptr);
}

}  // namespace

void StatusPort::Answer(evhttp_request* request) const {
  const char* given = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  const std::string_view path = given != nullptr ? given : "";
  if (path == "/metrics")
    return Reply(request, HTTP_OK, "OK",
                 prometheus::TextSerializer().Serialize(server_.metrics()->Collect()));
  if (path != "/ready")
    return Reply(request, HTTP_NOTFOUND, "Not Found", "there are /metrics and /ready\n");
  if (!server_.draining() && server_.Answers()) return Reply(request, HTTP_OK, "OK", "ready\n");
  Reply(request, HTTP_SERVUNAVAIL, "Service Unavailable",
        server_.draining() ? "shutting down\n" : "the gRPC port does not answer\n");
}

absl::StatusOr<std::unique_ptr<StatusPort>> StatusPort::Open(const std::string& address,
                                                             const Server& server) {
  GIBBS_ASSIGN_OR_RETURN(ListeningSockets listening,
                         Prefixed("cannot serve metrics on " + address + ": ", Listen(address)));
  evthread_use_pthreads();
  std::unique_ptr<StatusPort> port(new StatusPort(server));
  port->port_ = listening.port;
  evhttp* http = port->http_.get();
  evhttp_set_timeout(http, kIdleSeconds);
  evhttp_set_max_headers_size(http, kMostRequestBytes);
  evhttp_set_max_body_size(http, 0);
  evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
  evhttp_set_gencb(
      http,
      [](evhttp_request* request, void* self) { static_cast<StatusPort*>(self)->Answer(request); },
      port.get());
  for (Descriptor& socket : listening.sockets) {
    // Without file descriptors, accepting would otherwise spin.
    evconnlistener_set_error_cb(
        evhttp_bound_socket_get_listener(evhttp_accept_socket_with_handle(http, socket.Release())),
        [](evconnlistener* /*listener*/, void* /*http*/) {
          absl::SleepFor(absl::Milliseconds(20));
        });
  }
  port->loop_ = std::jthread(event_base_dispatch, port->events_.get());
  return port;
}

StatusPort::~StatusPort() { event_base_loopexit(events_.get(), nullptr); }

absl::Status StatusPort::Probe(const std::string& address) {
  GIBBS_REQUIRE(api::PortOf(address), "--probe needs the server's --metrics");
  const auto is_ready = [](const std::string& answer) {
    return answer.starts_with("HTTP/1.0 200");
  };
  if (Ask(address, "GET /ready HTTP/1.0\r\n\r\n", is_ready, absl::Seconds(kIdleSeconds)))
    return absl::OkStatus();
  return absl::UnavailableError("the server is not ready");
}

}  // namespace gibbs::server
