#include "engine/labeling/grabcut/grabcut_turns.h"

#include <cmath>
#include <numeric>

#include "engine/core/opencv_view.h"
#include "engine/labeling/contrast.h"

namespace gibbs::labeling {
namespace {

constexpr int kSamplesPerSide = 4096;
constexpr double kVarianceFloor = 1e-3;
constexpr double kMostColorCost = 10;  // Nats a channel, above that of a spread of one deviation.
constexpr float kLeastAffinity = 0.02F;
constexpr float kPreviousBias = 1;  // Nats by which a pixel prefers its earlier side.

// The terms' weights with a box, chosen on the even files of the benchmark's objects. Colour weighs
// kColorWeight times its separation.
constexpr float kPriorWeight = 0.5F;
constexpr float kColorWeight = 1.2F;
constexpr float kObjectBonus =
    0.3F;  // Nats a pixel, against the shrinking that short boundaries cause.
constexpr double kLeastAreaShare = 0.4;  // Of the area that the prior expects.

// One scale for all channels, so that distances between colours keep their meaning.
BandScale ColorScale(const Image& colors) {
  const auto all = [](int /*row*/, int /*x*/) { return true; };
  BandScale scale = EstimateBands(colors, all);
  std::ranges::fill(scale.deviation, std::reduce(scale.deviation.begin(), scale.deviation.end()) /
                                         colors.channels());
  return scale;
}

// Rounds to whole multiples of a power of two.
void Quantize(double quantum, Image& values) {
  // Adding this pushes the finer bits out of the mantissa.
  const auto shift = static_cast<float>(0x1.8p23 * quantum);
  ForEachRow(values.extent(), values.channels(), [&](int row) {
    for (float& value : std::span(values.Row(row), values.channels() * values.stride()))
      value = (value + shift) - shift;
  });
}

}  // namespace

int64_t Area(const Labeling& object) {
  return SumOverRows(object.extent(), 1, int64_t{0}, [&](int row, int64_t& area) {
    area += std::count(object.Row(row), object.Row(row) + object.width(), 1);
  });
}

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

bool GrabCutTurns::FitBothSides() {
  const bool object = Fit(kObject, [&](int row, int x) { return object_.Row(row)[x] == 1; });
  return Fit(kBackground, [&](int row, int x) { return object_.Row(row)[x] == 0; }) && object;
}

void GrabCutTurns::SetPrior(ObjectPrior prior) {
  prior_ = std::move(prior.log_odds);
  color_weight_ = kColorWeight * static_cast<float>(prior.separation);
  for (int row = 0; row < prior_.rows(); ++row) {
    for (float& value : std::span(prior_.Row(row), prior_.width()))
      value = kPriorWeight * value + kObjectBonus;
  }
}

Image GrabCutTurns::PixelCosts(const Scene& scene) const {
  const ClassKernels kernels = SelectClassKernels();
  const std::array mixtures = {Whiten(sides_[kBackground]).value(),
                               Whiten(sides_[kObject]).value()};
  const Image prior = prior_.empty() ? Image() : Resample(prior_, scene_, scene);
  // A colour that neither side has seen, such as a hot pixel's, costs the same on both.
  const auto most = static_cast<float>(scene.colors.channels() *
                                       (std::log(scale_.deviation[0]) + kMostColorCost));
  Image costs(scene.extent(), 2);
  ForEachRow(scene.extent(), 2 * components_ * scene.colors.channels(), [&](int row) {
    const int width = costs.width();
    for (const Side side : {kBackground, kObject}) {
      float* cost = costs.Row(row, side);
      kernels.mixture(mixtures[side], scene.colors, row, cost);
      for (int x = 0; x < width; ++x) cost[x] = color_weight_ * std::min(cost[x], most);
      std::fill(cost + width, cost + costs.stride(), 0);
    }
    float* background = costs.Row(row, kBackground);
    for (int x = 0; x < width && !prior.empty(); ++x) background[x] += prior.Row(row)[x];
    for (int x = 0; x < width && !scene.previous.empty(); ++x)
      background[x] += kPreviousBias * (2 * scene.previous.Row(row)[x] - 1);
    for (int x = 0; x < width; ++x) {
      const Label mark = scene.marks.Row(row)[x];
      if (mark == Scene::kFree) continue;
      costs.Row(row, mark == kObjectStroke ? kBackground : kObject)[x] =
          std::numeric_limits<float>::infinity();
    }
  });
  return costs;
}

Model GrabCutTurns::BuildModel(const Scene& scene) const {
  // A reduced pixel stands for step^2 pixels, and its edges for `step` edges each.
  const double weight = weight_ / scene.step;
  const std::vector<float> scales(scale_.deviation.size(),
                                  static_cast<float>(1 / scale_.deviation[0]));
  const mrf::Affinity contrast =
      ContrastAffinity(scene.colors, scene.colors, {}, scales, topology_, kLeastAffinity);
  const mrf::Affinity weighted = [&](const mrf::EdgeRow& edges, float* values) {
    contrast(edges, values);
    mrf::KeepUsed({}, edges, static_cast<float>(weight), values);
  };
  // Costs in steps that 16-bit capacities hold make the cut exact.
  const double quantum = std::exp2(std::ceil(std::log2(std::max(weight, 1.0) / 1024)));
  Image costs = PixelCosts(scene);
  Image edges = mrf::EdgeWeights(scene.extent(), topology_, {}, weighted);
  Quantize(quantum, costs);
  Quantize(quantum, edges);
  // Every pixel has a finite cost on one side at least, so the model is valid.
  return Model::Create({.unary = Costs(std::move(costs)),
                        .pairwise = LabelMatrix::Potts(2, 1),
                        .topology = topology_,
                        .weights = Costs(std::move(edges)),
                        .resolution = quantum})
      .value();
}

Labeling GrabCutTurns::Enlarged(const Scene& scene) const {
  Image share(scene_.extent(), 1);
  AsMat(object_).convertTo(AsMat(share), CV_32F);
  share = Resample(share, scene_, scene);
  Labeling object(scene.extent(), 1);
  ForEachRow(scene.extent(), 1, [&](int row) {
    for (int x = 0; x < object.width(); ++x) {
      const Label mark = scene.marks.Row(row)[x];
      object.Row(row)[x] =
          (mark == Scene::kFree ? share.Row(row)[x] > 0.5F : mark == kObjectStroke) ? 1 : 0;
    }
  });
  return object;
}

bool GrabCutTurns::IsFreeBorder(int row, int x) const {
  const Extent extent = scene_.extent();
  const int depth = std::min({row, x, extent.height - 1 - row, extent.width - 1 - x});
  return depth <= std::min(extent.width, extent.height) / 40 && Mark(row, x) == Scene::kFree;
}

absl::Status GrabCutTurns::Start() {
  const auto mark_object = [&](const Image& evidence, float threshold) {
    for (int row = 0; row < object_.rows(); ++row) {
      for (int x = 0; x < object_.width(); ++x) {
        const bool guess = !evidence.empty() && evidence.Row(row)[x] > threshold;
        object_.Row(row)[x] =
            (Mark(row, x) == Scene::kFree ? guess : Mark(row, x) == kObjectStroke) ? 1 : 0;
      }
    }
  };
  mark_object(scene_.previous, 0.5F);
  if (scene_.previous.empty() || !FitBothSides()) {
    if (!prior_.empty()) mark_object(prior_, kObjectBonus);
    if (prior_.empty() || !FitBothSides()) {
      GIBBS_RETURN_IF_ERROR(StartFromStrokes());
    } else {
      least_area_ = std::llround(kLeastAreaShare * static_cast<double>(Area(object_)));
    }
  }
  measurement_ = BuildModel(scene_).Evaluate(object_);
  return absl::OkStatus();
}

// Without a background stroke, the image's border stands in for one. Without an object stroke, all
// of a box does.
absl::Status GrabCutTurns::StartFromStrokes() {
  const auto has = [this](Label mark) {
    return [this, mark](int row, int x) { return Mark(row, x) == mark; };
  };
  GIBBS_REQUIRE(
      Fit(kObject, has(kObjectStroke)) || (!prior_.empty() && Fit(kObject, has(Scene::kFree))),
      "scribbles: nothing marks the object; add an object stroke (2) or a box");
  GIBBS_REQUIRE(Fit(kBackground, has(kBackgroundStroke)) ||
                    Fit(kBackground, [&](int row, int x) { return IsFreeBorder(row, x); }),
                "scribbles: nothing marks the background; add a background stroke (1)");
  return absl::OkStatus();
}

int GrabCutTurns::Step(int /*most*/) {
  if (settled_) return 0;
  RunControl silent;
  const Model model = BuildModel(scene_);
  Labeling object = SolveMrf(model, {}, {}, silent).value().labeling;
  RemoveSpecks(scene_, object);
  const Measurement measurement = model.Evaluate(object);
  const int64_t area = Area(object);
  if (measurement.energy() > measurement_.energy() || IsLost(scene_, area)) return 0;
  constexpr int kAreaPerChangeAtRest = 200;
  const int64_t changed = cv::countNonZero(AsMat(object) != AsMat(object_));
  settled_ = changed * kAreaPerChangeAtRest <= area;
  measurement_ = measurement;
  object_ = std::move(object);
  FitBothSides();
  return 1;
}

}  // namespace gibbs::labeling
