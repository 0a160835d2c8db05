#include "server/daemon/status_port.h"

#include <absl/strings/numbers.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "proto/transport.h"

namespace gibbs::server {

bool StatusPort::Pages::handleGet(CivetServer* /*http*/, mg_connection* connection) {
  const std::string_view path = mg_get_request_info(connection)->local_uri;
  if (path == "/ready" && server.draining())
    return mg_send_http_error(connection, 503, "%s", "shutting down") >= 0;
  if (path != "/ready" && path != "/metrics") return false;
  const std::string page =
      path == "/ready" ? "ready\n"
                       : prometheus::TextSerializer().Serialize(server.metrics()->Collect());
  mg_send_http_ok(connection, "text/plain; version=0.0.4; charset=utf-8", std::ssize(page));
  mg_write(connection, page.data(), page.size());
  return true;
}

absl::StatusOr<std::unique_ptr<StatusPort>> StatusPort::Open(const std::string& address,
                                                             const Server& server) {
  std::unique_ptr<StatusPort> port(new StatusPort(server));
  try {
    port->http_.emplace(std::vector<std::string>{"listening_ports", address, "num_threads", "4",
                                                 "request_timeout_ms", "2000"});
  } catch (const CivetException&) {
    return absl::UnavailableError("cannot serve metrics on " + address +
                                  ": the address is in use or not valid");
  }
  port->http_->addHandler("/", port->pages_);
  return port;
}

absl::Status StatusPort::Probe(const std::string& address) {
  int number = 0;
  GIBBS_REQUIRE(absl::SimpleAtoi(address.substr(address.rfind(':') + 1), &number),
                "--probe needs the server's --metrics");
  const std::string host = api::HostOf(address) == "0.0.0.0" ? "127.0.0.1"
                           : api::HostOf(address) == "::"    ? "::1"
                                                             : api::HostOf(address);
  std::array<char, 200> error{};
  const std::unique_ptr<mg_connection, void (*)(mg_connection*)> answer(
      mg_download(host.c_str(), number, 0, error.data(), error.size(), "%s",
                  "GET /ready HTTP/1.0\r\n\r\n"),
      mg_close_connection);
  if (answer && mg_get_response_info(answer.get())->status_code == 200) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("the server is not ready ", error.data()));
}

}  // namespace gibbs::server
