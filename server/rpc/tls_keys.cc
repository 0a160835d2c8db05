#include "server/rpc/tls_keys.h"

#include <fcntl.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <sys/mman.h>

#include <system_error>

namespace gibbs::server {
namespace {

// `file` keeps its number, and so its path.
void Fill(const std::string& text, Descriptor& file) {
  Descriptor fresh(memfd_create("tls", MFD_CLOEXEC));
  if (fresh.get() < 0 || write(fresh.get(), text.data(), text.size()) != std::ssize(text) ||
      (file.get() >= 0 && dup3(fresh.get(), file.get(), O_CLOEXEC) < 0))
    throw std::system_error(errno, std::generic_category(), "cannot hold the TLS keys");
  if (file.get() < 0) file = std::move(fresh);
}

std::string PathOf(const Descriptor& file) { return absl::StrCat("/proc/self/fd/", file.get()); }

}  // namespace

TlsKeys::TlsKeys(const Credentials& credentials)
    : checks_clients_(!credentials.client_authority.empty()) {
  Replace(credentials);
}

void TlsKeys::Replace(const Credentials& credentials) {
  Fill(absl::StrCat(credentials.certificate, "\n", credentials.private_key), identity_);
  Fill(credentials.client_authority, authority_);
}

std::shared_ptr<grpc::ServerCredentials> TlsKeys::ForServer() const {
  constexpr unsigned kRefreshSeconds = 1;
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          PathOf(identity_), PathOf(identity_), checks_clients_ ? PathOf(authority_) : "",
          kRefreshSeconds));
  options.watch_identity_key_cert_pairs();
  if (checks_clients_) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

}  // namespace gibbs::server
