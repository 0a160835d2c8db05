#pragma once

#include <grpc/impl/codegen/grpc_types.h>

#include <absl/strings/numbers.h>
#include <arpa/inet.h>

#include <array>
#include <optional>
#include <string>
#include <utility>

namespace gibbs::api {

// Channel settings for both ends. A fixed window and large frames and reads let a megabyte pass in
// one piece; gRPC's own probing keeps them small on a fast link.
// Pings find a peer that vanished without closing its connection.
inline constexpr std::array<std::pair<const char*, int>, 7> kTransportSettings = {{
    {GRPC_ARG_KEEPALIVE_TIME_MS, 20'000},
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
    {GRPC_ARG_HTTP2_BDP_PROBE, 0},
    {GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 << 20},
    {GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 4 << 20},
    {GRPC_ARG_TCP_READ_CHUNK_SIZE, 1 << 18},
    {GRPC_ARG_TCP_MIN_READ_CHUNK_SIZE, 1 << 18},
}};

// Trailers of a failed call. The first says that the status is the server's own and not a proxy's,
// and the second that the job may succeed after so many milliseconds.
inline constexpr const char* kVersionKey = "gibbs-version";
inline constexpr const char* kRetryHintKey = "gibbs-retry-after-ms";

// Of any call whose job has arrived.
inline constexpr const char* kRequestIdKey = "gibbs-request-id";

// Nothing unless the address ends in a colon and a number from 0 to 65535.
inline std::optional<int> PortOf(const std::string& address) {
  int port = 0;
  const size_t colon = address.rfind(':');
  if (colon == std::string::npos || !absl::SimpleAtoi(address.substr(colon + 1), &port) ||
      port < 0 || port > 65535)
    return std::nullopt;
  return port;
}

// Of HOST:PORT, without an IPv6 address's brackets.
inline std::string HostOf(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

// Whether an address never leaves the machine. No name but localhost is trusted to stay so.
inline bool IsLoopback(const std::string& address) {
  const std::string host = HostOf(address);
  in_addr four{};
  in6_addr six{};
  return address.starts_with("unix:") || host == "localhost" ||
         (inet_pton(AF_INET, host.c_str(), &four) == 1 &&
          ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET) ||
         (inet_pton(AF_INET6, host.c_str(), &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six));
}

}  // namespace gibbs::api
