#pragma once

#include <string>

#include "client/connection.h"

namespace gibbs {

// Why TLS fails with the first server, or nothing if it does not. gRPC says only that it could not
// connect, so this shakes hands once more, and sends nothing else.
std::string FindTlsFault(const Connection& connection);

}  // namespace gibbs
