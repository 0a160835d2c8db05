#include "engine/restoration/blur/kernel_shapes.h"

#include <cmath>
#include <numbers>

#include "engine/core/checks.h"

namespace gibbs::restoration {
namespace {

constexpr int kMaxRadius = kMaxKernelSide / 2;

// `value(x, y)` at each offset from the centre.
template <class Value>
Image Sample(double reach, Value value) {
  const int radius = static_cast<int>(std::ceil(reach));
  Image kernel({2 * radius + 1, 2 * radius + 1}, 1);
  for (int y = -radius; y <= radius; ++y) {
    for (int x = -radius; x <= radius; ++x)
      kernel.Row(y + radius)[x + radius] = static_cast<float>(value(x, y));
  }
  return kernel;
}

}  // namespace

absl::StatusOr<Image> GaussianKernel(double deviation, bool volume, Spacing spacing) {
  constexpr double kReach = 3.5;
  GIBBS_RETURN_IF_ERROR(CheckSpacing(spacing));
  const double widest =
      volume ? 4.5 * std::min({1.0, spacing.y, spacing.z}) : 18 * std::min(1.0, spacing.y);
  GIBBS_REQUIRE(deviation >= 0.1 && deviation <= widest, "gaussian: ", deviation,
                " is not from 0.1 to ", widest);
  const auto reach = [=](double step) {
    return static_cast<int>(std::ceil(kReach * deviation / step));
  };
  const Point radius{reach(1), reach(spacing.y), volume ? reach(spacing.z) : 0};
  const Extent size{2 * radius.x + 1, 2 * radius.y + 1, 2 * radius.z + 1};
  Image kernel(size, 1);
  for (int row = 0; row < size.rows(); ++row) {
    const int y = row % size.height - radius.y;
    const int z = row / size.height - radius.z;
    for (int x = 0; x < size.width; ++x) {
      const double distance = std::hypot(x - radius.x, y * spacing.y, z * spacing.z) / deviation;
      kernel.Row(row)[x] = static_cast<float>(std::exp(-distance * distance / 2));
    }
  }
  return kernel;
}

absl::StatusOr<Image> DiscKernel(double radius) {
  constexpr int kSamples = 8;  // A side of each pixel.
  GIBBS_REQUIRE(radius >= 0.5 && radius <= kMaxRadius, "disc: ", radius, " is not from 0.5 to ",
                kMaxRadius);
  return Sample(radius - 0.5, [=](int x, int y) {
    const auto within = [](int index) { return (index + 0.5) / kSamples - 0.5; };
    int covered = 0;
    for (int at = 0; at < kSamples * kSamples; ++at)
      covered += std::hypot(x + within(at % kSamples), y + within(at / kSamples)) <= radius ? 1 : 0;
    return covered;
  });
}

absl::StatusOr<Image> MotionKernel(double length, double degrees) {
  GIBBS_REQUIRE(length >= 1 && length <= 2 * kMaxRadius, "motion: a length of ", length,
                " is not from 1 to ", 2 * kMaxRadius);
  GIBBS_REQUIRE(std::abs(degrees) <= 360, "motion: an angle of ", degrees,
                " is not from -360 to 360");
  const double angle = degrees * std::numbers::pi / 180;
  return Sample(length / 2, [=](int x, int y) {
    const double along = std::abs(x * std::cos(angle) - y * std::sin(angle));
    const double across = std::abs(x * std::sin(angle) + y * std::cos(angle));
    const double weight =
        std::clamp(length / 2 + 0.5 - along, 0.0, 1.0) * std::max(0.0, 1 - across);
    return weight > 1e-6 ? weight : 0;
  });
}

}  // namespace gibbs::restoration
