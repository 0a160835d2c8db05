#include "client/cli/report_page.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/text_format.h>

#include <algorithm>

#include "client/cli/chart.h"
#include "client/cli/energy_charts.h"
#include "client/cli/field_flags.h"
#include "client/cli/html.h"
#include "client/cli/report_pictures.h"
#include "client/cli/summary_text.h"
#include "proto/fields.h"

namespace gibbs::cli {
namespace {

// The policy admits the one script by its SHA-256, and no request.
constexpr const char* kPage = R"html(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-FKNCVh1rQ7NCtNtHTfyHd/p2CtT1mtB3ktIX9r/8BLQ='">
<title>{title}</title>
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { max-width: 960px; margin: 2em auto; padding: 0 1em; }
h1 { font-size: 1.4em; overflow-wrap: anywhere; }
h2 { font-size: 1.1em; margin-top: 2em; }
h3 { font-size: 1em; margin: 0.5em 0 0; }
figure { margin: 0; }
.stages { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 400px), 1fr)); gap: 0 1em; }
.detail { overflow-x: auto; }
.detail .slider { width: calc(var(--pixels) * 1px); min-width: 0; }
.slider { width: min(100%, 85vh * var(--shape)); min-width: 240px; }
.slider div { position: relative; }
.slider div img { display: block; width: 100%; }
.slider .after, .slider input { position: absolute; inset: 0; width: 100%; height: 100%; margin: 0; }
.slider .after { clip-path: inset(0 0 0 var(--split, 50%)); }
.slider .mask { mix-blend-mode: multiply; opacity: 0.85; }
.slider input { opacity: 0; cursor: ew-resize; }
.slider div::after { content: ""; position: absolute; top: 0; bottom: 0; left: var(--split, 50%); border-left: 2px solid white; outline: 1px solid #0008; pointer-events: none; }
.slider div:focus-within::after { border-color: gold; }
figcaption { display: flex; justify-content: space-between; opacity: 0.7; }
.apart img { height: 420px; max-width: 100%; margin-right: 1em; object-fit: contain; }
.legend { display: flex; flex-wrap: wrap; align-items: center; gap: 0.3em 1.2em; padding: 0; list-style: none; }
.legend i { display: inline-block; width: 0.9em; height: 0.9em; margin-right: 0.4em; }
.ramp { width: 256px; height: 14px; }
.wheel { border-radius: 50%; }
svg { max-width: 760px; font-size: 12px; }
svg text { fill: currentColor; }
.grid { stroke: #8884; }
polyline { fill: none; stroke-width: 2; }
.dashed { stroke-dasharray: 5 4; stroke-width: 1.5; }
table { border-collapse: collapse; }
td, th { padding: 0.1em 1.5em 0.1em 0; text-align: left; vertical-align: top; }
pre { padding: 0.8em; background: #8882; white-space: pre-wrap; overflow-wrap: anywhere; }
</style>
<h1>{title}</h1>
{pictures}
<h2>Energy</h2>
{energy}
{l_curve}
<h2>Summary</h2>
{summary}
<h2>To repeat this run</h2>
<p>Save this as <code>job.txtpb</code>:</p>
<pre id="spec">{spec}</pre>
<pre id="command">{command}</pre>
<p><small>Gibbs {version}</small></p>
<script>document.querySelectorAll(".slider input").forEach(input => input.addEventListener("input", () => input.parentNode.style.setProperty("--split", input.value + "%")));</script>
</html>
)html";

std::string LCurveChart(const v1::Summary& summary) {
  const auto& points =
      summary.has_label() ? summary.label().l_curve() : summary.restoration().l_curve();
  if (points.empty()) return "";
  const double used =
      summary.has_label() ? summary.label().weight() : summary.restoration().lambda();
  const auto place = [](const v1::LCurvePoint& point) {
    return std::array{point.data_energy(), point.prior_energy()};
  };
  Curve sweep{
      absl::StrFormat("weights from %.3g to %.3g", points[0].weight(), points.rbegin()->weight())};
  std::transform(points.begin(), points.end(), std::back_inserter(sweep.points), place);
  const auto nearest =
      std::min_element(points.begin(), points.end(), [used](const auto& a, const auto& b) {
        return std::abs(a.weight() - used) < std::abs(b.weight() - used);
      });
  const Curve chosen{absl::StrFormat("%.3g, the nearest to the weight used", nearest->weight()),
                     {place(*nearest)}};
  return "<h2>L-curve</h2>" + Chart({sweep, chosen}, "data term", "prior without its weight");
}

std::string TableHtml(const Table& table, bool heading) {
  std::string html = "<table>";
  for (const std::vector<std::string>& row : table) {
    const char* tag = std::exchange(heading, false) ? "th" : "td";
    html += "<tr>";
    for (const std::string& cell : row)
      absl::StrAppend(&html, "<", tag, ">", Escaped(cell), "</", tag, ">");
  }
  return html + "</table>";
}

std::string SummaryTables(const std::vector<Attempt>& attempts, const Attempt& best) {
  Table fields;
  for (const absl::string_view line :
       absl::StrSplit(PlainText(best.response.summary()), '\n', absl::SkipEmpty()))
    fields.push_back(absl::StrSplit(line, absl::MaxSplits(": ", 1)));
  if (best.solver.empty()) return TableHtml(fields, false);
  return absl::StrCat(TableHtml(CompareAttempts(attempts), true),
                      "<p>The lowest energy, and the result above, is that of ",
                      Escaped(best.solver), ":</p>", TableHtml(fields, false));
}

// The first input, or the middle one of a volume's slices.
const v1::Image& InputToShow(v1::Job& job) {
  if (job.label().volume()) return job.label().bands(job.label().bands_size() / 2);
  return *api::ImageFields(job).at(0).image;
}

// One word for bash or zsh.
std::string ShellWord(const std::string& text) {
  const auto is_plain = [](char letter) {
    return absl::ascii_isalnum(letter) || absl::StrContains("_-+=./,:@", letter);
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  if (Printable(text) != text) return absl::StrCat("$'", absl::CEscape(text), "'");
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}), "'");
}

