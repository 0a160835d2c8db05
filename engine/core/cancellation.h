#pragma once

#include <atomic>
#include <exception>

namespace gibbs {

// Unwinds a cancelled job from wherever it is. Only the code that opened the scope catches it.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "the job was cancelled"; }
};

// Ties the calling thread, and the parallel loops that it starts, to a cancellation flag.
class CancellationScope {
 public:
  explicit CancellationScope(const std::atomic<bool>* flag) : outer_(current_) { current_ = flag; }
  ~CancellationScope() { current_ = outer_; }
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;

  static const std::atomic<bool>* Current() { return current_; }

 private:
  static inline thread_local const std::atomic<bool>* current_ = nullptr;
  const std::atomic<bool>* outer_;
};

inline bool IsCancelled() {
  const std::atomic<bool>* flag = CancellationScope::Current();
  return flag != nullptr && flag->load(std::memory_order_relaxed);
}

// Long loops call this at least every few milliseconds.
inline void ThrowIfCancelled() {
  if (IsCancelled()) throw Cancelled();
}

}  // namespace gibbs
