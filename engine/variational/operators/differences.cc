#include "engine/variational/operators/differences.h"

#include <numbers>
#include <vector>

#include "engine/variational/operators/filter_bank.h"

namespace gibbs::variational {
namespace {

void AddDifference(int axis, int band, double gain, Spacing spacing, Filter& filter) {
  const auto weight = static_cast<float>(gain / StepAlong(axis, spacing));
  filter.push_back({{axis == 0 ? 1 : 0, axis == 1 ? 1 : 0, axis == 2 ? 1 : 0}, weight, band});
  filter.push_back({{}, -weight, band});
}

std::vector<Filter> Differences(Extent extent, Spacing spacing) {
  std::vector<Filter> filters(AxisCount(extent));
  for (int axis = 0; axis < AxisCount(extent); ++axis)
    AddDifference(axis, 0, 1, spacing, filters[axis]);
  return filters;
}

}  // namespace

Operator GradientOperator(Space image, Spacing spacing) {
  return FilterBank(Differences(image.extent, spacing), image.extent, image.extent, image.channels);
}

Operator TgvOperator(Space image, Spacing spacing) {
  constexpr float kOffDiagonal = std::numbers::sqrt2 / 2;
  std::vector<Filter> filters = Differences(image.extent, spacing);
  for (int axis = 0; axis < AxisCount(image.extent); ++axis) {
    filters[axis].push_back({{}, -1, 1 + axis});
    AddDifference(axis, 1 + axis, 1, spacing, filters.emplace_back());
    for (int other = 0; other < axis; ++other) {
      AddDifference(other, 1 + axis, kOffDiagonal, spacing, filters.emplace_back());
      AddDifference(axis, 1 + other, kOffDiagonal, spacing, filters.back());
    }
  }
  return FilterBank(filters, image.extent, image.extent, image.channels);
}

}  // namespace gibbs::variational
