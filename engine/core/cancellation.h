#pragma once

#include <atomic>
#include <exception>
#include <functional>

namespace gibbs {

// Unwinds a cancelled job from wherever it is. Only the code that opened the scope catches it.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "the job was cancelled"; }
};

// Unwinds work that its job has no more time for, as far as RunControl::Attempt.
class Abandoned : public std::exception {};

// What the checks of long loops look at. Any may be null.
struct StopSignals {
  const std::atomic<bool>* cancelled = nullptr;
  // Whether the job's time is up, or it is asked to finish.
  const std::function<bool()>* interrupted = nullptr;
  bool abandon = false;  // An interruption then unwinds the work too.
};

// Ties the calling thread, and the parallel loops that it starts, to those signals.
class CancellationScope {
 public:
  explicit CancellationScope(const std::atomic<bool>* flag)
      : CancellationScope(StopSignals{flag}) {}
  explicit CancellationScope(StopSignals signals) : outer_(current_) { current_ = signals; }
  ~CancellationScope() { current_ = outer_; }
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;

  static const StopSignals& Current() { return current_; }

 private:
  static inline thread_local StopSignals current_;
  StopSignals outer_;
};

inline bool IsCancelled() {
  const std::atomic<bool>* flag = CancellationScope::Current().cancelled;
  return flag != nullptr && flag->load(std::memory_order_relaxed);
}

// Lets the inner loops of a solver's step end early, where that leaves a usable result.
inline bool IsInterrupted() {
  const std::function<bool()>* interrupted = CancellationScope::Current().interrupted;
  return interrupted != nullptr && (*interrupted)();
}

// Long loops call this at least every few milliseconds.
inline void ThrowIfCancelled() {
  if (IsCancelled()) throw Cancelled();
  if (CancellationScope::Current().abandon && IsInterrupted()) throw Abandoned();
}

}  // namespace gibbs
