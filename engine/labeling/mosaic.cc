#include "engine/labeling/mosaic.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "engine/core/magnitude.h"
#include "engine/core/random.h"

namespace gibbs::labeling {
namespace {

// Each class has at least this share of the patches that an equal division would give it.
constexpr double kLeastClassShare = 0.25;

std::set<int> LabelsIn(const Labeling& training) {
  std::set<int> labels;
  for (int row = 0, last = 0; row < training.rows(); ++row) {
    for (const Label label : std::span(training.Row(row), training.width())) {
      if (label != 0 && std::exchange(last, label) != label) labels.insert(label);
    }
  }
  return labels;
}

}  // namespace

Extent Mosaic::PatchSize(Extent whole) {
  const int side = whole.depth > 1 ? 24 : 64;
  return {std::min(side, whole.width), std::min(side, whole.height), std::min(side, whole.depth)};
}

Mosaic::Mosaic(Extent whole, int64_t most_pixels, const LabelInput& input)
    : whole_(whole),
      patch_(PatchSize(whole)),
      capacity_(std::max<int64_t>(1, most_pixels / patch_.pixels())),
      input_(input) {
  if (input.training.empty()) return;
  double total = 0;
  ForEachPatch({{}, whole}, [&](Cuboid box) {
    const std::set<int> labels = LabelsIn(Crop(input.training, box));
    for (const int label : labels) ++rarity_[label];
    total += labels.empty() ? 0 : 1;
  });
  const auto classes = static_cast<double>(rarity_.size());
  for (auto& [label, count] : rarity_)
    count = std::min(1.0, count * classes / (kLeastClassShare * total));
}

void Mosaic::ForEachPatch(Cuboid part, absl::FunctionRef<void(Cuboid)> use) const {
  const auto& [from, size] = part;
  for (int z = RoundUp(from.z, patch_.depth); z < from.z + size.depth; z += patch_.depth) {
    for (int y = RoundUp(from.y, patch_.height); y < from.y + size.height; y += patch_.height) {
      for (int x = RoundUp(from.x, patch_.width); x < from.x + size.width; x += patch_.width)
        use({{x, y, z},
             {std::min(patch_.width, whole_.width - x), std::min(patch_.height, whole_.height - y),
              std::min(patch_.depth, whole_.depth - z)}});
    }
  }
}

void Mosaic::Offer(const Samples& image, const OverlappingTiles::Tile& tile) {
  const Point first = tile.solved.corner;
  ForEachPatch(tile.kept, [&](Cuboid box) {
    const auto [x, y, z] = box.corner;
    double key = RandomStream(0).Uniform((uint64_t{1} * z * whole_.height + y) * whole_.width + x);
    if (!input_.training.empty()) {
      const std::set<int> labels = LabelsIn(Crop(input_.training, box));
      if (labels.empty()) return;
      key *= rarity_[std::ranges::min(labels, {}, [this](int label) { return rarity_[label]; })];
    }
    if (chosen_.size() == capacity_ && key >= chosen_.rbegin()->first) return;
    const Cuboid within{{x - first.x, y - first.y, z - first.z}, box.size};
    Image weight = Crop(image.weight, within);
    if (RangeOf(weight).greatest == 0) return;
    chosen_.emplace(key, Patch{box, {Crop(image.values, within), std::move(weight)}});
    if (chosen_.size() > capacity_) chosen_.erase(std::prev(chosen_.end()));
  });
}

Samples Mosaic::Assemble(absl::FunctionRef<void(Cuboid, Image&)> adjust, LabelInput& parts) && {
  if (chosen_.empty()) return {};
  const auto count = static_cast<int>(chosen_.size());
  const auto across = static_cast<int>(std::ceil(std::sqrt(count)));
  const Extent extent{across * (patch_.width + 1),
                      DivideRoundingUp(count, across) * (patch_.height + 1), patch_.depth};
  Samples mosaic{Image(extent, chosen_.begin()->second.samples.values.channels()),
                 Image(extent, 1)};
  if (!input_.training.empty()) parts.training = Labeling(extent, 1);
  if (!input_.scores.empty()) parts.scores = Image(extent, input_.scores.channels());
  for (int index = 0; auto& [key, patch] : chosen_) {
    const Point place{index % across * (patch_.width + 1), index / across * (patch_.height + 1)};
    ++index;
    adjust(patch.box, patch.samples.values);
    CopyBox(patch.samples.values, {{}, patch.box.size}, place, mosaic.values);
    CopyBox(patch.samples.weight, {{}, patch.box.size}, place, mosaic.weight);
    CopyBox(input_.training, patch.box, place, parts.training);
    CopyBox(input_.scores, patch.box, place, parts.scores);
  }
  chosen_.clear();
  return mosaic;
}

}  // namespace gibbs::labeling
