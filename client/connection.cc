#include "client/connection.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <grpcpp/create_channel.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "proto/transport.h"

namespace gibbs {
namespace {

// gRPC takes several addresses only as numbers of one family, so IPv4 ones are written as IPv6.
absl::StatusOr<std::vector<std::string>> Resolve(const std::vector<std::string>& addresses) {
  std::vector<std::string> numeric;
  for (const std::string& address : addresses) {
    const addrinfo wanted{
        .ai_flags = AI_V4MAPPED | AI_ALL, .ai_family = AF_INET6, .ai_socktype = SOCK_STREAM};
    const std::string port = address.substr(address.rfind(':') + 1);
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(api::HostOf(address).c_str(), port.c_str(), &wanted, &found);
        error != 0)
      return absl::UnavailableError(
          absl::StrCat("cannot find ", address, ": ", gai_strerror(error)));
    for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
      std::array<char, NI_MAXHOST> host{};
      getnameinfo(each->ai_addr, each->ai_addrlen, host.data(), host.size(), nullptr, 0,
                  NI_NUMERICHOST);
      numeric.push_back(absl::StrCat("[", host.data(), "]:", port));
    }
    freeaddrinfo(found);
  }
  return numeric;
}

std::vector<std::string> AddressesOf(const Connection& connection) {
  return absl::StrSplit(connection.address, absl::ByAnyChar(", "), absl::SkipEmpty());
}

}  // namespace

int CountReplicas(const Connection& connection) {
  const absl::StatusOr<std::vector<std::string>> numeric = Resolve(AddressesOf(connection));
  return numeric.ok() ? std::max(1, static_cast<int>(numeric->size())) : 1;
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(const Connection& connection) {
  const bool tls = connection.uses_tls();
  GIBBS_REQUIRE(connection.certificate.empty() == connection.private_key.empty(),
                "a client's certificate and its key go together");
  const std::vector<std::string> addresses = AddressesOf(connection);
  GIBBS_REQUIRE(!addresses.empty(), "the server's address is empty");
  for (const std::string& address : addresses) {
    const std::string end = address.substr(address.rfind(':') + 1);
    GIBBS_REQUIRE(
        end == address || !std::ranges::all_of(end, absl::ascii_isdigit) || api::PortOf(address),
        "the port of ", address, " is not from 0 to 65535");
  }
  GIBBS_REQUIRE(connection.token.empty() || tls || std::ranges::all_of(addresses, api::IsLoopback),
                "will not send a token to ", connection.address, " without TLS");

  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // Images go to the named server and no other.
  for (const auto& [name, value] : api::kTransportSettings) arguments.SetInt(name, value);
  // Without gRPC's health checks: behind a proxy, one replica's answer would stand for all.
  arguments.SetLoadBalancingPolicyName("round_robin");
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  std::string target = addresses[0];
  if (addresses.size() > 1) {
    GIBBS_ASSIGN_OR_RETURN(const std::vector<std::string> numeric, Resolve(addresses));
    target = "ipv6:" + absl::StrJoin(numeric, ",");
  }
  if (!connection.server_name.empty() || addresses.size() > 1)
    arguments.SetSslTargetNameOverride(connection.server_name.empty() ? api::HostOf(addresses[0])
                                                                      : connection.server_name);
  return grpc::CreateCustomChannel(
      target,
      tls ? grpc::SslCredentials(
                {connection.authority, connection.private_key, connection.certificate})
          : grpc::InsecureChannelCredentials(),
      arguments);
}

}  // namespace gibbs
