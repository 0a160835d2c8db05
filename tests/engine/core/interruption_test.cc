#include <gmock/gmock.h>

#include "engine/core/driver.h"
#include "engine/core/parallel.h"

namespace gibbs {
namespace {

// Its second step is asked to finish after its tenth check, and would go on for a thousand.
class LongStepper final : public Solver {
 public:
  explicit LongStepper(bool abandons) : abandons_(abandons) {}

  int Step(int /*most*/) override {
    if (steps_++ == 0) return 1;
    for (; checks < 1000 && (abandons_ || !IsInterrupted()); ++checks) {
      finish = checks >= 10;
      ParallelFor(2, [](int /*index*/) {});
    }
    return 1;
  }
  Measurement Measure() override { return {1}; }
  Image Preview() const override { return {}; }
  bool MayAbandonSteps() const override { return abandons_; }

  std::atomic<bool> finish = false;
  int checks = 0;

 private:
  bool abandons_;
  int steps_ = 0;
};

TEST(Interruption, EndsAStepFromWithin) {
  for (const bool abandons : {false, true}) {
    LongStepper solver(abandons);
    RunControl control({.finish_now = &solver.finish});
    EXPECT_EQ(Drive(solver, {.max_iterations = 2}, "", control).stop_reason,
              StopReason::kFinishRequested);
    EXPECT_EQ(solver.checks, abandons ? 10 : 11);
    EXPECT_EQ(control.iterations(), abandons ? 1 : 2);
    EXPECT_FALSE(control.Attempt([] { FAIL(); }));
    EXPECT_FALSE(IsInterrupted());
  }
}

}  // namespace
}  // namespace gibbs
