#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "engine/core/buffer.h"
#include "engine/core/cancellation.h"
#include "engine/core/planes.h"

namespace gibbs {

// While it lives, the process's one pool of threads has this size, counting the calling thread.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

 private:
  struct Control;
  std::unique_ptr<Control> control_;
};

// Runs `work` with its parallel loops limited to `threads` threads of the pool.
void WithThreads(int threads, absl::FunctionRef<void()> work);

// The number of threads that a parallel loop started here may use.
int ThreadCount();

// Calls `body(index)` for each index in [0, count). Throws Cancelled when the job is cancelled.
void ParallelFor(int count, absl::FunctionRef<void(int)> body);

// Rows in a block of enough work to pay for a task. It depends on the sizes alone.
inline int RowsPerBlock(Extent extent, int work_per_pixel) {
  constexpr int64_t kBlockWork = 1 << 15;
  return static_cast<int>(std::max<int64_t>(
      1, kBlockWork / std::max<int64_t>(1, int64_t{extent.width} * work_per_pixel)));
}

// A range of rows, which may reach beyond an image. By default, all.
struct RowRange {
  RowRange Widened(int margin) const { return {begin - margin, end + margin}; }
  RowRange Within(int rows) const { return {std::clamp(begin, 0, rows), std::clamp(end, 0, rows)}; }

  int begin = 0;
  int end = INT32_MAX - (1 << 26);  // With room to widen.
};

// Calls `body(row)` for each row in the range, in parallel.
template <class Body>
void ForEachRowIn(RowRange rows, Extent extent, int work_per_pixel, Body body) {
  const int block = RowsPerBlock(extent, work_per_pixel);
  rows = rows.Within(extent.rows());
  ParallelFor(DivideRoundingUp(rows.end - rows.begin, block), [&](int index) {
    const int begin = rows.begin + index * block;
    for (int row = begin, end = std::min(rows.end, begin + block); row < end; ++row) body(row);
  });
}

template <class Body>
void ForEachRow(Extent extent, int work_per_pixel, Body body) {
  ForEachRowIn({}, extent, work_per_pixel, body);
}

// Calls `body(row, sum)` for each row and joins the partial sums with `+=`, in an order that does
// not depend on the number of threads. `zero` is the empty sum.
template <class Sum, class Body>
Sum SumOverRows(Extent extent, int work_per_pixel, const Sum& zero, Body body) {
  constexpr int kMaxBlocks = 64;
  const int block =
      std::max(RowsPerBlock(extent, work_per_pixel), DivideRoundingUp(extent.rows(), kMaxBlocks));
  std::vector<Sum> parts(DivideRoundingUp(extent.rows(), block), zero);
  ParallelFor(static_cast<int>(parts.size()), [&](int index) {
    Sum sum = zero;
    const int end = std::min(extent.rows(), (index + 1) * block);
    for (int row = index * block; row < end; ++row) {
      ThrowIfCancelled();
      body(row, sum);
    }
    parts[index] = std::move(sum);
  });
  Sum total = zero;
  for (const Sum& part : parts) total += part;
  return total;
}

}  // namespace gibbs
