#pragma once

#include <event2/event.h>
#include <event2/http.h>

#include <memory>
#include <string>
#include <thread>

#include "engine/core/status.h"
#include "server/server.h"

namespace gibbs::server {

// Plain HTTP for machines: Prometheus's /metrics, and /ready, which is 200 while the gRPC port
// answers and the server is not draining. One event loop serves all, so idle connections delay
// none.
class StatusPort {
 public:
  static absl::StatusOr<std::unique_ptr<StatusPort>> Open(const std::string& address,
                                                          const Server& server);
  // OK if /ready says so.
  static absl::Status Probe(const std::string& address);

  ~StatusPort();

  int port() const { return port_; }

 private:
  explicit StatusPort(const Server& server) : server_(server) {}
  void Answer(evhttp_request* request) const;

  const Server& server_;
  std::unique_ptr<event_base, void (*)(event_base*)> events_{event_base_new(), event_base_free};
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_{evhttp_new(events_.get()), evhttp_free};
  int port_ = 0;
  std::jthread loop_;
};

}  // namespace gibbs::server
