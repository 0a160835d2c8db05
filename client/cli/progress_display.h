#pragma once

#include <string>

#include "gibbs/v1/service.pb.h"

namespace gibbs::cli {

// On standard error: one live line on a terminal, and plain lines otherwise.
class StatusLine {
 public:
  StatusLine();
  // Clears the live line.
  ~StatusLine();

  bool terminal() const { return terminal_; }
  // Empty without a terminal.
  std::string Bar(double fraction) const;
  void Print(const std::string& line) const;

 private:
  bool terminal_;
};

// Shows a job's events there.
class ProgressDisplay {
 public:
  void Show(const v1::RunResponse& event);

 private:
  StatusLine line_;
  double next_seconds_ = 0;
};

}  // namespace gibbs::cli
