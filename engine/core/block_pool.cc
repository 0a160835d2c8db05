#include "engine/core/block_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace gibbs {
namespace {

constexpr size_t kLargestSmallBlock = size_t{12} << 20;
constexpr size_t kMostSmallBytes = 4 * kLargestSmallBlock;
constexpr size_t kSlabBytes = 4 * kHugePageBytes;

}  // namespace

void* MapZeros(size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
  madvise(start, bytes, MADV_HUGEPAGE);
  return start;
}

BlockPool::~BlockPool() {
  if (uncarved_.bytes > 0) munmap(uncarved_.start, uncarved_.bytes);
}

BlockPool::Blocks::~Blocks() {
  for (const auto& [start, bytes] : list) munmap(start, bytes);
}

void BlockPool::Blocks::Add(Block block) {
  list.push_back(block);
  total += block.bytes;
}

void BlockPool::Blocks::Shed(size_t most, Blocks& to) {
  for (; total > most; list.erase(list.begin())) {
    to.Add(list.front());
    total -= list.front().bytes;
  }
}

BlockPool::Blocks& BlockPool::ListFor(size_t bytes) {
  return bytes > kLargestSmallBlock ? large_ : small_;
}

// Unmapping takes a while, so in each of these the displaced blocks outlive the lock.

void* BlockPool::Take(size_t bytes) {
  Blocks displaced;
  const std::lock_guard lock(mutex_);
  Blocks& blocks = ListFor(bytes);
  const auto found =
      std::ranges::find(blocks.list.rbegin(), blocks.list.rend(), bytes, &Block::bytes);
  if (found == blocks.list.rend()) {
    if (bytes >= kHugePageBytes)
      large_.Shed(large_.total - std::min(large_.total, bytes), displaced);
    return nullptr;
  }
  void* start = found->start;
  blocks.total -= bytes;
  blocks.list.erase(std::next(found).base());
  return start;
}

void* BlockPool::Carve(size_t bytes) {
  Blocks displaced;
  const std::lock_guard lock(mutex_);
  if (uncarved_.bytes < bytes) {
    const Block slab{MapZeros(kSlabBytes), kSlabBytes};
    if (uncarved_.bytes > 0) displaced.Add(uncarved_);
    uncarved_ = slab;
  }
  void* start = uncarved_.start;
  uncarved_ = {static_cast<char*>(start) + bytes, uncarved_.bytes - bytes};
  return start;
}

void BlockPool::Give(void* start, size_t bytes) {
  Blocks displaced;
  const std::lock_guard lock(mutex_);
  ListFor(bytes).Add({start, bytes});
  small_.Shed(kMostSmallBytes, displaced);
}

void BlockPool::Trim() {
  Blocks displaced;
  const std::lock_guard lock(mutex_);
  large_.Shed(0, displaced);
}

}  // namespace gibbs
