#pragma once

#include <string>

#include "server/server.h"

namespace gibbs::server {

// gibbsd's flags. Each may also be set in the environment: --max_pixels as GIBBS_MAX_PIXELS.
struct Settings {
  Server::Options server;
  std::string metrics;
  absl::Duration grace;
  bool probe = false;  // Then only `metrics` is set.
  bool companion = false;
  Credentials credentials;
};

// Ends the process after --help, --version or an unknown flag.
absl::StatusOr<Settings> ReadSettings(int argc, char** argv);

// From the files that the flags name, as they are now.
absl::StatusOr<Credentials> ReadCredentials();

}  // namespace gibbs::server
