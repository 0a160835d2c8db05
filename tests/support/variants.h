#pragma once

#include <absl/functional/function_ref.h>

#include <cstring>

#include "engine/core/planes.h"

namespace gibbs {

// Runs `test` once on each instruction set that this processor has.
void OnEachInstructionSet(absl::FunctionRef<void()> test);

// Runs `test` on a pool of so many threads, whatever the number of cores.
void OnThreads(int threads, absl::FunctionRef<void()> test);

template <class T>
bool SameBytes(const Planes<T>& a, const Planes<T>& b) {
  bool same = a.extent() == b.extent() && a.channels() == b.channels();
  for (int row = 0; row < a.rows() && same; ++row) {
    for (int channel = 0; channel < a.channels() && same; ++channel) {
      same = std::memcmp(a.Row(row, channel), b.Row(row, channel), sizeof(T) * a.width()) == 0;
    }
  }
  return same;
}

// Whether `compute()` gives the same planes on 1, 2 and 5 threads.
template <class Compute>
bool SameOnAnyThreads(Compute compute) {
  decltype(compute()) first;
  bool same = true;
  OnThreads(1, [&] { first = compute(); });
  for (const int threads : {2, 5})
    OnThreads(threads, [&] { same = same && SameBytes(first, compute()); });
  return same;
}

}  // namespace gibbs
