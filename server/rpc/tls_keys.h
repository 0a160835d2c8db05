#pragma once

#include <grpcpp/security/server_credentials.h>

#include <memory>

#include "server/rpc/access.h"
#include "server/rpc/sockets.h"

namespace gibbs::server {

// The certificate that gRPC serves, and the authority that it trusts. gRPC can renew them only from
// files that it watches, and would take up a half-written pair. So it watches files in memory,
// which are replaced in one step, and only with what has been checked.
class TlsKeys {
 public:
  explicit TlsKeys(const Credentials& credentials);

  std::shared_ptr<grpc::ServerCredentials> ForServer() const;
  // New connections use these within a second.
  void Replace(const Credentials& credentials);

 private:
  Descriptor identity_;  // The key and the chain.
  Descriptor authority_;
  bool checks_clients_;
};

}  // namespace gibbs::server
