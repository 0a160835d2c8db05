#pragma once

#include <absl/time/time.h>

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/status.h"

namespace gibbs::server {

// The contents of the files that say who may call. Each may be empty.
struct Credentials {
  bool operator==(const Credentials&) const = default;

  std::string certificate;  // PEM: the server's own, then its chain.
  std::string private_key;
  std::string client_authority;  // PEM. With it, clients need a certificate that it signed.
  std::string tokens;            // A line each: TOKEN, or NAME TOKEN.
};

class Access {
 public:
  Access() = default;

  // Errors name the flag of the file at fault, and never quote it.
  static absl::StatusOr<Access> Create(Credentials credentials);

  const Credentials& credentials() const { return credentials_; }
  bool uses_tls() const { return !credentials_.certificate.empty(); }
  // When the certificate expires; only with TLS.
  absl::Time expiry() const;
  bool has_tokens() const { return !tokens_.empty(); }
  bool authenticates() const { return has_tokens() || !credentials_.client_authority.empty(); }

  // Who is calling, for fair shares and the log: the name of the token in the `authorization`
  // header, else that in the client's certificate, else the host of gRPC's `peer`.
  absl::StatusOr<std::string> Identify(absl::string_view authorization,
                                       absl::string_view certificate_name,
                                       absl::string_view peer) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  static Digest DigestOf(absl::string_view token);

  Credentials credentials_;
  std::vector<std::pair<std::string, Digest>> tokens_;
};

}  // namespace gibbs::server
