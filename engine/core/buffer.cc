#include "engine/core/buffer.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>

namespace gibbs {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;
// From this size on, memory comes from the kernel: already zero, and given back when freed. One
// huge page costs far less than the faults of half as many small ones.
constexpr size_t kMappedBytes = kHugePageBytes / 2;

}  // namespace

ZeroedMemory AllocateZeroed(size_t bytes) {
  size_t total = RoundUp(bytes, kVectorBytes) + 2 * kVectorBytes;
  void* start = nullptr;
  if (total >= kMappedBytes) {
    total = RoundUp(total, kHugePageBytes);
    start = mmap(nullptr, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
    madvise(start, total, MADV_HUGEPAGE);             // 512 times fewer page faults.
  } else {
    start = std::aligned_alloc(kVectorBytes, total);
    if (start == nullptr) throw std::bad_alloc();
    std::memset(start, 0, total);
  }
  return {static_cast<char*>(start) + kVectorBytes, ReleaseZeroed{total}};
}

void ReleaseZeroed::operator()(void* memory) const {
  void* start = static_cast<char*>(memory) - kVectorBytes;
  if (bytes >= kMappedBytes) {
    munmap(start, bytes);
  } else {
    std::free(start);
  }
}

}  // namespace gibbs
