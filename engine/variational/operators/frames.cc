#include "engine/variational/operators/frames.h"

#include <Eigen/Eigenvalues>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>
#include <vector>

#include "engine/core/dct.h"
#include "engine/core/tiles.h"
#include "engine/variational/operators/blur.h"
#include "engine/variational/operators/window.h"

namespace gibbs::variational {
namespace {

using Profile = std::vector<double>;  // A filter along one axis.

// `first`, and then `second` with `spacing` between its taps.
Profile Cascade(const Profile& first, const Profile& second, int spacing) {
  Profile result(first.size() + (second.size() - 1) * spacing);
  for (size_t i = 0; i < first.size(); ++i) {
    for (size_t j = 0; j < second.size(); ++j) result[i + j * spacing] += first[i] * second[j];
  }
  return result;
}

Extent Cube(int side, bool volume) { return {side, side, volume ? side : 1}; }

Point PointAt(int index, Extent size) {
  return {index % size.width, index / size.width % size.height, index / (size.width * size.height)};
}

// Every product of one profile along each axis, centred in `size`. The first profile's comes first.
std::vector<Filter> Products(const std::vector<Profile>& profiles, Extent size) {
  const bool volume = size.depth > 1;
  const Extent choices = Cube(static_cast<int>(profiles.size()), volume);
  const Extent support = Cube(static_cast<int>(profiles[0].size()), volume);
  const int inset = (size.width - support.width) / 2;
  std::vector<Filter> filters(choices.pixels());
  for (int index = 0; index < choices.pixels(); ++index) {
    const Point choice = PointAt(index, choices);
    for (int tap = 0; tap < support.pixels(); ++tap) {
      const auto [x, y, z] = PointAt(tap, support);
      const double weight =
          profiles[choice.x][x] * profiles[choice.y][y] * (volume ? profiles[choice.z][z] : 1);
      filters[index].push_back(
          {{x + inset, y + inset, volume ? z + inset : 0}, static_cast<float>(weight)});
    }
  }
  return filters;
}

// `low` is an orthogonal wavelet's scaling filter, with a sum of 1.
Frame Wavelets(const Profile& low, int levels, bool volume) {
  Profile high(low.rbegin(), low.rend());
  for (size_t at = 1; at < high.size(); at += 2) high[at] = -high[at];
  Frame frame{Cube(1 + static_cast<int>(low.size() - 1) * ((1 << levels) - 1), volume), {{}}};
  Profile smooth = {1};
  for (int level = 0; level < levels; ++level) {
    const Profile detail = Cascade(smooth, high, 1 << level);
    smooth = Cascade(smooth, low, 1 << level);
    const std::vector<Filter> filters = Products({smooth, detail}, frame.size);
    frame.filters[0] = filters[0];
    frame.filters.insert(frame.filters.end(), filters.begin() + 1, filters.end());
  }
  return frame;
}

Frame Cosines(bool volume) {
  const int side = volume ? 3 : 5;
  std::vector<Profile> profiles(side, Profile(side));
  for (int at = 0; at < side * side; ++at)
    profiles[at / side][at % side] = DctBasis(side, at / side, at % side) / std::sqrt(side);
  return {Cube(side, volume), Products(profiles, Cube(side, volume))};
}

// Turns all the filters of a block transform but the first to the principal axes of their
// responses.
Frame Decorrelate(Frame frame, const Image& example) {
  constexpr int64_t kMostBlocks = 1 << 14;
  const int taps = static_cast<int>(frame.size.pixels());
  Eigen::MatrixXd basis(taps, taps - 1);
  for (int at = 0; at < basis.size(); ++at)
    basis(at) = frame.filters[1 + at / taps][at % taps].weight;
  const Extent extent = example.extent();
  const int64_t count = std::min(kMostBlocks, extent.pixels());
  Eigen::MatrixXd blocks(taps, count);
  for (int64_t index = 0; index < count; ++index) {
    const auto row = static_cast<int>(index * extent.rows() / count);
    const auto left = static_cast<int>(
        std::fmod(static_cast<double>(index) * std::numbers::phi, 1.0) * extent.width);
    for (int tap = 0; tap < taps; ++tap) {
      const auto [x, y, z] = PointAt(tap, frame.size);
      const int source = Mirror(row / extent.height + z, extent.depth) * extent.height +
                         Mirror(row % extent.height + y, extent.height);
      blocks(tap, index) = example.Row(
          source, static_cast<int>(index % example.channels()))[Mirror(left + x, extent.width)];
    }
  }
  const Eigen::MatrixXd responses = basis.transpose() * blocks;
  basis *= Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(responses * responses.transpose())
               .eigenvectors();
  for (int at = 0; at < basis.size(); ++at)
    frame.filters[1 + at / taps][at % taps].weight = static_cast<float>(basis(at));
  return frame;
}

Operator MirroredResponses(const Frame& frame, Space image, std::optional<double> norm_squared) {
  const Extent padded = Grown(image.extent, frame.size);
  const Point corner = ViewCorner(frame.size);
  return Compose(FilterBank({frame.filters.begin() + 1, frame.filters.end()}, padded, image.extent,
                            image.channels),
                 Window(image, {-corner.x, -corner.y, -corner.z}, padded), norm_squared);
}

// From the image, padded on each side by all that a filter can reach, to its coefficients.
Operator AllResponses(const Frame& frame, Space image) {
  const Extent positions = Grown(image.extent, frame.size);
  return FilterBank(frame.filters, Grown(positions, frame.size), positions, image.channels);
}

Point Reach(const Frame& frame) {
  return {frame.size.width - 1, frame.size.height - 1, frame.size.depth - 1};
}

}  // namespace

Frame MakeFrame(FrameKind kind, const Image& example) {
  constexpr double kRoot = std::numbers::sqrt3;
  const bool volume = example.extent().depth > 1;
  switch (kind) {
    case FrameKind::kHaar:
      return Wavelets({0.5, 0.5}, 2, volume);
    case FrameKind::kDaubechies:
      return Wavelets({(1 + kRoot) / 8, (3 + kRoot) / 8, (3 - kRoot) / 8, (1 - kRoot) / 8},
                      volume ? 1 : 2, volume);
    case FrameKind::kDct:
      return Cosines(volume);
    default:
      return Decorrelate(Cosines(volume), example);
  }
}

Operator FrameAnalysis(const Frame& frame, Space image) {
  // Only mirroring lifts the norm above 1, so a small image with the same corners tells it.
  const Extent small{std::min(image.extent.width, 2 * frame.size.width),
                     std::min(image.extent.height, 2 * frame.size.height),
                     std::min(image.extent.depth, 2 * frame.size.depth)};
  constexpr double kMargin = 1.06;  // A larger image lifts it by up to 4% more.
  const double norm = MeasureNormSquared(*MirroredResponses(frame, {small}, std::nullopt), 40);
  return MirroredResponses(frame, image, kMargin * std::max(1.0, norm));
}

Operator FrameSynthesis(const Frame& frame, Space image) {
  const Operator responses = AllResponses(frame, image);
  return Adjoint(
      Compose(responses, Adjoint(Window(responses->domain(), Reach(frame), image.extent)), 1));
}

Image FrameCoefficients(const Frame& frame, const Image& image) {
  const Operator responses = AllResponses(frame, Space::Of(image));
  const auto [x, y, z] = Reach(frame);
  return (*responses)(Cut(image, {-x, -y, -z}, responses->domain().extent));
}

}  // namespace gibbs::variational
