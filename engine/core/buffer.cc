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

#include "engine/core/parallel.h"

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
    Blocks displaced;
    const std::lock_guard lock(mutex_);
    Blocks& blocks = bytes > kMostSmallBytes ? large_ : small_;
    const auto found =
        std::ranges::find(blocks.list.rbegin(), blocks.list.rend(), bytes, &Block::bytes);
    if (found == blocks.list.rend()) {
      large_.Shed(large_.total - std::min(large_.total, bytes), displaced);
      return nullptr;
    }
    void* start = found->start;
    blocks.total -= bytes;
    blocks.list.erase(std::next(found).base());
    return start;
  }

  void Give(void* start, size_t bytes) {
    Blocks displaced;
    const std::lock_guard lock(mutex_);
    (bytes <= kMostSmallBytes ? small_ : recyclers_ > 0 ? large_ : displaced).Add({start, bytes});
    small_.Shed(4 * kMostSmallBytes, displaced);
  }

  void CountRecyclers(int change) {
    Blocks displaced;
    const std::lock_guard lock(mutex_);
    recyclers_ += change;
    if (change < 0) large_.Shed(0, displaced);
  }

 private:
  static constexpr size_t kMostSmallBytes = 6 * kHugePageBytes;

  struct Block {
    void* start;
    size_t bytes;
  };

  // Unmapping takes a while, so blocks move to a list that outlives the lock.
  struct Blocks {
    ~Blocks() {
      for (const auto& [start, bytes] : list) munmap(start, bytes);
    }
    void Add(Block block) {
      list.push_back(block);
      total += block.bytes;
    }
    // The oldest, until at most so many bytes are left.
    void Shed(size_t most, Blocks& to) {
      for (; total > most; list.erase(list.begin())) {
        to.Add(list.front());
        total -= list.front().bytes;
      }
    }

    std::vector<Block> list;
    size_t total = 0;
  };

  std::mutex mutex_;
  Blocks small_;
  Blocks large_;
  int recyclers_ = 0;
};

// Isolated, so that a thread that waits here takes on no other task of its caller's loop.
void ForEachPiece(size_t bytes, absl::FunctionRef<void(size_t start, size_t count)> use) {
  if (bytes < kMappedBytes) return use(0, bytes);
  const size_t size = std::min(kHugePageBytes, RoundUp(bytes / 4, kVectorBytes));
  tbb::this_task_arena::isolate([=] {
    ParallelFor(static_cast<int>(DivideRoundingUp(bytes, size)),
                [=](int piece) { use(piece * size, std::min(size, bytes - piece * size)); });
  });
}

// Page faults take a fifth of a small job in a new process, so a thread first lets the free part of
// its heap have huge pages.
void* AllocateOnHeap(size_t bytes) {
  if (thread_local bool advised = false;
      bytes >= kMappedBytes / 16 && !std::exchange(advised, true)) {
    constexpr size_t kPageBytes = 4096;
    constexpr size_t kPieceBytes = 3 * kHugePageBytes;
    const std::array pieces = {std::aligned_alloc(kPageBytes, kPieceBytes),
                               std::aligned_alloc(kPageBytes, kPieceBytes)};
    for (void* piece : pieces) {
      madvise(piece, kPieceBytes, MADV_HUGEPAGE);
      std::free(piece);
    }
  }
  return std::aligned_alloc(kVectorBytes, bytes);
}

// Never destroyed, since threads may free memory while the process ends.
Spares& TheSpares() {
  static auto* const spares = new Spares;
  return *spares;
}

}  // namespace

Recycling::Recycling() { TheSpares().CountRecyclers(1); }
Recycling::~Recycling() { TheSpares().CountRecyclers(-1); }

ZeroedMemory AllocateZeroed(size_t bytes) {
  const size_t used = RoundUp(bytes, kVectorBytes) + 2 * kVectorBytes;
  const bool mapped = used >= kMappedBytes;
  const size_t total = mapped ? RoundUp(used, kHugePageBytes) : used;
  void* start = mapped ? TheSpares().Take(total) : AllocateOnHeap(total);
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
  if (bytes >= kMappedBytes) {
    TheSpares().Give(start, bytes);
  } else {
    std::free(start);
  }
}

}  // namespace gibbs
