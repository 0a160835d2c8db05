#include "engine/core/parallel.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <opencv2/core/utility.hpp>
#include <optional>

#include "engine/core/block_pool.h"

namespace gibbs {

struct ThreadPool::Control {
  explicit Control(int threads) : limit(tbb::global_control::max_allowed_parallelism, threads) {}
  tbb::global_control limit;
};

ThreadPool::ThreadPool(int threads) : control_(std::make_unique<Control>(threads)) {
  cv::setNumThreads(0);  // Its own loops would ignore a job's limit on threads.
}
ThreadPool::~ThreadPool() = default;

void WithThreads(int threads, absl::FunctionRef<void()> work) {
  // Kept between jobs, because workers are slow to find a new arena.
  thread_local std::optional<tbb::task_arena> arena;
  if (!arena || arena->max_concurrency() != threads) arena.emplace(threads);
  arena->execute(work);
}

int ThreadCount() { return tbb::this_task_arena::max_concurrency(); }

void ParallelFor(int count, absl::FunctionRef<void(int)> body) {
  const StopSignals signals = CancellationScope::Current();
  BlockPool* const pool = BlockPool::Scope::Current();
  const auto run = [&](int index) {
    const CancellationScope cancellation(signals);
    const BlockPool::Scope memory(pool);
    ThrowIfCancelled();
    body(index);
  };
  if (count == 1) {
    run(0);
  } else {
    tbb::parallel_for(0, count, run);
  }
}

}  // namespace gibbs
