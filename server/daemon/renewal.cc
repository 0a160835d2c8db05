#include "server/daemon/renewal.h"

#include <prometheus/gauge.h>
#include <prometheus/registry.h>

#include "server/daemon/flags.h"

namespace gibbs::server {

Renewal::Renewal(Server& server, Credentials credentials, const Access& access, LogSink log)
    : server_(server), seen_(std::move(credentials)), log_(std::move(log)) {
  ExportExpiry(access);
}

void Renewal::ExportExpiry(const Access& access) {
  if (!access.uses_tls()) return;
  prometheus::BuildGauge()
      .Name("gibbs_certificate_expiry_timestamp_seconds")
      .Help("When the server's certificate expires, in Unix time.")
      .Register(*server_.metrics())
      .Add({})
      .Set(static_cast<double>(absl::ToUnixSeconds(access.expiry())));
}

void Renewal::Check(bool asked) {
  absl::StatusOr<Credentials> now = ReadCredentials();
  if (now == seen_ && !asked) return;
  seen_ = std::move(now);
  absl::StatusOr<Access> access = seen_.ok() ? Access::Create(*seen_) : seen_.status();
  if (!access.ok())
    return log_(LogLine("reload_failed", {{"error", std::string(access.status().message())}}));
  ExportExpiry(*access);
  server_.Renew(*std::move(access));
  log_(LogLine("reloaded", {}));
}

}  // namespace gibbs::server
