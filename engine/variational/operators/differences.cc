#include "engine/variational/operators/differences.h"

#include <numbers>
#include <vector>

#include "engine/variational/operators/filter_bank.h"

namespace gibbs::variational {
namespace {

void AddDifference(int axis, int band, float weight, Filter& filter) {
  filter.push_back({{axis == 0 ? 1 : 0, axis == 1 ? 1 : 0, axis == 2 ? 1 : 0}, weight, band});
  filter.push_back({{}, -weight, band});
}

std::vector<Filter> Differences(Extent extent) {
  std::vector<Filter> filters(AxisCount(extent));
  for (int axis = 0; axis < AxisCount(extent); ++axis) AddDifference(axis, 0, 1, filters[axis]);
  return filters;
}

}  // namespace

Operator GradientOperator(Space image) {
  return FilterBank(Differences(image.extent), image.extent, image.extent, image.channels);
}

Operator TgvOperator(Space image) {
  constexpr float kOffDiagonal = std::numbers::sqrt2 / 2;
  std::vector<Filter> filters = Differences(image.extent);
  for (int axis = 0; axis < AxisCount(image.extent); ++axis) {
    filters[axis].push_back({{}, -1, 1 + axis});
    AddDifference(axis, 1 + axis, 1, filters.emplace_back());
    for (int other = 0; other < axis; ++other) {
      AddDifference(other, 1 + axis, kOffDiagonal, filters.emplace_back());
      AddDifference(axis, 1 + other, kOffDiagonal, filters.back());
    }
  }
  return FilterBank(filters, image.extent, image.extent, image.channels);
}

}  // namespace gibbs::variational
