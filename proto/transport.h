#pragma once

#include <grpc/impl/codegen/grpc_types.h>

#include <array>
#include <utility>

namespace gibbs {

// Channel settings for both ends. A fixed window and large frames and reads let a megabyte pass in
// one piece; gRPC's own probing keeps them small on a fast link.
inline constexpr std::array<std::pair<const char*, int>, 5> kTransportSettings = {{
    {GRPC_ARG_HTTP2_BDP_PROBE, 0},
    {GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 << 20},
    {GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 4 << 20},
    {GRPC_ARG_TCP_READ_CHUNK_SIZE, 1 << 18},
    {GRPC_ARG_TCP_MIN_READ_CHUNK_SIZE, 1 << 18},
}};

}  // namespace gibbs
