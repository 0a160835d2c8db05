#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace gibbs::server {

// Runs short pieces of work, each on a thread of its own so that none waits for another.
class Errands {
 public:
  // Waits for those that still run.
  ~Errands() {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [this] { return running_ == 0; });
  }

  // `work` must not throw.
  void Start(std::function<void()> work) {
    const std::scoped_lock lock(mutex_);
    std::thread([this, work = std::move(work)]() mutable {
      work();
      work = nullptr;  // What it holds must be gone before the wait ends.
      const std::scoped_lock relock(mutex_);
      --running_;
      ended_.notify_all();
    }).detach();
    ++running_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  int running_ = 0;
};

}  // namespace gibbs::server
