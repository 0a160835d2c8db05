#include "engine/core/pipeline.h"

#include <absl/cleanup/cleanup.h>

#include <limits>
#include <thread>
#include <vector>

#include "engine/core/parallel.h"

namespace gibbs {
namespace {

constexpr int kEnded = std::numeric_limits<int>::max();

struct alignas(kVectorBytes) Counter {
  std::atomic<int> steps{0};
};

}  // namespace

void PipelineStage::Block(int steps) {
  while ((seen_ = previous_->load(std::memory_order_acquire)) < steps) {
    ThrowIfCancelled();
    std::this_thread::yield();
  }
}

void RunPipeline(int stages, absl::FunctionRef<void(int, PipelineStage&)> body) {
  std::vector<Counter> done(stages + 1);
  done[0].steps = kEnded;
  std::atomic<int> next = 0;
  ParallelFor(std::min(stages, ThreadCount()), [&](int /*worker*/) {
    for (int index = next++; index < stages; index = next++) {
      PipelineStage stage(&done[index].steps, &done[index + 1].steps);
      const absl::Cleanup release_followers = [&stage] { stage.Publish(kEnded); };
      ThrowIfCancelled();
      body(index, stage);
    }
  });
}

}  // namespace gibbs
