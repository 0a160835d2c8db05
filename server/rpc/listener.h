#pragma once

#include <grpcpp/server_builder.h>

#include <memory>
#include <string>
#include <thread>

#include "server/rpc/sockets.h"

namespace gibbs::server {

// Accepts TCP connections and hands them to gRPC, whose own listener stops for good after one
// failed accept. Connections that would leave the process few file descriptors are closed at once.
class Listener {
 public:
  using Acceptor = grpc::experimental::ExternalConnectionAcceptor;

  // The acceptor's server must have started.
  Listener(ListeningSockets sockets, std::unique_ptr<Acceptor> acceptor);

 private:
  void Accept(int socket);

  ListeningSockets sockets_;
  std::unique_ptr<Acceptor> acceptor_;
  std::jthread thread_;
};

// Whether the gRPC server at HOST:PORT takes a new connection and starts to speak. It needs no
// credentials, since it stops after the first answer.
bool Greets(const std::string& address, bool tls);

}  // namespace gibbs::server
