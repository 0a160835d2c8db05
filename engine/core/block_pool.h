#pragma once

#include <cstddef>
#include <mutex>
#include <vector>

namespace gibbs {

inline constexpr size_t kHugePageBytes = size_t{2} << 20;

// Zeros from the kernel, in huge pages where it has them: one costs far less than the faults of
// half as many small ones. Throws std::bad_alloc.
void* MapZeros(size_t bytes);

// Blocks of memory that were freed lately. Clearing one is faster than mapping another, above all
// while other threads run. A new block first displaces as much of the large ones, so keeping them
// does not raise the peak. Any thread may use a pool, and a block may outlive it.
class BlockPool {
 public:
  BlockPool() = default;
  ~BlockPool();

  // While it lives, the calling thread and the parallel loops that it starts take their buffers
  // from the pool and leave them there. Without a pool, they go to the kernel each time.
  class Scope {
   public:
    explicit Scope(BlockPool* pool) : outer_(current_) { current_ = pool; }
    ~Scope() { current_ = outer_; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    static BlockPool* Current() { return current_; }

   private:
    static inline thread_local BlockPool* current_ = nullptr;
    BlockPool* outer_;
  };

  // Null if there is none of just that size.
  void* Take(size_t bytes);
  // New zeros, for a block of whole pages that is smaller than a huge one. Such blocks share those.
  void* Carve(size_t bytes);
  void Give(void* start, size_t bytes);
  // Returns the large blocks to the kernel. At most 48 MiB of small ones stay.
  void Trim();

 private:
  struct Block {
    void* start;
    size_t bytes;
  };

  // Unmaps what it still holds when it ends.
  struct Blocks {
    ~Blocks();
    void Add(Block block);
    // Moves the oldest, until at most so many bytes are left.
    void Shed(size_t most, Blocks& to);

    std::vector<Block> list;
    size_t total = 0;
  };

  Blocks& ListFor(size_t bytes);

  std::mutex mutex_;
  Blocks small_;
  Blocks large_;
  Block uncarved_{nullptr, 0};
};

}  // namespace gibbs
