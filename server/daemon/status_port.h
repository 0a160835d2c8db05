#pragma once

#include <CivetServer.h>

#include <memory>
#include <optional>
#include <string>

#include "engine/core/status.h"
#include "server/server.h"

namespace gibbs::server {

// Plain HTTP for machines: Prometheus's /metrics, and /ready, which is 200 until the server drains.
class StatusPort {
 public:
  static absl::StatusOr<std::unique_ptr<StatusPort>> Open(const std::string& address,
                                                          const Server& server);

  // OK if /ready says so.
  static absl::Status Probe(const std::string& address);

  int port() { return http_->getListeningPorts().front(); }

 private:
  struct Pages : CivetHandler {
    explicit Pages(const Server& of) : server(of) {}
    bool handleGet(CivetServer* http, mg_connection* connection) override;

    const Server& server;
  };

  explicit StatusPort(const Server& server) : pages_(server) {}

  Pages pages_;
  std::optional<CivetServer> http_;
};

}  // namespace gibbs::server
