#include "engine/io/axes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>
#include <utility>

namespace gibbs::io {
namespace {

std::string LettersFor(const Shape& shape, int spatial_rank) {
  return std::string("ZYX").substr(3 - spatial_rank) +
         (std::ssize(shape) > spatial_rank ? "C" : "");
}

}  // namespace

Axes::Axes(const Shape& shape, int rank) : Axes(shape, LettersFor(shape, rank)) {}

Axes::Axes(const Shape& shape, std::string letters) : order(std::move(letters)) {
  const auto size = [&](char letter) {
    const size_t axis = order.find(letter);
    return axis < shape.size() ? static_cast<int>(shape[axis]) : 1;
  };
  spatial_rank = Has('Z') ? 3 : Has('Y') ? 2 : 1;
  extent = {size('X'), size('Y'), size('Z')};
  channels = size('C');
  time_points = size('T');
}

Shape Axes::SpatialShape() const {
  const Shape all = {extent.depth, extent.height, extent.width};
  return {all.end() - spatial_rank, all.end()};
}

Shape Axes::ImageShape() const {
  Shape shape = SpatialShape();
  if (Has('C') || channels > 1) shape.push_back(channels);
  return shape;
}

void Axes::FoldTime() {
  channels *= time_points;
  folded = std::exchange(time_points, 1);
}

absl::StatusOr<std::string> CheckAxes(const std::string& letters, const ArrayInfo& info) {
  std::string axes = absl::AsciiStrToUpper(letters);
  std::ranges::replace(axes, 'S', 'C');
  const auto once = [&](char letter) { return std::ranges::count(axes, letter) == 1; };
  GIBBS_REQUIRE(axes.size() <= 5 && axes.find_first_not_of("TZYXC") == std::string::npos &&
                    std::ranges::all_of(axes, once) && once('Y') && once('X'),
                "axes is \"", absl::CEscape(letters.substr(0, 16)),
                "\", not Y, X and any of T, Z and C, each once");
  GIBBS_REQUIRE(axes.size() == info.shape.size(), "it is ", ShapeText(info.shape), ", but axes is ",
                axes);
  GIBBS_REQUIRE(
      info.axes.empty() ||
          (axes.find('Y') == info.axes.find('Y') && axes.find('X') == info.axes.find('X')),
      "it is stored as ", info.axes, ", with its rows and columns elsewhere than in ", axes);
  GIBBS_REQUIRE(!info.has_alpha || axes.back() == 'C',
                "its last axis holds alpha, so it must be C");
  return axes;
}

}  // namespace gibbs::io
