#include "engine/labeling/ensemble.h"

#include <cmath>
#include <map>
#include <numeric>
#include <opencv2/imgproc.hpp>

#include "engine/core/opencv_view.h"
#include "engine/labeling/probabilities.h"
#include "engine/labeling/softmax_regression.h"

namespace gibbs::labeling {
namespace {

// Chosen on Landsat, Sentinel-2 and AIRSAR scenes.
constexpr int kFolds = 4;
constexpr int kTreesPerVoter = 16;
constexpr double kRidge = 0.015;
constexpr int64_t kLeastRun = 256;  // Pixels.
constexpr float kSquash = 6;
constexpr float kLeastVote = 0.01F;  // So no class costs over 4.6 nats more than another.
constexpr size_t kMostLinearExamples = 2048;

// One row of features.
Image Features(const BandScale& scale, const Samples& image, int row) {
  const int bands = image.values.channels();
  Image features({image.values.width(), 1}, 2 * bands);
  LocalMeansOfRow(image.values, image.weight, row, features.Row(0, bands));
  for (int feature = 0; feature < 2 * bands; ++feature) {
    const BandPolynomial standard = Standardizer(scale, feature % bands);
    float* to = features.Row(0, feature);
    const float* from = feature < bands ? image.values.Row(row, feature) : to;
    for (int x = 0; x < features.width(); ++x) {
      const float z = std::min(std::max((from[x] - standard.centre) * standard.scale, -1e6F), 1e6F);
      to[x] = z / (1 + std::abs(z) / kSquash);
    }
  }
  return features;
}

FlatTree Flatten(const DecisionTree& tree, int classes, float weight) {
  FlatTree flat{.stride = RoundUp(classes, FlatTree::kClassBlock)};
  std::vector<size_t> awaiting;  // The splits whose second child has not begun.
  size_t entry = 0;
  int leaves = 0;
  for (const int node : tree.nodes) {
    if (node >= 0) {
      awaiting.push_back(flat.splits.size());
      flat.splits.push_back(
          {node, tree.thresholds[flat.splits.size()], static_cast<float>(leaves)});
      continue;
    }
    flat.votes.resize(flat.votes.size() + flat.stride);
    const std::span<const int> counts = std::span(tree.counts).subspan(entry, -node);
    const float total = std::accumulate(counts.begin(), counts.end(), 0.0F);
    for (const int count : counts)
      flat.votes[leaves * flat.stride + tree.classes[entry++]] +=
          weight * static_cast<float>(count) / total;
    ++leaves;
    if (awaiting.empty()) break;
    flat.splits[awaiting.back()].second_leaf = static_cast<float>(leaves);
    awaiting.pop_back();
  }
  return flat;
}

// A voter in the form that the kernels take.
class ReadyVoter {
 public:
  ReadyVoter(const Voter& voter, int classes, double linear_share)
      : linear_share_(voter.trees.empty() ? 1 : static_cast<float>(linear_share)),
        coefficients_(voter.coefficients.begin(), voter.coefficients.end()) {
    for (size_t tree = 0; tree < voter.trees.size() && linear_share_ < 1; ++tree)
      trees_.push_back(Flatten(voter.trees[tree], classes,
                               (1 - linear_share_) / static_cast<float>(voter.trees.size())));
  }

  // Adds its votes, times each pixel's `say`, to a row of `votes`.
  void Add(const Image& features, const float* say, int row, Image& votes) const {
    if (!trees_.empty()) kernels_.add_tree_votes(trees_, features, say, row, votes);
    if (linear_share_ > 0)
      kernels_.add_softmax(coefficients_, linear_share_, features, say, row, votes);
  }

