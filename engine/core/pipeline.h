#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>

namespace gibbs {

// One stage of a pipeline: it may run ahead only as far as the stage before it has come.
class PipelineStage {
 public:
  PipelineStage(const std::atomic<int>* previous, std::atomic<int>* own)
      : previous_(previous), own_(own) {}

  // Blocks until the previous stage has done `steps` steps, or has ended.
  void Await(int steps) {
    if (steps > seen_) Block(steps);
  }
  void Publish(int steps) { own_->store(steps, std::memory_order_release); }

 private:
  void Block(int steps);

  const std::atomic<int>* previous_;
  std::atomic<int>* own_;
  int seen_ = 0;
};

// Runs `body(index, stage)` for each index in [0, stages), overlapped on the pool. Stages are
// claimed in order by threads that are already running, so a busy pool cannot deadlock them.
void RunPipeline(int stages, absl::FunctionRef<void(int, PipelineStage&)> body);

}  // namespace gibbs
