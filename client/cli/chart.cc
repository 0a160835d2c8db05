#include "client/cli/chart.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "client/cli/html.h"

namespace gibbs::cli {
namespace {

// The edges of the plot within a drawing, which has room around it for the ticks and titles.
struct Frame {
  double left;
  double right;
  double top;
  double bottom;
  int ticks;  // The most on an axis.
};

constexpr Frame kLarge{.left = 100, .right = 740, .top = 12, .bottom = 300, .ticks = 7};
constexpr Frame kSmall{.left = 88, .right = 420, .top = 8, .bottom = 150, .ticks = 4};
// Okabe and Ito's colours, which the colour-blind tell apart, and three more.
constexpr std::array kColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00",
                                 "#56b4e9", "#777777", "#7b3294", "#8c510a", "#b8b800"};

bool IsFinite(const std::array<double, 2>& point) { return std::isfinite(point[0] + point[1]); }

class Axis {
 public:
  Axis(const std::vector<Curve>& curves, int index, double from, double to) : from_(from), to_(to) {
    for (const Curve& curve : curves) {
      for (const auto& point : curve.points) {
        if (!IsFinite(point)) continue;
        least_ = std::min(least_, point[index]);
        greatest_ = std::max(greatest_, point[index]);
      }
    }
    if (least_ > greatest_) least_ = greatest_ = 0;
    logarithmic_ = least_ > 0 && greatest_ > 100 * least_;
    least_ = Scaled(least_);
    greatest_ = Scaled(greatest_);
    const double span = greatest_ - least_;
    const double margin =
        span > 1e-9 * std::abs(least_) ? span / 25 : (least_ != 0 ? std::abs(least_) / 10 : 1);
    least_ -= margin;
    greatest_ += margin;
  }

  double Position(double value) const {
    return from_ + (to_ - from_) * (Scaled(value) - least_) / (greatest_ - least_);
  }

  // Round values, with at most so many steps between them.
  std::vector<double> Ticks(int steps) const {
    const double rough = (greatest_ - least_) / steps;
    double step = std::pow(10, std::floor(std::log10(rough)));
    step *= rough > 5 * step ? 10 : rough > 2 * step ? 5 : 2;
    if (logarithmic_) step = std::ceil(rough);
    std::vector<double> ticks;
    for (int count = 0; count < 9; ++count) {
      const double tick = (std::ceil(least_ / step) + count) * step;
      if (tick <= greatest_) ticks.push_back(logarithmic_ ? std::pow(10, tick) : tick + 0.0);
    }
    return ticks;
  }

 private:
  double Scaled(double value) const { return logarithmic_ ? std::log10(value) : value; }

  double from_;
  double to_;
  double least_ = std::numeric_limits<double>::max();
  double greatest_ = std::numeric_limits<double>::lowest();
  bool logarithmic_ = false;
};

std::string Grid(const Axis& x, const Axis& y, const Frame& frame) {
  std::string svg;
  for (const double tick : x.Ticks(frame.ticks)) {
    absl::StrAppendFormat(
        &svg,
        R"(<path class="grid" d="M%.1f %gV%g"/><text x="%.1f" y="%g" text-anchor="middle">%.8g</text>)",
        x.Position(tick), frame.top, frame.bottom, x.Position(tick), frame.bottom + 18, tick);
  }
  for (const double tick : y.Ticks(frame.ticks)) {
    absl::StrAppendFormat(
        &svg,
        R"(<path class="grid" d="M%g %.1fH%g"/><text x="%g" y="%.1f" text-anchor="end">%.8g</text>)",
        frame.left, y.Position(tick), frame.right, frame.left - 6, y.Position(tick) + 4, tick);
  }
  return svg;
}

std::string Draw(const Curve& curve, const Axis& x, const Axis& y, const char* colour) {
  constexpr size_t kMostDots = 64;
  std::string line;
  std::string dots;
  for (const auto& point : curve.points) {
    if (!IsFinite(point)) continue;
    const double across = x.Position(point[0]);
    const double down = y.Position(point[1]);
    absl::StrAppendFormat(&line, "%.1f,%.1f ", across, down);
    if (curve.points.size() <= kMostDots)
      absl::StrAppendFormat(&dots, R"(<circle cx="%.1f" cy="%.1f" r="%g"/>)", across, down,
                            curve.dashed ? 1.5 : 3);
  }
  return absl::StrFormat(R"(<g fill="%s"><polyline class="%s" stroke="%s" points="%s"/>%s</g>)",
                         colour, curve.dashed ? "dashed" : "solid", colour, line, dots);
}

// The SVG element. It adds each name's colour to `legend`.
std::string Plot(const std::vector<Curve>& curves, const Frame& frame, const std::string& x_title,
                 const std::string& y_title, std::string& legend) {
  const Axis x(curves, 0, frame.left, frame.right);
  const Axis y(curves, 1, frame.bottom, frame.top);
  std::string svg = Grid(x, y, frame);
  std::vector<std::string> names;
  for (const Curve& curve : curves) {
    const auto index = std::ranges::find(names, curve.name) - names.begin();
    const char* colour = kColours.at(index % kColours.size());
    if (index == std::ssize(names)) legend += LegendItem(colour, names.emplace_back(curve.name));
    svg += Draw(curve, x, y, colour);
  }
  return absl::StrFormat(
      R"svg(<svg viewBox="0 0 %4$g %5$g" role="img" aria-label="%1$s against %2$s">%3$s)svg"
      R"svg(<text x="%6$g" y="%7$g" text-anchor="middle">%2$s</text>)svg"
      R"svg(<text transform="translate(12 %8$g) rotate(-90)" text-anchor="middle">%1$s</text></svg>)svg",
      Escaped(y_title), Escaped(x_title), svg, frame.right + 20, frame.bottom + 45,
      (frame.left + frame.right) / 2, frame.bottom + 40, (frame.top + frame.bottom) / 2);
}

}  // namespace

std::string Chart(const std::vector<Curve>& curves, const std::string& x_title,
                  const std::string& y_title) {
  std::string legend;
  const std::string svg = Plot(curves, kLarge, x_title, y_title, legend);
  return absl::StrCat(R"(<figure class="chart">)", svg, R"(<ul class="legend">)", legend,
                      "</ul></figure>");
}

std::string SmallChart(const std::string& heading, const std::vector<Curve>& curves,
                       const std::string& x_title) {
  std::string legend;
  return absl::StrCat("<figure><h3>", Escaped(heading), "</h3>",
                      Plot(curves, kSmall, x_title, "energy", legend), "</figure>");
}

}  // namespace gibbs::cli
