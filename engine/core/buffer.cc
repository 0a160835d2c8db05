#include "engine/core/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <new>

namespace gibbs {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;
// From this size on, memory comes from the kernel, already zero. One huge page costs far less than
// the faults of half as many small ones.
constexpr size_t kMappedBytes = kHugePageBytes / 2;

// Blocks that were freed lately. Clearing one is faster than mapping another, above all while other
// threads run.
class Spares {
 public:
  void* Take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(blocks_.rbegin(), blocks_.rend(), bytes, &Block::bytes);
    if (found == blocks_.rend()) return nullptr;
    void* start = found->start;
    total_ -= bytes;
    blocks_.erase(std::next(found).base());
    return start;
  }

  void Give(void* start, size_t bytes) {
    constexpr size_t kMostBytes = 24 * kHugePageBytes;
    if (bytes > kMostBytes / 4) {
      munmap(start, bytes);
      return;
    }
    const std::lock_guard lock(mutex_);
    blocks_.push_back({start, bytes});
    for (total_ += bytes; total_ > kMostBytes; blocks_.pop_front()) {
      munmap(blocks_.front().start, blocks_.front().bytes);
      total_ -= blocks_.front().bytes;
    }
  }

 private:
  struct Block {
    void* start;
    size_t bytes;
  };

  std::mutex mutex_;
  std::deque<Block> blocks_;
  size_t total_ = 0;
};

// Never destroyed, since threads may free memory while the process ends.
Spares& TheSpares() {
  static auto* const spares = new Spares;
  return *spares;
}

}  // namespace

ZeroedMemory AllocateZeroed(size_t bytes) {
  const size_t used = RoundUp(bytes, kVectorBytes) + 2 * kVectorBytes;
  const bool mapped = used >= kMappedBytes;
  const size_t total = mapped ? RoundUp(used, kHugePageBytes) : used;
  void* start = mapped ? TheSpares().Take(total) : std::aligned_alloc(kVectorBytes, total);
  if (start != nullptr) {
    std::memset(start, 0, used);
  } else {
    if (!mapped) throw std::bad_alloc();
    start = mmap(nullptr, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
    madvise(start, total, MADV_HUGEPAGE);             // 512 times fewer page faults.
  }
  return {static_cast<char*>(start) + kVectorBytes, ReleaseZeroed{total}};
}

void ReleaseZeroed::operator()(void* memory) const {
  void* start = static_cast<char*>(memory) - kVectorBytes;
  if (bytes >= kMappedBytes) {
    TheSpares().Give(start, bytes);
  } else {
    std::free(start);
  }
}

}  // namespace gibbs
