#include "tests/support/variants.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "engine/core/parallel.h"

namespace gibbs {

void OnEachInstructionSet(absl::FunctionRef<void()> test) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

void OnThreads(int threads, absl::FunctionRef<void()> test) {
  const ThreadPool pool(threads);
  WithThreads(threads, test);
}

}  // namespace gibbs
