#pragma once

#include <string>

#include "gibbs/v1/service.pb.h"

namespace gibbs {

// Shows a job's events on standard error: one live bar on a terminal, plain lines otherwise.
class ProgressDisplay {
 public:
  ProgressDisplay();
  // Clears the bar.
  ~ProgressDisplay();

  void Show(const v1::RunResponse& event);

 private:
  void Print(const std::string& line) const;

  bool terminal_;
  std::string stage_;
  double next_seconds_ = 0;
};

}  // namespace gibbs
