#include "engine/io/paint.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/core/parallel.h"

namespace gibbs::io {
namespace {

constexpr uint32_t kWhite = 0xffffff;
constexpr uint32_t kClear = 1 << 24;
constexpr size_t kMostShades = 65535;
constexpr size_t kMostColours = 255;
// More colours than this that never fill 3 x 3 pixels are no pencil strokes.
constexpr int kMostThin = 16;
constexpr const char* kTooManyShades =
    "it has many shades, as a photograph or a soft brush has; paint flat colours on a blank layer, "
    "and save that as PNG";

using Colours = Planes<uint32_t>;

Colours Pack(const Image& pixels, const Image& alpha, float full) {
  Colours packed(pixels.extent(), 1);
  ForEachRow(pixels.extent(), 4, [&](int row) {
    for (int x = 0; x < pixels.width(); ++x) {
      uint32_t& colour = packed.Row(row)[x];
      for (int part = 0; part < 3; ++part) {
        const float share = pixels.Row(row, part)[x] / full;
        colour = colour << 8 | (share > 0 ? std::lrint(255 * std::min(share, 1.0F)) : 0);
      }
      if (!alpha.empty() && alpha.Row(row)[x] == 0) colour = kClear;
    }
  });
  return packed;
}

// Whether `test(shade)` holds for any pixel of the square around one.
template <class Test>
bool AnyAround(const Labeling& shades, int row, int x, int reach, Test test) {
  for (int near = std::max(0, row - reach); near <= std::min(shades.rows() - 1, row + reach);
       ++near) {
    const Label* line = shades.Row(near);
    if (std::any_of(line + std::max(0, x - reach), line + std::min(shades.width(), x + reach + 1),
                    test))
      return true;
  }
  return false;
}

template <class Visit>
void ForEachPixel(Labeling& shades, Visit visit) {
  for (int row = 0; row < shades.rows(); ++row) {
    ThrowIfCancelled();
    for (int x = 0; x < shades.width(); ++x) visit(row, x, shades.Row(row)[x]);
  }
}

struct Shade {
  int64_t pixels = 0;
  bool solid = false;  // Somewhere it fills 3 x 3 pixels.
  bool thin = false;   // It does not, and yet is more than the rim of one that does.
  Label label = 0;
};

}  // namespace

bool IsColoured(const Image& pixels) {
  for (int row = 0; pixels.channels() == 3 && row < pixels.rows(); ++row) {
    ThrowIfCancelled();
    for (int x = 0; x < pixels.width(); ++x) {
      const float red = pixels.Row(row, 0)[x];
      if (red != pixels.Row(row, 1)[x] || red != pixels.Row(row, 2)[x]) return true;
    }
  }
  return false;
}

absl::StatusOr<Painting> ReadPaint(const Image& pixels, const Image& alpha, float full) {
  const Colours colours = Pack(pixels, alpha, full);
  Painting painting{Labeling(pixels.extent(), 1)};
  Labeling& numbers = painting.labels;  // Of shades, until the end.
  std::map<uint32_t, Label> seen = {{0, 0}, {kWhite, 1}, {kClear, 2}};
  std::vector<Shade> shades(kMostShades + 1);
  auto last = seen.begin();
  ForEachPixel(numbers, [&](int row, int x, Label& number) {
    if (const uint32_t colour = colours.Row(row)[x];
        colour != last->first && seen.size() <= kMostShades)
      last = seen.try_emplace(colour, seen.size()).first;
    ++shades[number = last->second].pixels;
  });
  GIBBS_REQUIRE(seen.size() <= kMostShades, kTooManyShades);
  const Canvas kind = ChooseCanvas(shades[seen[kClear]].pixels, shades[seen[kWhite]].pixels,
                                   pixels.extent().pixels());
  const Label canvas = seen[kind == Canvas::kTransparent ? kClear
                            : kind == Canvas::kWhite     ? kWhite
                                                         : 0];
  ForEachPixel(numbers, [&](int row, int x, Label number) {
    if (number == canvas || shades[number].solid) return;
    shades[number].solid =
        !AnyAround(numbers, row, x, 1, [=](Label other) { return other != number; });
  });
  ForEachPixel(numbers, [&](int row, int x, Label number) {
    if (number == canvas || shades[number].solid || shades[number].thin) return;
    shades[number].thin =
        !AnyAround(numbers, row, x, 2, [&](Label other) { return shades[other].solid; });
  });
  for (const auto& [colour, number] : seen) {
    if (!shades[number].solid && !shades[number].thin) continue;
    painting.colours.push_back(colour);
    shades[number].label = painting.colours.size();
  }
  GIBBS_REQUIRE(painting.colours.size() <= kMostColours &&
                    std::ranges::count(shades, true, &Shade::thin) <= kMostThin,
                kTooManyShades);
  ForEachPixel(numbers,
               [&](int /*row*/, int /*x*/, Label& number) { number = shades[number].label; });
  return painting;
}

}  // namespace gibbs::io
