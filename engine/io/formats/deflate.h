#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gibbs::io {

enum class Wrapper { kZlib, kGzip };

// Gives so many of the bytes to compress, from `start` on.
using FillBytes = absl::FunctionRef<void(size_t start, size_t count, uint8_t* to)>;

// The pieces of one compressed stream of `total` bytes. zlib would use one thread, so ISA-L
// compresses pieces side by side, each ending on a whole byte.
std::vector<std::string> Deflate(size_t total, Wrapper wrapper, FillBytes fill);

// Unzips the start of a gzip file into `to`, after `skipped` bytes, and returns how many it wrote.
// With `verify` it goes on to the checksum, if that is near. It throws CodecError.
size_t Gunzip(std::string_view file, size_t skipped, uint8_t* to, size_t count, bool verify);

}  // namespace gibbs::io
