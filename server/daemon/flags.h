#pragma once

#include <string>

#include "server/server.h"

namespace gibbs::server {

// gibbsd's flags. Each may also be set in the environment: --max_pixels as GIBBS_MAX_PIXELS.
struct Settings {
  Server::Options server;
  std::string metrics;
  absl::Duration grace;
  bool probe = false;
  bool companion = false;  // Then only `metrics` is set.
};

// Ends the process after --help, --version or an unknown flag.
absl::StatusOr<Settings> ReadSettings(int argc, char** argv);

}  // namespace gibbs::server
