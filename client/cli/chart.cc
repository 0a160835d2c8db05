#include "client/cli/chart.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "client/cli/html.h"

namespace gibbs::cli {
namespace {

constexpr double kLeft = 100;
constexpr double kRight = 740;
constexpr double kTop = 12;
constexpr double kBottom = 300;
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

  // Three to eight round values.
  std::vector<double> Ticks() const {
    const double rough = (greatest_ - least_) / 7;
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

std::string Grid(const Axis& x, const Axis& y) {
  std::string svg;
  for (const double tick : x.Ticks()) {
    absl::StrAppendFormat(
        &svg,
        R"(<path class="grid" d="M%.1f %gV%g"/><text x="%.1f" y="%g" text-anchor="middle">%.8g</text>)",
        x.Position(tick), kTop, kBottom, x.Position(tick), kBottom + 18, tick);
  }
  for (const double tick : y.Ticks()) {
    absl::StrAppendFormat(
        &svg,
        R"(<path class="grid" d="M%g %.1fH%g"/><text x="%g" y="%.1f" text-anchor="end">%.8g</text>)",
        kLeft, y.Position(tick), kRight, kLeft - 6, y.Position(tick) + 4, tick);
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

}  // namespace

std::string Chart(const std::vector<Curve>& curves, const std::string& x_title,
                  const std::string& y_title) {
  const Axis x(curves, 0, kLeft, kRight);
  const Axis y(curves, 1, kBottom, kTop);
  std::string svg = Grid(x, y);
  std::string legend;
  std::vector<std::string> names;
  for (const Curve& curve : curves) {
    const auto index = std::ranges::find(names, curve.name) - names.begin();
    const char* colour = kColours.at(index % kColours.size());
    if (index == std::ssize(names)) legend += LegendItem(colour, names.emplace_back(curve.name));
    svg += Draw(curve, x, y, colour);
  }
  return absl::StrFormat(
      R"svg(<figure class="chart"><svg viewBox="0 0 760 345" role="img" aria-label="%1$s against %2$s">%3$s)svg"
      R"svg(<text x="420" y="340" text-anchor="middle">%2$s</text>)svg"
      R"svg(<text transform="translate(12 156) rotate(-90)" text-anchor="middle">%1$s</text></svg>)svg"
      R"svg(<ul class="legend">%4$s</ul></figure>)svg",
      Escaped(y_title), Escaped(x_title), svg, legend);
}

}  // namespace gibbs::cli