// Takes the inputs that came from files out of the job, and names them in the command instead.
std::string CommandFor(Task& task, std::vector<std::string>& files) {
  std::string command = "gibbs run --spec job.txtpb";
  const std::string kind = api::KindName(task.job);
  std::vector<std::string> names;
  for (const auto& [field, image] : api::ImageFields(task.job)) {
    if (!task.sources.contains(field)) continue;
    const size_t start = field.rfind('.') + 1;
    const std::string& name = names.emplace_back(field.substr(start, field.find('[') - start));
    absl::StrAppend(&command, " ", name, "=", ShellWord(files.emplace_back(task.sources[field])));
  }
  for (const std::string& name : names) {
    if (const std::optional<FieldFlag> flag = FindFlag(kind, name)) ClearFlag(*flag, task.job);
  }
  task.job.clear_outputs();
  if (task.to.outputs.empty()) task.to.outputs[v1::OUTPUT_KIND_UNSPECIFIED] = "result.npy";
  for (const auto& [output, path] : task.to.outputs)
    absl::StrAppend(&command, " --",
                    output == v1::OUTPUT_KIND_UNSPECIFIED ? "output" : api::ShortName(output), "=",
                    ShellWord(path));
  return command;
}

}  // namespace

std::string ReportPage(Task task, const std::vector<Attempt>& attempts, const Attempt& best) {
  if (!best.solver.empty()) task.SetSolver(best.solver).IgnoreError();
  const std::string pictures =
      ReportPictures(task.job, InputToShow(task.job), *best.response.outputs().rbegin());
  std::vector<std::string> files;
  const std::string command = CommandFor(task, files);
  std::string spec;
  google::protobuf::TextFormat::PrintToString(task.job, &spec);
  const std::string title =
      absl::StrCat(api::KindName(task.job), files.empty() ? "" : ": " + Printable(files[0]));
  return absl::StrReplaceAll(kPage, {{"{title}", Escaped(title)},
                                     {"{pictures}", pictures},
                                     {"{energy}", EnergyCharts(attempts, best)},
                                     {"{l_curve}", LCurveChart(best.response.summary())},
                                     {"{summary}", SummaryTables(attempts, best)},
                                     {"{spec}", Escaped(spec)},
                                     {"{command}", Escaped(command)},
                                     {"{version}", GIBBS_VERSION}});
}

}  // namespace gibbs::cli
