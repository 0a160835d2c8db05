#include "client/cli/progress_display.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

namespace gibbs::cli {
namespace {

constexpr int kBarWidth = 16;
constexpr double kSecondsPerFrame = 0.04;
constexpr double kSecondsPerLine = 1;

}  // namespace

StatusLine::StatusLine() : terminal_(isatty(STDERR_FILENO) != 0) {}

StatusLine::~StatusLine() {
  if (terminal_) Print("");
}

std::string StatusLine::Bar(double fraction) const {
  if (!terminal_) return "";
  const int filled = std::clamp(static_cast<int>(fraction * kBarWidth), 0, kBarWidth);
  return absl::StrFormat(" [%-*s]", kBarWidth, std::string(filled, '#'));
}

void StatusLine::Print(const std::string& line) const {
  if (!terminal_) {
    absl::FPrintF(stderr, "%s\n", line);
    return;
  }
  // A line that wraps could not be redrawn.
  winsize window{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  absl::FPrintF(stderr, "\r%s\x1b[K", line.substr(0, known ? window.ws_col - 1 : line.size()));
}

void ProgressDisplay::Show(const v1::RunResponse& event) {
  if (event.has_queued())
    line_.Print(absl::StrFormat("queued at position %d", event.queued().position()));
  if (event.has_started() && line_.terminal()) line_.Print("started");
  if (!event.has_progress()) return;
  const v1::Progress& progress = event.progress();
  if ((progress.job_fraction() < 1 || progress.repeat()) && progress.seconds() < next_seconds_)
    return;
  next_seconds_ = progress.seconds() + (line_.terminal() ? kSecondsPerFrame : kSecondsPerLine);

  std::string line =
      absl::StrFormat("%3.0f%%%s  %s", 100 * progress.job_fraction(),
                      line_.Bar(progress.job_fraction()), absl::CEscape(progress.stage()));
  if (progress.stage_index() > 0) absl::StrAppendFormat(&line, "  energy %.8g", progress.energy());
  if (progress.has_lower_bound())
    absl::StrAppendFormat(&line, "  bound %.8g", progress.lower_bound());
  absl::StrAppendFormat(&line, "  iteration %d  %.2f s", progress.iteration(), progress.seconds());
  line_.Print(line);
}

}  // namespace gibbs::cli
