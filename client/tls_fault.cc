#include "client/tls_fault.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <csignal>
#include <memory>

#include "proto/transport.h"

namespace gibbs {
namespace {

constexpr int kSeconds = 1;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<BIO> Source(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all};
}

Owned<X509> NextCertificate(const Owned<BIO>& source) {
  return {PEM_read_bio_X509(source.get(), nullptr, nullptr, nullptr), X509_free};
}

// Returns what is wrong with the client's own files.
std::string Configure(const Connection& connection, SSL_CTX* context) {
  int authorities = 0;
  for (const Owned<BIO> source = Source(connection.authority);
       const Owned<X509> next = NextCertificate(source); ++authorities)
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), next.get());
  if (connection.authority.empty()) SSL_CTX_set_default_verify_paths(context);
  if (!connection.authority.empty() && authorities == 0)
    return "the authority's file holds no certificate in PEM";
  if (connection.certificate.empty()) return "";
  std::string no_passphrase;
  const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(Source(connection.private_key).get(), nullptr,
                                                    nullptr, no_passphrase.data()),
                            EVP_PKEY_free);
  const Owned<BIO> chain = Source(connection.certificate);
  const Owned<X509> own = NextCertificate(chain);
  if (!own || !key || SSL_CTX_use_cert_and_key(context, own.get(), key.get(), nullptr, 1) != 1)
    return "the client's certificate and key are not a matching, unencrypted pair in PEM";
  while (const Owned<X509> next = NextCertificate(chain))
    SSL_CTX_add1_chain_cert(context, next.get());
  return "";
}

// OpenSSL writes to its socket in a way that raises SIGPIPE.
class QuietPipe {
 public:
  QuietPipe() {
    sigemptyset(&pipe_);
    sigaddset(&pipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
  }
  ~QuietPipe() {
    const timespec no_wait{};
    sigtimedwait(&pipe_, nullptr, &no_wait);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t pipe_{};
  sigset_t before_{};
};

// Null if there is no connection. Its reads and writes give up after a while.
BIO* ConnectTo(const std::string& address) {
  Owned<BIO> socket(BIO_new_connect(address.c_str()), BIO_free_all);
  if (BIO_do_connect_retry(socket.get(), kSeconds, -1) != 1) return nullptr;
  const auto number = static_cast<int>(BIO_get_fd(socket.get(), nullptr));
  BIO_socket_nbio(number, 0);
  const timeval patience{.tv_sec = kSeconds};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(number, SOL_SOCKET, option, &patience, sizeof(patience));
  return socket.release();
}

}  // namespace

std::string FindTlsFault(const Connection& connection) {
  const std::string address = connection.address.substr(0, connection.address.find_first_of(", "));
  if (!api::PortOf(address)) return "";
  const QuietPipe quiet;
  const Owned<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (std::string fault = Configure(connection, context.get()); !fault.empty()) return fault;
  BIO* socket = ConnectTo(address);
  if (socket == nullptr) return "";
  const Owned<SSL> session(SSL_new(context.get()), SSL_free);
  SSL_set_bio(session.get(), socket, socket);
  const std::string name =
      connection.server_name.empty() ? api::HostOf(address) : connection.server_name;
  SSL_set1_host(session.get(), name.c_str());
  SSL_set_tlsext_host_name(session.get(), name.c_str());
  SSL_set_alpn_protos(session.get(), reinterpret_cast<const unsigned char*>("\x02h2"), 3);
  ERR_clear_error();
  char first = 0;
  // Under TLS 1.3 the server judges the client after the handshake, and else speaks first.
  const bool accepted = SSL_connect(session.get()) == 1 && SSL_read(session.get(), &first, 1) == 1;
  if (SSL_get0_peer_certificate(session.get()) == nullptr) {
    const bool other_protocol = ERR_GET_REASON(ERR_peek_error()) == SSL_R_WRONG_VERSION_NUMBER;
    return connection.uses_tls() && other_protocol ? "the server does not speak TLS" : "";
  }
  if (!connection.uses_tls()) return "the server speaks TLS, but this client was not told to";
  const auto verdict = SSL_get_verify_result(session.get());
  if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH)
    return absl::StrCat("the server's certificate is not for the name ", name);
  if (verdict != X509_V_OK)
    return absl::StrCat("the server's certificate is not trusted: ",
                        X509_verify_cert_error_string(verdict));
  if (accepted) return "";
  return connection.certificate.empty() ? "the server needs a certificate from this client"
                                        : "the server does not accept this client's certificate";
}

}  // namespace gibbs
