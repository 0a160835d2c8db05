#include "server/rpc/listener.h"

#include <absl/strings/match.h>
#include <absl/time/clock.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cerrno>

namespace gibbs::server {
namespace {

// For secrets, probes and the metrics port.
constexpr rlim_t kSpareDescriptors = 64;

std::string ClientHello() {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_client_method()),
                                                             SSL_CTX_free);
  const std::unique_ptr<SSL, void (*)(SSL*)> session(SSL_new(context.get()), SSL_free);
  BIO* sent = BIO_new(BIO_s_mem());
  SSL_set_bio(session.get(), BIO_new(BIO_s_mem()), sent);
  SSL_connect(session.get());
  char* bytes = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(sent, &bytes));
  return {bytes, size};
}

}  // namespace

Listener::Listener(ListeningSockets sockets, std::unique_ptr<Acceptor> acceptor)
    : sockets_(std::move(sockets)),
      acceptor_(std::move(acceptor)),
      thread_([this](const std::stop_token& stop) {
        std::vector<pollfd> waiting;
        waiting.reserve(sockets_.sockets.size());
        for (const Descriptor& socket : sockets_.sockets) waiting.push_back({socket.get(), POLLIN});
        const std::stop_callback wake(stop, [&] {
          for (const pollfd& each : waiting) shutdown(each.fd, SHUT_RDWR);
        });
        while (!stop.stop_requested()) {
          poll(waiting.data(), waiting.size(), -1);
          for (const pollfd& each : waiting) {
            if ((each.revents & POLLIN) != 0) Accept(each.fd);
          }
        }
      }) {}

void Listener::Accept(int socket) {
  Descriptor connection(accept4(socket, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (connection.get() < 0) {
    if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
      absl::SleepFor(absl::Milliseconds(20));
    return;
  }
  // A new descriptor is the lowest free one, so its number tells how many are in use.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (connection.get() + kSpareDescriptors >= limit.rlim_cur) return;
  const int yes = 1;
  setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
  Acceptor::NewConnectionParameters parameters{socket, connection.Release()};
  acceptor_->HandleNewConnection(&parameters);
}

bool Greets(const std::string& address, bool tls) {
  constexpr absl::Duration kPatience = absl::Seconds(1);
  constexpr char kHandshakeRecord = 22;
  if (tls)
    return Ask(
        address, ClientHello(),
        [](const std::string& answer) { return answer[0] == kHandshakeRecord; }, kPatience);
  const std::string settings("\0\0\0\x04\0\0\0\0\0", 9);
  const std::string acknowledgement("\0\0\0\x04\x01\0\0\0\0", 9);
  return Ask(
      address, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + settings,
      [&](const std::string& answer) { return absl::StrContains(answer, acknowledgement); },
      kPatience);
}

}  // namespace gibbs::server
