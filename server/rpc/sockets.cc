#include "server/rpc/sockets.h"

#include <absl/time/clock.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "proto/transport.h"

namespace gibbs::server {
namespace {

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

absl::StatusOr<Addresses> Resolve(const std::string& host, int port) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found);
  if (error != 0) return absl::UnavailableError(gai_strerror(error));
  return Addresses(found, freeaddrinfo);
}

Descriptor SocketFor(const addrinfo& address) {
  return Descriptor(socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

// Both families keep it at the same place.
in_port_t& PortIn(sockaddr* address) { return reinterpret_cast<sockaddr_in*>(address)->sin_port; }

}  // namespace

absl::StatusOr<ListeningSockets> Listen(const std::string& address) {
  ListeningSockets listening{.port = api::PortOf(address).value_or(-1)};
  GIBBS_REQUIRE(listening.port >= 0, "its port is not from 0 to 65535");
  // Either wildcard stands for both families.
  const std::string host = api::HostOf(address);
  const bool everywhere = host == "0.0.0.0" || host == "::";
  int reason = 0;
  for (const std::string& name :
       everywhere ? std::vector<std::string>{"0.0.0.0", "::"} : std::vector{host}) {
    GIBBS_ASSIGN_OR_RETURN(const Addresses found, Resolve(name, listening.port));
    for (const addrinfo* each = found.get(); each != nullptr; each = each->ai_next) {
      Descriptor socket = SocketFor(*each);
      const int yes = 1;
      setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
      if (each->ai_family == AF_INET6)
        setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &yes, sizeof(yes));
      PortIn(each->ai_addr) = htons(listening.port);
      socklen_t size = each->ai_addrlen;
      if (socket.get() < 0 || bind(socket.get(), each->ai_addr, size) != 0 ||
          listen(socket.get(), SOMAXCONN) != 0 ||
          getsockname(socket.get(), each->ai_addr, &size) != 0) {
        reason = socket.get() < 0 ? EAFNOSUPPORT : errno;
        // A name may list one address twice, or one of a family that this machine lacks.
        if (reason == EADDRINUSE && listening.sockets.empty())
          return absl::UnavailableError(std::strerror(reason));
        continue;
      }
      listening.port = ntohs(PortIn(each->ai_addr));
      listening.sockets.push_back(std::move(socket));
    }
  }
  if (listening.sockets.empty()) return absl::UnavailableError(std::strerror(reason));
  return listening;
}

bool Ask(const std::string& address, const std::string& message,
         absl::FunctionRef<bool(const std::string&)> enough, absl::Duration most) {
  constexpr size_t kLongestAnswer = 1 << 16;
  const absl::Time deadline = absl::Now() + most;
  const std::string host = api::HostOf(address);
  const absl::StatusOr<Addresses> found = Resolve(
      host == "0.0.0.0" || host == "::" ? "127.0.0.1" : host, api::PortOf(address).value_or(0));
  for (const addrinfo* each = found.ok() ? found->get() : nullptr; each != nullptr;
       each = each->ai_next) {
    const Descriptor socket = SocketFor(*each);
    const auto await = [&](int16_t event) {
      pollfd wanted{socket.get(), event};
      return poll(&wanted, 1,
                  static_cast<int>(std::max<int64_t>(
                      0, absl::ToInt64Milliseconds(deadline - absl::Now())))) == 1;
    };
    if ((connect(socket.get(), each->ai_addr, each->ai_addrlen) != 0 && errno != EINPROGRESS) ||
        !await(POLLOUT) ||
        send(socket.get(), message.data(), message.size(), MSG_NOSIGNAL) != std::ssize(message))
      continue;
    std::array<char, 4096> piece{};
    for (std::string answer; answer.size() < kLongestAnswer && await(POLLIN);) {
      const ssize_t count = recv(socket.get(), piece.data(), piece.size(), 0);
      if (count <= 0) break;
      if (enough(answer.append(piece.data(), count))) return true;
    }
  }
  return false;
}

}  // namespace gibbs::server
