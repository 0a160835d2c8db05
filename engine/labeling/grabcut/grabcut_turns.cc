#include "engine/labeling/grabcut/grabcut_turns.h"

#include <numeric>

#include "engine/core/quantile.h"
#include "engine/labeling/contrast.h"

namespace gibbs::labeling {
namespace {

constexpr int kSamplesPerSide = 4096;
constexpr double kVarianceFloor = 1e-3;
constexpr float kLeastAffinity = 0.02F;
constexpr float kPreviousBias = 1;  // Nats by which a pixel prefers its earlier side.

// One scale for all channels, so that distances between colours keep their meaning.
BandScale ColorScale(const Image& colors) {
  const auto all = [](int /*row*/, int /*x*/) { return true; };
  BandScale scale = EstimateBands(colors, all);
  std::ranges::fill(scale.deviation, std::reduce(scale.deviation.begin(), scale.deviation.end()) /
                                         colors.channels());
  return scale;
}

// The value below which this share of the chosen pixels' costs lie.
template <class Chosen>
float CostQuantile(const Image& costs, double share, Chosen chosen) {
  std::vector<float> values;
  for (const auto [row, x] : PickPixels(costs.extent(), kSamplesPerSide, chosen))
    values.push_back(costs.Row(row)[x]);
  return Quantile(values, share);
}

}  // namespace

GrabCutTurns::GrabCutTurns(const Scene& scene, int components, double weight, Topology topology)
    : scene_(scene),
      components_(components),
      weight_(weight),
      topology_(topology),
      scale_(ColorScale(scene.colors)),
      object_(scene.extent(), 1) {}

template <class Chosen>
bool GrabCutTurns::Fit(Side side, Chosen chosen) {
  const std::vector<PixelPosition> pixels = PickPixels(scene_.extent(), kSamplesPerSide, chosen);
  if (pixels.empty()) return false;
  const Samples samples = GatherSamples(scene_.colors, pixels);
  constexpr int kLeastSamplesPerComponent = 8;
  const int count =
      std::clamp(static_cast<int>(pixels.size()) / kLeastSamplesPerComponent, 1, components_);
  sides_[side] = RefineMixture(samples, Cluster(samples, count, scale_), 2, scale_, kVarianceFloor);
  return true;
}

Image GrabCutTurns::ColorCosts(const Image& colors, int sides) const {
  const ClassKernels kernels = SelectClassKernels();
  Image costs(colors.extent(), sides);
  for (int side = 0; side < sides; ++side) {
    const std::vector<WhitenedGaussian> mixture = Whiten(sides_[side]).value();
    ForEachRow(colors.extent(), components_ * colors.channels(),
               [&](int row) { kernels.mixture(mixture, colors, row, costs.Row(row, side)); });
  }
  return costs;
}

Model GrabCutTurns::BuildModel(const Scene& scene, double weight) const {
  Image costs = ColorCosts(scene.colors, 2);
  ForEachRow(scene.extent(), 2, [&](int row) {
    for (int x = 0; x < costs.width(); ++x) {
      if (!scene.previous.empty())
        costs.Row(row, kBackground)[x] += kPreviousBias * (2 * scene.previous.Row(row)[x] - 1);
      const Label mark = scene.marks.Row(row)[x];
      if (mark == Scene::kFree) continue;
      costs.Row(row, mark == kObjectStroke ? kBackground : kObject)[x] =
          std::numeric_limits<float>::infinity();
    }
  });
  const std::vector<float> scales(scale_.deviation.size(),
                                  static_cast<float>(1 / scale_.deviation[0]));
  const mrf::Affinity contrast =
      ContrastAffinity(scene.colors, {}, scales, topology_, kLeastAffinity);
  // Every pixel has a finite cost on one side at least, so the model is valid.
  return Model::Create({.unary = Costs(std::move(costs)),
                        .pairwise = LabelMatrix::Potts(2, weight),
                        .topology = topology_,
                        .weights = Costs(mrf::EdgeWeights(scene.extent(), topology_, {}, contrast)),
                        .resolution = std::max(weight, 1.0) / 1024})
      .value();
}

bool GrabCutTurns::IsFreeBorder(int row, int x) const {
  const Extent extent = scene_.extent();
  const int depth = std::min({row, x, extent.height - 1 - row, extent.width - 1 - x});
  return depth <= std::min(extent.width, extent.height) / 40 && Mark(row, x) == Scene::kFree;
}

absl::Status GrabCutTurns::Start(bool boxed) {
  const auto was_object = [&](int row, int x) {
    if (Mark(row, x) != Scene::kFree) return Mark(row, x) == kObjectStroke;
    return !scene_.previous.empty() && scene_.previous.Row(row)[x] > 0.5F;
  };
  if (!scene_.previous.empty() && Fit(kObject, was_object) &&
      Fit(kBackground, std::not_fn(was_object)))
    return absl::OkStatus();
  if (boxed) return StartFromBox();
  GIBBS_REQUIRE(Fit(kObject, was_object),
                "scribbles: nothing marks the object; add an object stroke (2) or a box");
  // Without a background stroke, the image's border stands in for one.
  GIBBS_REQUIRE(
      Fit(kBackground, [&](int row, int x) { return Mark(row, x) == kBackgroundStroke; }) ||
          Fit(kBackground, [&](int row, int x) { return IsFreeBorder(row, x); }),
      "scribbles: nothing marks the background; add a background stroke (1)");
  return absl::OkStatus();
}

// The box's pixels that look least like the background start the object, and those that look most
// like it join the background (Lempitsky et al. 2009). Where the box meets the image's border, that
// border is taken as a first guess of the background.
absl::Status GrabCutTurns::StartFromBox() {
  const auto is_free = [&](int row, int x) { return Mark(row, x) == Scene::kFree; };
  const auto is_outside = [&](int row, int x) {
    return Mark(row, x) == kBackgroundStroke || IsFreeBorder(row, x);
  };
  GIBBS_REQUIRE(Fit(kBackground, is_outside),
                "scribbles: nothing marks the background; add a background stroke (1)");
  const Image costs = ColorCosts(scene_.colors, 1);
  const float like = CostQuantile(costs, 1.0 / 3, is_free);
  // Stranger than nearly all of the background, but a tenth to a third of the box.
  const float unlike =
      std::clamp(CostQuantile(costs, 0.98, is_outside), CostQuantile(costs, 2.0 / 3, is_free),
                 CostQuantile(costs, 0.9, is_free));
  GIBBS_REQUIRE(Fit(kObject,
                    [&](int row, int x) {
                      return Mark(row, x) == kObjectStroke ||
                             (is_free(row, x) && costs.Row(row)[x] >= unlike);
                    }),
                "scribbles: they mark all of the box as background; add an object stroke (2)");
  Fit(kBackground, [&](int row, int x) {
    return is_outside(row, x) || (is_free(row, x) && costs.Row(row)[x] < like);
  });
  return absl::OkStatus();
}

int GrabCutTurns::Step(int /*most*/) {
  if (settled_) return 0;
  RunControl silent;
  const Model model = BuildModel(scene_, weight_);
  Labeling object = SolveMrf(model, {}, {}, silent).value().labeling;
  RemoveSpecks(scene_, object);
  int64_t changed = 0;
  int64_t area = 0;
  for (int row = 0; row < object.rows(); ++row) {
    for (int x = 0; x < object.width(); ++x) {
      changed += object.Row(row)[x] != object_.Row(row)[x] ? 1 : 0;
      area += object.Row(row)[x];
    }
  }
  constexpr int kAreaPerChangeAtRest = 500;
  settled_ = changed * kAreaPerChangeAtRest <= area;
  measurement_ = model.Evaluate(object);
  object_ = std::move(object);
  for (const Side side : {kBackground, kObject})
    Fit(side, [&](int row, int x) { return object_.Row(row)[x] == side; });
  return 1;
}

}  // namespace gibbs::labeling
