#include "engine/io/formats/ply.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>

namespace gibbs::io {
namespace {

template <class T>
void Append(T value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

}  // namespace

std::string EncodePly(const Image& disparity, const Image& colours, const Calibration& calibration,
                      bool mesh) {
  constexpr int kVertexBytes = 15;
  constexpr int kFaceBytes = 13;
  Planes<int32_t> numbers(disparity.extent(), 1);  // Of the vertices; -1 for none.
  std::string vertices;
  std::string faces;
  vertices.reserve(kVertexBytes * disparity.extent().pixels());
  faces.reserve(mesh ? 2 * kFaceBytes * disparity.extent().pixels() : 0);
  const auto add_face = [&](std::array<Point, 3> corners) {
    std::array<int32_t, 3> indices{};
    std::array<float, 3> values{};
    for (int at = 0; at < 3; ++at) {
      indices[at] = numbers.Row(corners[at].y)[corners[at].x];
      values[at] = disparity.Row(corners[at].y)[corners[at].x];
    }
    if (std::ranges::min(indices) < 0 || std::ranges::max(values) - std::ranges::min(values) > 1)
      return;
    Append(uint8_t{3}, faces);
    Append(indices, faces);
  };
  for (int y = 0; y < disparity.rows(); ++y) {
    ThrowIfCancelled();
    for (int x = 0; x < disparity.width(); ++x) {
      const float depth = calibration.Depth(disparity.Row(y)[x]);
      numbers.Row(y)[x] =
          std::isfinite(depth) ? static_cast<int32_t>(vertices.size() / kVertexBytes) : -1;
      if (std::isfinite(depth)) {
        Append(
            std::array{static_cast<float>((x - calibration.centre_x) * depth / calibration.focal_x),
                       static_cast<float>((y - calibration.centre_y) * depth / calibration.focal_y),
                       depth},
            vertices);
        for (int channel = 0; channel < 3; ++channel)
          Append(static_cast<uint8_t>(std::clamp(
                     colours.Row(y, channel % colours.channels())[x] + 0.5F, 0.0F, 255.0F)),
                 vertices);
      }
      if (!mesh || x == 0 || y == 0) continue;
      add_face({{{x - 1, y - 1}, {x - 1, y}, {x, y - 1}}});
      add_face({{{x, y - 1}, {x - 1, y}, {x, y}}});
    }
  }
  return absl::StrCat("ply\nformat binary_little_endian 1.0\nelement vertex ",
                      vertices.size() / kVertexBytes,
                      "\nproperty float x\nproperty float y\nproperty float z\nproperty uchar "
                      "red\nproperty uchar green\nproperty uchar blue\n",
                      mesh ? absl::StrCat("element face ", faces.size() / kFaceBytes,
                                          "\nproperty list uchar int vertex_indices\n")
                           : "",
                      "end_header\n", vertices, faces);
}

}  // namespace gibbs::io