 private:
  ClassKernels kernels_ = SelectClassKernels();
  float linear_share_;
  std::vector<float> coefficients_;
  std::vector<FlatTree> trees_;
};

// Fills the rows for which `wanted(row)` holds.
template <class Wanted>
void Vote(const ClassModel& model, const Samples& image, const Labeling& folds, Wanted wanted,
          Image& votes) {
  std::vector<ReadyVoter> voters;
  voters.reserve(model.voters.size());
  for (const Voter& voter : model.voters)
    voters.emplace_back(voter, votes.channels(), model.linear_share);
  ForEachRow(votes.extent(), 64, [&](int row) {
    if (!wanted(row)) return;
    const Image features = Features(model.scale, image, row);
    std::fill_n(votes.Row(row), votes.channels() * votes.stride(), 0);
    Image say({votes.width(), 1}, 1);
    for (int index = 0; index < std::ssize(voters); ++index) {
      for (int x = 0; x < votes.width(); ++x) {
        const int fold = folds.empty() ? 0 : folds.Row(row)[x];
        const float own = fold == 0 ? 1 / static_cast<float>(voters.size())
                                    : static_cast<float>(fold == index + 1);
        say.Row(0)[x] = own * image.weight.Row(row)[x];
      }
      voters[index].Add(features, say.Row(0), row, votes);
    }
  });
}

// The examples of each fold.
std::array<std::vector<Example>, kFolds> GatherExamples(
    const Samples& image, const std::vector<std::vector<PixelPosition>>& pixels,
    const Labeling& folds, const BandScale& scale) {
  std::array<std::vector<Example>, kFolds> examples;
  struct Place {
    int x;
    int fold;
    size_t index;
  };
  std::vector<std::vector<Place>> places(folds.rows());
  for (int k = 0; k < std::ssize(pixels); ++k) {
    for (const auto [row, x] : pixels[k]) {
      const int fold = folds.Row(row)[x] - 1;
      places[row].push_back({x, fold, examples[fold].size()});
      examples[fold].push_back({.label = k});
    }
  }
  ForEachRow(folds.extent(), 8, [&](int row) {
    if (places[row].empty()) return;
    const Image features = Features(scale, image, row);
    for (const Place& place : places[row]) {
      std::vector<float>& own = examples[place.fold][place.index].features;
      own.resize(features.channels());
      for (int feature = 0; feature < features.channels(); ++feature)
        own[feature] = features.Row(0, feature)[place.x];
    }
  });
  return examples;
}

std::vector<double> FitSoftmax(std::span<const Example* const> examples, int classes) {
  SoftmaxRegression regression(1 + static_cast<int>(examples[0]->features.size()), classes);
  const size_t count = std::min(examples.size(), kMostLinearExamples);
  for (size_t i = 0; i < count; ++i) {
    const Example& example = *examples[i * examples.size() / count];
    std::vector<double> features = {1};
    features.insert(features.end(), example.features.begin(), example.features.end());
    regression.Add(example.label, features);
  }
  std::vector<double> all;
  for (const std::vector<double>& own :
       regression.Fit({.ridge = kRidge, .iterations = 30, .balanced = false}))
    all.insert(all.end(), own.begin(), own.end());
  return all;
}

// A voter's votes for the true classes of some examples.
std::vector<float> VotesForTruth(const Voter& voter, int classes, double linear_share,
                                 const std::vector<Example>& examples) {
  if (examples.empty()) return {};
  const Extent line{static_cast<int>(examples.size()), 1};
  Image features(line, static_cast<int>(examples[0].features.size()));
  Image say(line, 1);
  for (int x = 0; x < line.width; ++x) {
    say.Row(0)[x] = 1;
    for (int feature = 0; feature < features.channels(); ++feature)
      features.Row(0, feature)[x] = examples[x].features[feature];
  }
  Image votes(line, classes);
  ReadyVoter(voter, classes, linear_share).Add(features, say.Row(0), 0, votes);
  std::vector<float> truth(line.width);
  for (int x = 0; x < line.width; ++x) truth[x] = votes.Row(0, examples[x].label)[x];
  return truth;
}

// The even blend, unless the forest or the softmax alone has a lower log loss in every fold, and by
// a margin in all: a few regions say little about which will carry further.
double ChooseLinearShare(const ClassModel& model,
                         const std::array<std::vector<Example>, kFolds>& examples) {
  constexpr double kNatsWorthChanging = 0.03;
  const int classes = static_cast<int>(model.classes.size());
  std::array<double, 2> total_gain{};  // Of the forest, and of the softmax.
  std::array<bool, 2> always = {true, true};
  double count = 0;
  for (int fold = 0; fold < kFolds; ++fold) {
    const std::array votes = {VotesForTruth(model.voters[fold], classes, 0, examples[fold]),
                              VotesForTruth(model.voters[fold], classes, 1, examples[fold])};
    for (const int alone : {0, 1}) {
      double gain = 0;
      for (size_t i = 0; i < votes[0].size(); ++i)
        gain += std::log((votes[alone][i] + kLeastVote) /
                         (std::midpoint(votes[0][i], votes[1][i]) + kLeastVote));
      always[alone] = always[alone] && gain >= 0;
      total_gain[alone] += gain;
    }
    count += static_cast<double>(votes[0].size());
  }
  for (const int alone : {0, 1}) {
    if (always[alone] && total_gain[alone] > kNatsWorthChanging * count) return alone;
  }
  return 0.5;
}

}  // namespace

Folds DealFolds(const Labeling& training) {
  struct Region {
    int64_t size = 0;
    int64_t seen = 0;
    int fold = 0;  // None: it is cut into runs of its pixels.
  };
  cv::Mat parts;
  cv::connectedComponents(AsMat(training) != 0, parts);
  // Labels of one connected part may touch. Each label's regions are in the order of their parts.
  std::map<Label, std::map<int, Region>> regions;
  const auto for_each_run = [&](auto use) {
    for (int row = 0; row < training.rows(); ++row) {
      ThrowIfCancelled();
      const Label* labels = training.Row(row);
      for (int x = 0, end = 0; x < training.width(); x = end) {
        while (end < training.width() && labels[end] == labels[x]) ++end;
        if (labels[x] != 0) use(regions[labels[x]][parts.at<int>(row, x)], row, x, end);
      }
    }
  };
  for_each_run([](Region& region, int /*row*/, int begin, int end) { region.size += end - begin; });
  int first = 0;
  for (auto& [label, own] : regions) {
    std::vector<Region*> by_size;
    int64_t total = 0;
    for (auto& [part, region] : own) {
      by_size.push_back(&region);
      total += region.size;
    }
    std::ranges::stable_sort(by_size, std::greater(),
                             [](const Region* region) { return region->size; });
    std::array<int64_t, kFolds> load{};
    for (Region* region : by_size) {
      if (4 * region->size > 3 * total && region->size >= kFolds) continue;
      const auto lightest = std::ranges::min_element(load);
      *lightest += region->size;
      region->fold = 1 + (first + static_cast<int>(lightest - load.begin())) % kFolds;
    }
    ++first;
  }
  Labeling folds(training.extent(), 1);
  int64_t pieces = 0;
  int64_t pixels = 0;
  for_each_run([&](Region& region, int row, int begin, int end) {
    // A very large region goes round the folds several times, so that each voter knows all its
    // parts.
    const int64_t runs =
        region.fold != 0 ? 1
                         : kFolds * std::clamp<int64_t>(region.size / (kFolds * kLeastRun), 1, 8);
    pieces += region.seen == 0 ? runs : 0;
    pixels += end - begin;
    for (int x = begin; x < end; ++x, ++region.seen)
      folds.Row(row)[x] =
          region.fold != 0 ? region.fold : 1 + region.seen * runs / region.size % kFolds;
  });
  return {std::move(folds), static_cast<double>(pixels) / static_cast<double>(pieces)};
}

void TrainEnsemble(const Samples& image, const std::vector<std::vector<PixelPosition>>& pixels,
                   const Labeling& folds, ClassModel& model) {
  const int classes = static_cast<int>(pixels.size());
  const auto examples = GatherExamples(image, pixels, folds, model.scale);
  std::array<std::vector<const Example*>, kFolds> seen;
  for (int fold = 0; fold < kFolds; ++fold) {
    std::vector<size_t> held_back(classes);
    for (const Example& example : examples[fold]) ++held_back[example.label];
    for (const Example& example : examples[fold]) {
      // No voter goes without a class.
      const bool needed = held_back[example.label] == pixels[example.label].size();
      for (int voter = 0; voter < kFolds; ++voter) {
        if (voter != fold || needed) seen[voter].push_back(&example);
      }
    }
  }
  model.voters.assign(kFolds, {.trees = std::vector<DecisionTree>(kTreesPerVoter)});
  ParallelFor(kFolds * (1 + kTreesPerVoter), [&](int task) {
    Voter& voter = model.voters[task % kFolds];
    if (task < kFolds) {
      voter.coefficients = FitSoftmax(seen[task], classes);
    } else {
      voter.trees[task / kFolds - 1] = GrowTree(seen[task % kFolds], classes, RandomStream(task));
    }
  });
  for (int k = 0; k < classes; ++k) model.classes[k].examples = static_cast<int>(pixels[k].size());
  model.linear_share = ChooseLinearShare(model, examples);
}

Image EnsembleVotes(const ClassModel& model, const Samples& image, const Labeling& folds) {
  Image votes(image.values.extent(), static_cast<int>(model.classes.size()));
  Vote(
      model, image, folds, [](int /*row*/) { return true; }, votes);
  return votes;
}

void ReleaseFolds(const ClassModel& model, const Samples& image, const Labeling& folds,
                  Image& votes) {
  const auto has_fold = [&folds](int row) {
    return std::ranges::max(std::span(folds.Row(row), folds.width())) != 0;
  };
  Vote(model, image, {}, has_fold, votes);
}

Image VoteCosts(const ClassModel& model, const Image& weight, Image votes) {
  std::vector<double> factors;
  factors.reserve(model.classes.size());
  for (const ClassParameters& parameters : model.classes)
    factors.push_back(parameters.proportion.value_or(1) / parameters.examples);
  return BoundedCosts(std::move(votes), weight, factors, kLeastVote);
}

}  // namespace gibbs::labeling
