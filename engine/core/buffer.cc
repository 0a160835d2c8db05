#include "engine/core/buffer.h"

#include <oneapi/tbb/task_arena.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <vector>

#include "engine/core/block_pool.h"
#include "engine/core/parallel.h"

namespace gibbs {
namespace {

// From this size on, a block has huge pages of its own.
constexpr size_t kMappedBytes = kHugePageBytes / 2;
// From this size on it comes from a pool, if there is one, in whole pages. Smaller blocks are on
// the heap, and count as 0 mapped bytes.
constexpr size_t kPooledBytes = 64 << 10;

// AddressSanitizer sees no overrun within a pool's blocks.
BlockPool* CurrentPool() {
#ifdef GIBBS_SANITIZE
  return nullptr;
#else
  return BlockPool::Scope::Current();
#endif
}

// Isolated, so that a thread that waits here takes on no other task of its caller's loop.
void ForEachPiece(size_t bytes, absl::FunctionRef<void(size_t start, size_t count)> use) {
  if (bytes < kMappedBytes) return use(0, bytes);
  const size_t size = std::min(kHugePageBytes, RoundUp(bytes / 4, kVectorBytes));
  tbb::this_task_arena::isolate([=] {
    ParallelFor(static_cast<int>(DivideRoundingUp(bytes, size)),
                [=](int piece) { use(piece * size, std::min(size, bytes - piece * size)); });
  });
}

}  // namespace

ZeroedMemory AllocateZeroed(size_t bytes) {
  const size_t used = RoundUp(bytes, kVectorBytes) + 2 * kVectorBytes;
  BlockPool* const pool = CurrentPool();
  const bool mapped = used >= (pool != nullptr ? kPooledBytes : kMappedBytes);
  const size_t total =
      !mapped ? 0 : RoundUp<size_t>(used, used >= kMappedBytes ? kHugePageBytes : getpagesize());
  void* start = !mapped           ? std::aligned_alloc(kVectorBytes, used)
                : pool != nullptr ? pool->Take(total)
                                  : nullptr;
  const bool fresh = start == nullptr;
  if (fresh && !mapped) throw std::bad_alloc();
  if (fresh) start = used >= kMappedBytes ? MapZeros(total) : pool->Carve(total);
  char* const first = static_cast<char*>(start);
  ZeroedMemory memory(first + kVectorBytes, ReleaseZeroed{total});
  if (!fresh)
    ForEachPiece(used, [=](size_t at, size_t count) { std::memset(first + at, 0, count); });
  return memory;
}

void CopyBytes(const void* from, size_t bytes, void* to) {
  ForEachPiece(bytes, [=](size_t at, size_t count) {
    std::copy_n(static_cast<const char*>(from) + at, count, static_cast<char*>(to) + at);
  });
}

void ReleaseZeroed::operator()(void* memory) const {
  void* start = static_cast<char*>(memory) - kVectorBytes;
  if (bytes == 0) return std::free(start);
  if (BlockPool* pool = CurrentPool()) return pool->Give(start, bytes);
  munmap(start, bytes);
}

}  // namespace gibbs
