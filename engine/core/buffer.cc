#include "engine/core/buffer.h"

#include <oneapi/tbb/task_arena.h>
#include <sys/mman.h>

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

constexpr size_t kHugePageBytes = size_t{2} << 20;
// From this size on, memory comes from the kernel, already zero. One huge page costs far less than
// the faults of half as many small ones.
constexpr size_t kMappedBytes = kHugePageBytes / 2;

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
  const bool mapped = used >= kMappedBytes;
  const size_t total = mapped ? RoundUp(used, kHugePageBytes) : used;
  BlockPool* const pool = BlockPool::Scope::Current();
  void* start = !mapped           ? std::aligned_alloc(kVectorBytes, total)
                : pool != nullptr ? pool->Take(total)
                                  : nullptr;
  const bool fresh = start == nullptr;
  if (fresh) {
    if (!mapped) throw std::bad_alloc();
    start = mmap(nullptr, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
    madvise(start, total, MADV_HUGEPAGE);             // 512 times fewer page faults.
  }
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
  if (bytes < kMappedBytes) return std::free(start);
  if (BlockPool* pool = BlockPool::Scope::Current()) return pool->Give(start, bytes);
  munmap(start, bytes);
}

}  // namespace gibbs
