#pragma once

#include "server/server.h"

namespace gibbs::server {

// Takes up changed certificates and tokens. Files that are not valid change nothing.
class Renewal {
 public:
  // `server` must outlive it, and have started with these credentials.
  Renewal(Server& server, Credentials credentials, const Access& access, LogSink log);

  // Reads the files, and logs what came of it if they have changed or if it was `asked` to.
  void Check(bool asked);

 private:
  void ExportExpiry(const Access& access);

  Server& server_;
  absl::StatusOr<Credentials> seen_;
  LogSink log_;
};

}  // namespace gibbs::server
