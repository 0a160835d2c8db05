#include "server/rpc/access.h"

#include <absl/strings/match.h>
#include <openssl/crypto.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <openssl/x509.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "proto/tokens.h"

namespace gibbs::server {
namespace {

template <class T>
std::unique_ptr<T, void (*)(T*)> ReadPem(const std::string& text,
                                         T* (*read)(BIO*, T**, pem_password_cb*, void*),
                                         void (*release)(T*)) {
  const std::unique_ptr<BIO, void (*)(BIO*)> source(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_vfree);
  std::string no_passphrase;  // Null would ask for one on the terminal.
  return {read(source.get(), nullptr, nullptr, no_passphrase.data()), release};
}

// gRPC would only say that it cannot listen.
absl::Status CheckTls(const Credentials& credentials) {
  GIBBS_REQUIRE(credentials.certificate.empty() == credentials.private_key.empty(),
                "--tls_cert and --tls_key go together");
  if (!credentials.client_authority.empty()) {
    GIBBS_REQUIRE(!credentials.certificate.empty(),
                  "--tls_client_ca needs --tls_cert and --tls_key");
    GIBBS_REQUIRE(ReadPem(credentials.client_authority, PEM_read_bio_X509, X509_free),
                  "--tls_client_ca: it holds no certificate in PEM");
  }
  if (credentials.certificate.empty()) return absl::OkStatus();
  const auto certificate = ReadPem(credentials.certificate, PEM_read_bio_X509, X509_free);
  const auto key = ReadPem(credentials.private_key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  GIBBS_REQUIRE(certificate, "--tls_cert: it holds no certificate in PEM");
  GIBBS_REQUIRE(key, "--tls_key: it holds no unencrypted private key in PEM");
  GIBBS_REQUIRE(X509_check_private_key(certificate.get(), key.get()) == 1,
                "--tls_key: it is not the certificate's key");
  GIBBS_REQUIRE(X509_cmp_current_time(X509_get0_notAfter(certificate.get())) > 0,
                "--tls_cert: it has expired");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Access> Access::Create(Credentials credentials) {
  GIBBS_RETURN_IF_ERROR(CheckTls(credentials));
  Access access;
  if (!credentials.tokens.empty()) {
    GIBBS_ASSIGN_OR_RETURN(
        const std::vector<api::NamedToken> tokens,
        Prefixed("--token_file: ", api::ParseTokens(std::exchange(credentials.tokens, {}))));
    for (const auto& [name, token] : tokens) access.tokens_.emplace_back(name, DigestOf(token));
  }
  access.credentials_ = std::move(credentials);
  return access;
}

absl::Time Access::expiry() const {
  std::tm date{};
  ASN1_TIME_to_tm(
      X509_get0_notAfter(ReadPem(credentials_.certificate, PEM_read_bio_X509, X509_free).get()),
      &date);
  return absl::FromTM(date, absl::UTCTimeZone());
}

Access::Digest Access::DigestOf(absl::string_view token) {
  Digest digest{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

absl::StatusOr<std::string> Access::Identify(absl::string_view authorization,
                                             absl::string_view certificate_name,
                                             absl::string_view peer) const {
  if (tokens_.empty())
    return std::string(certificate_name.empty() ? peer.substr(0, peer.rfind(':'))
                                                : certificate_name);
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme))
    return absl::UnauthenticatedError(
        "this server needs the header \"authorization: Bearer TOKEN\"");
  // Digests have one length, and all are compared, so the time taken tells nothing of a token.
  const Digest given = DigestOf(authorization.substr(kScheme.size()));
  const std::string* caller = nullptr;
  for (const auto& [name, digest] : tokens_)
    caller = CRYPTO_memcmp(digest.data(), given.data(), given.size()) == 0 ? &name : caller;
  if (caller == nullptr) return absl::UnauthenticatedError("the token is not valid");
  return *caller;
}

}  // namespace gibbs::server
