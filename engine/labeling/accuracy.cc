#include "engine/labeling/accuracy.h"

#include <numeric>

#include "engine/labeling/label_options.h"

namespace gibbs::labeling {

absl::StatusOr<Accuracy> MeasureAccuracy(const Labeling& result, const Labeling& reference,
                                         const Labeling& training) {
  Accuracy accuracy;
  std::ranges::set_union(TrainingLabels(result), TrainingLabels(reference),
                         std::back_inserter(accuracy.labels));
  const size_t count = accuracy.labels.size();
  GIBBS_REQUIRE(count <= size_t{2} * kMaxClasses,
                "validate: it has too many different labels; the limit is ", kMaxClasses);
  std::vector<int> index_of(kLabelValues);
  for (int index = 0; index < std::ssize(accuracy.labels); ++index)
    index_of[accuracy.labels[index]] = index;
  accuracy.confusion.assign(count, std::vector<int64_t>(count));
  std::vector<double> true_sizes(count);
  std::vector<double> found_sizes(count);
  for (int row = 0; row < result.rows(); ++row) {
    ThrowIfCancelled();
    for (int x = 0; x < result.width(); ++x) {
      const Label truth = reference.Row(row)[x];
      const Label found = result.Row(row)[x];
      if (truth == 0 || found == 0 || (!training.empty() && training.Row(row)[x] != 0)) continue;
      ++accuracy.confusion[index_of[truth]][index_of[found]];
      ++true_sizes[index_of[truth]];
      ++found_sizes[index_of[found]];
    }
  }
  const double total = std::reduce(true_sizes.begin(), true_sizes.end());
  GIBBS_REQUIRE(total > 0,
                "validate: each of its labelled pixels is left out, or is a training pixel");
  double chance = 0;
  double all_right = 0;
  for (size_t k = 0; k < count; ++k) {
    const auto right = static_cast<double>(accuracy.confusion[k][k]);
    all_right += right;
    chance += true_sizes[k] * found_sizes[k] / (total * total);
    accuracy.producers.push_back(right / std::max(1.0, true_sizes[k]));
    accuracy.users.push_back(right / std::max(1.0, found_sizes[k]));
  }
  accuracy.overall = all_right / total;
  accuracy.kappa = chance < 1 ? (accuracy.overall - chance) / (1 - chance) : 1;
  return accuracy;
}

}  // namespace gibbs::labeling
