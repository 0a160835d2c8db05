#pragma once

#include <memory>
#include <string>

#include "engine/core/status.h"

namespace grpc {
class Channel;
}

namespace gibbs {

// How to reach a server, or its replicas.
struct Connection {
  bool uses_tls() const {
    return tls || !authority.empty() || !certificate.empty() || !server_name.empty();
  }

  // HOST:PORT, or several with commas between. Calls go in turn to every address of every host.
  std::string address;

  // The PEM texts and the name imply TLS.
  bool tls = false;
  std::string authority;    // That signed the server's certificate. Default: the system's.
  std::string certificate;  // With its key, for a server that asks for one.
  std::string private_key;
  std::string server_name;  // In the server's certificate. Default: the first host.

  std::string token;  // It is sent only over TLS or to loopback.

  // How long after a first failure a job is sent again, while the server is busy or going away.
  double retry_seconds = 60;
};

// How many addresses its names have now; at least 1.
int CountReplicas(const Connection& connection);

absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(const Connection& connection);

}  // namespace gibbs
