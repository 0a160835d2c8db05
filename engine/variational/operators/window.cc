#include "engine/variational/operators/window.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "engine/core/parallel.h"
#include "engine/core/tiles.h"

namespace gibbs::variational {
namespace {

class WindowOperator final : public LinearOperator {
 public:
  WindowOperator(Space whole, Point corner, Extent size)
      : LinearOperator(whole, {size, whole.channels}),
        corner_(corner),
        showing_(whole.extent.rows()) {
    for (int row = 0; row < size.rows(); ++row) showing_[SourceRow(row)].push_back(row);
  }

  void Apply(const Image& from, Blend blend, Image& to) override {
    const auto factor = static_cast<float>(blend.factor);
    const auto keep = static_cast<float>(blend.keep);
    ForEachRow(range().extent, range().channels, [&](int row) {
      for (int channel = 0; channel < range().channels; ++channel) {
        const float* whole = from.Row(SourceRow(row), channel);
        float* __restrict part = to.Row(row, channel);
        ForEachColumn(
            [=](int x, int source) { part[x] = keep * part[x] + factor * whole[source]; });
      }
    });
  }

  void ApplyAdjoint(const Image& from, Blend blend, Image& to) override {
    const auto factor = static_cast<float>(blend.factor);
    ForEachRow(domain().extent, domain().channels, [&](int row) {
      for (int channel = 0; channel < domain().channels; ++channel) {
        float* __restrict whole = to.Row(row, channel);
        BlendRow(whole, {blend.keep}, to.width(), whole);
        for (const int shown : showing_[row]) {
          const float* part = from.Row(shown, channel);
          ForEachColumn([=](int x, int source) { whole[source] += factor * part[x]; });
        }
      }
    });
  }

  // The most times that a pixel shows.
  double NormSquared() override {
    std::vector<int> columns(domain().extent.width);
    ForEachColumn([&](int /*x*/, int source) { ++columns[source]; });
    const auto& rows = std::ranges::max(showing_, {}, &std::vector<int>::size);
    return static_cast<double>(rows.size()) * std::ranges::max(columns);
  }

 private:
  int SourceRow(int row) const {
    const Extent whole = domain().extent;
    const int height = range().extent.height;
    return Mirror(corner_.z + row / height, whole.depth) * whole.height +
           Mirror(corner_.y + row % height, whole.height);
  }

  // Calls `use(column of the window, column that it shows)`.
  template <class Use>
  void ForEachColumn(Use use) const {
    const int left = corner_.x;
    const int whole = domain().extent.width;
    const int width = range().extent.width;
    const int begin = std::clamp(-left, 0, width);
    const int end = std::clamp(whole - left, begin, width);
    for (int x = 0; x < begin; ++x) use(x, Mirror(left + x, whole));
    for (int x = begin; x < end; ++x) use(x, left + x);
    for (int x = end; x < width; ++x) use(x, Mirror(left + x, whole));
  }

  Point corner_;
  std::vector<std::vector<int>> showing_;  // For each row of the whole, the window's that show it.
};

}  // namespace

Operator Window(Space whole, Point corner, Extent size) {
  return std::make_shared<WindowOperator>(whole, corner, size);
}

}  // namespace gibbs::variational
