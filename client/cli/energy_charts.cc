#include "client/cli/energy_charts.h"

#include <absl/strings/str_cat.h>

#include <span>

#include "client/cli/chart.h"

namespace gibbs::cli {
namespace {

using Points = std::span<const v1::Progress>;

std::vector<Points> Stages(const std::vector<v1::Progress>& trace) {
  std::vector<Points> stages;
  for (auto begin = trace.begin(); begin != trace.end();) {
    const auto end = std::find_if(begin, trace.end(), [&](const v1::Progress& point) {
      return point.stage_index() != begin->stage_index() || point.stage() != begin->stage();
    });
    stages.emplace_back(begin, end);
    begin = end;
  }
  return stages;
}

// The energy, and dashed its lower bound.
void AddCurves(const std::string& name, Points stage, std::vector<Curve>& curves) {
  Curve energy{name};
  Curve bound{.name = name, .dashed = true};
  for (const v1::Progress& point : stage) {
    energy.points.push_back({point.seconds(), point.energy()});
    if (point.has_lower_bound()) bound.points.push_back({point.seconds(), point.lower_bound()});
  }
  curves.insert(curves.end(), {energy, bound});
}

Curve FinalPoint(const Attempt& attempt) {
  const v1::Summary& summary = attempt.response.summary();
  return {attempt.solver, {{summary.solve_seconds(), summary.energy()}}};
}

std::string StageCharts(const Attempt& attempt) {
  constexpr size_t kShownAtEachEnd = 12;
  const std::vector<Points> stages = Stages(attempt.trace);
  std::string html = R"(<div class="stages">)";
  if (stages.empty()) html += SmallChart("result", {FinalPoint(attempt)}, "seconds");
  for (size_t index = 0; index < stages.size(); ++index) {
    if (index >= kShownAtEachEnd && index + kShownAtEachEnd < stages.size()) continue;
    std::vector<Curve> curves;
    AddCurves("", stages[index], curves);
    html += SmallChart(absl::StrCat(index + 1, ". ", stages[index][0].stage()), curves, "seconds");
  }
  return absl::StrCat(
      html, "</div><p>Each stage lowers an energy of its own.",
      stages.size() > 2 * kShownAtEachEnd ? " Those in the middle are left out." : "", "</p>");
}

std::string SolverCharts(const std::vector<Attempt>& attempts, double lowest) {
  std::vector<Curve> energies;
  std::vector<Curve> excesses;
  for (const Attempt& attempt : attempts) {
    for (const Points stage : Stages(attempt.trace)) AddCurves(attempt.solver, stage, energies);
    if (attempt.trace.empty()) energies.push_back(FinalPoint(attempt));
    Curve& excess = excesses.emplace_back(Curve{attempt.solver});
    for (const v1::Progress& point : attempt.trace) {
      if (point.energy() > lowest)
        excess.points.push_back({point.seconds(), point.energy() - lowest});
    }
  }
  return Chart(energies, "seconds", "energy") +
         Chart(excesses, "seconds", "energy above the lowest");
}

}  // namespace

std::string EnergyCharts(const std::vector<Attempt>& attempts, const Attempt& best) {
  const bool bounded = std::ranges::any_of(attempts, [](const Attempt& attempt) {
    return std::ranges::any_of(attempt.trace, &v1::Progress::has_lower_bound);
  });
  return absl::StrCat(attempts.size() > 1 ? SolverCharts(attempts, best.response.summary().energy())
                                          : StageCharts(best),
                      bounded ? "<p>Dashed lines are lower bounds.</p>" : "");
}

}  // namespace gibbs::cli
