#pragma once

#include <array>
#include <string>
#include <vector>

namespace gibbs::cli {

struct Curve {
  std::string name;  // Curves of one name share a colour and a place in the legend.
  std::vector<std::array<double, 2>> points;
  bool dashed = false;
};

// A figure with an SVG plot and its legend. An axis is logarithmic if its values are positive and
// span more than a factor of 100.
std::string Chart(const std::vector<Curve>& curves, const std::string& x_title,
                  const std::string& y_title);

// The same at half the width, under a heading and without a legend.
std::string SmallChart(const std::string& heading, const std::vector<Curve>& curves,
                       const std::string& x_title);

}  // namespace gibbs::cli
