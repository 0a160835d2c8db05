#include "engine/restoration/blur/periodic.h"

#include <array>
#include <cmath>

namespace gibbs::restoration {

Plane Product(const Plane& a, const Plane& b, bool conjugate) {
  Plane product(a.size());
  const int half = a.rows / 2;
  const float sign = conjugate ? -1 : 1;
  for (int y = 0; y < half; ++y) {
    const std::array rows = {a[y], a[half + y], b[y], b[half + y]};
    float* __restrict real = product[y];
    float* __restrict imaginary = product[half + y];
    for (int x = 0, width = a.cols; x < width; ++x) {
      real[x] = rows[0][x] * rows[2][x] - sign * rows[1][x] * rows[3][x];
      imaginary[x] = rows[1][x] * rows[2][x] + sign * rows[0][x] * rows[3][x];
    }
  }
  return product;
}

Plane SquaredSizes(const Plane& spectrum) {
  Plane squares = Product(spectrum, spectrum, true);
  squares.rowRange(0, squares.rows / 2).copyTo(squares.rowRange(squares.rows / 2, squares.rows));
  return squares;
}

Plane Wrapped(const Plane& kernel, cv::Size size) {
  Plane plane(size, 0.0F);
  for (int y = 0; y < kernel.rows; ++y) {
    float* row = plane[(y - kernel.rows / 2 + size.height) % size.height];
    for (int x = 0; x < kernel.cols; ++x)
      row[(x - kernel.cols / 2 + size.width) % size.width] = kernel(y, x);
  }
  return plane;
}

Plane AroundOrigin(const Plane& plane, cv::Size size) {
  Plane kernel(size);
  for (int y = 0; y < size.height; ++y) {
    const float* row = plane[(y - size.height / 2 + plane.rows) % plane.rows];
    for (int x = 0; x < size.width; ++x)
      kernel(y, x) = row[(x - size.width / 2 + plane.cols) % plane.cols];
  }
  return kernel;
}

Plane MadePeriodic(const Plane& picture, cv::Size size) {
  Plane plane(size);
  picture.copyTo(plane(cv::Rect({}, picture.size())));
  const auto share = [](int at, int known, int whole) {
    return static_cast<float>(at - known + 1) / static_cast<float>(whole - known + 1);
  };
  for (int y = 0; y < size.height; ++y) {
    for (int x = y < picture.rows ? picture.cols : 0; x < size.width; ++x) {
      plane(y, x) = y < picture.rows ? std::lerp(plane(y, picture.cols - 1), plane(y, 0),
                                                 share(x, picture.cols, size.width))
                                     : std::lerp(plane(picture.rows - 1, x), plane(0, x),
                                                 share(y, picture.rows, size.height));
    }
  }
  return plane;
}

Gradient::Gradient(const Plane& plane, float least) : x(plane.size()), y(plane.size()) {
  const int last = plane.cols - 1;
  for (int row = 0; row < plane.rows; ++row) {
    const float* here = plane[row];
    const float* below = plane[(row + 1) % plane.rows];
    float* __restrict across = x[row];
    float* __restrict down = y[row];
    const auto set = [&](int at, float right) {
      const float dx = right - here[at];
      const float dy = below[at] - here[at];
      const float kept = dx * dx + dy * dy > least ? 1 : 0;
      across[at] = kept * dx;
      down[at] = kept * dy;
    };
    for (int at = 0; at < last; ++at) set(at, here[at + 1]);
    set(last, here[0]);
  }
}

Plane Gradient::Adjoint() const {
  Plane result(x.size());
  for (int row = 0; row < x.rows; ++row) {
    const float* across = x[row];
    const float* down = y[row];
    const float* above = y[(row + x.rows - 1) % x.rows];
    float* __restrict to = result[row];
    to[0] = across[x.cols - 1] - across[0] + above[0] - down[0];
    for (int at = 1; at < x.cols; ++at) to[at] = across[at - 1] - across[at] + above[at] - down[at];
  }
  return result;
}

}  // namespace gibbs::restoration
