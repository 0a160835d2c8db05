#include "engine/labeling/class_model.h"

#include <cmath>
#include <set>

#include "engine/labeling/ensemble.h"
#include "engine/labeling/gain_field.h"

namespace gibbs::labeling {
namespace {

constexpr double kMaxParameter = 1e30;
constexpr double kMaxLooks = 1e4;

bool IsPositive(double value) { return value >= 1 / kMaxParameter && value <= kMaxParameter; }

absl::Status CheckList(absl::string_view field, const std::vector<double>& values, size_t size) {
  GIBBS_REQUIRE(values.size() == size, field, ": it has ", values.size(),
                " numbers, but these bands need ", size);
  GIBBS_REQUIRE(
      std::ranges::all_of(values, [](double value) { return std::abs(value) <= kMaxParameter; }),
      field, ": it has a number that is NaN or beyond 1e30");
  return absl::OkStatus();
}

absl::Status CheckMixture(const Mixture& mixture, size_t bands) {
  GIBBS_REQUIRE(!mixture.empty() && mixture.size() <= kMaxComponents, "components: there are ",
                mixture.size(), ", not 1 to ", kMaxComponents);
  for (const Gaussian& gaussian : mixture) {
    GIBBS_REQUIRE(IsPositive(gaussian.weight), "components.weight: ", gaussian.weight,
                  " is not above 0");
    GIBBS_RETURN_IF_ERROR(CheckList("components.mean", gaussian.mean, bands));
    GIBBS_RETURN_IF_ERROR(CheckList("components.covariance", gaussian.covariance, bands * bands));
    for (size_t i = 0; i < bands; ++i) {
      GIBBS_REQUIRE(gaussian.covariance[i * bands + i] >= 1e-70,
                    "components.covariance: a variance is not above 0");
      for (size_t j = 0; j < i; ++j) {
        const double entry = gaussian.covariance[i * bands + j];
        GIBBS_REQUIRE(
            std::abs(entry - gaussian.covariance[j * bands + i]) <= 1e-6 * std::abs(entry),
            "components.covariance: it is not symmetric");
      }
    }
  }
  GIBBS_REQUIRE(Whiten(mixture), "components.covariance: it is not positive definite");
  return absl::OkStatus();
}

absl::Status CheckPotentials(const std::vector<Potential>& potentials, size_t bands) {
  constexpr size_t kMaxKnots = 256;
  GIBBS_REQUIRE(potentials.size() == bands, "potentials: there are ", potentials.size(), " for ",
                bands, " bands");
  double reliability = 0;
  for (const auto& [values, costs, weight] : potentials) {
    GIBBS_REQUIRE(!values.empty() && values.size() <= kMaxKnots && costs.size() == values.size(),
                  "potentials: each needs 1 to ", kMaxKnots, " values and as many costs");
    GIBBS_RETURN_IF_ERROR(CheckList("potentials.values", values, values.size()));
    GIBBS_RETURN_IF_ERROR(CheckList("potentials.costs", costs, values.size()));
    GIBBS_REQUIRE(std::ranges::adjacent_find(values, std::greater_equal()) == values.end(),
                  "potentials.values: they do not rise");
    GIBBS_REQUIRE(weight == 0 || IsPositive(weight), "potentials.reliability: ", weight,
                  " is not at least 0");
    reliability += weight;
  }
  GIBBS_REQUIRE(reliability > 0, "potentials.reliability: it is 0 for every band");
  return absl::OkStatus();
}

absl::Status CheckClass(const ClassParameters& parameters, Likelihood likelihood, size_t bands) {
  GIBBS_REQUIRE(parameters.label >= 1 && parameters.label <= 65535, "label: ", parameters.label,
                " is not from 1 to 65535");
  GIBBS_REQUIRE(IsPositive(parameters.proportion.value_or(1)),
                "proportion: ", *parameters.proportion, " is not above 0");
  if (likelihood == Likelihood::kEnsemble) {
    GIBBS_REQUIRE(parameters.examples > 0, "examples: ", parameters.examples, " is not above 0");
    return absl::OkStatus();
  }
  if (likelihood == Likelihood::kGaussian || likelihood == Likelihood::kStudent)
    return CheckMixture(parameters.components, bands);
  if (likelihood == Likelihood::kFusion) return CheckPotentials(parameters.potentials, bands);
  if (likelihood == Likelihood::kCrf)
    return CheckList("coefficients", parameters.coefficients, 1 + 3 * bands);
  GIBBS_REQUIRE(std::ranges::all_of(parameters.intensities, IsPositive),
                "intensities: one is not from 1e-30 to 1e30");
  return CheckList("intensities", parameters.intensities, bands);
}

absl::Status CheckVoters(const ClassModel& model, int bands) {
  constexpr size_t kMaxVoters = 16;
  constexpr size_t kMaxTrees = 64;  // In all.
  GIBBS_REQUIRE(!model.voters.empty() && model.voters.size() <= kMaxVoters, "voters: there are ",
                model.voters.size(), ", not 1 to ", kMaxVoters);
  GIBBS_REQUIRE(model.linear_share >= 0 && model.linear_share <= 1,
                "linear_share: ", model.linear_share, " is not from 0 to 1");
  size_t trees = 0;
  for (const Voter& voter : model.voters) {
    GIBBS_RETURN_IF_ERROR(CheckList("voters.coefficients", voter.coefficients,
                                    model.classes.size() * (1 + 2 * bands)));
    trees += voter.trees.size();
    for (const DecisionTree& tree : voter.trees)
      GIBBS_RETURN_IF_ERROR(Prefixed(
          "voters.trees.", tree.Validate(2 * bands, static_cast<int>(model.classes.size()))));
  }
  GIBBS_REQUIRE(trees <= kMaxTrees, "voters.trees: there are ", trees, "; the limit is ",
                kMaxTrees);
  return absl::OkStatus();
}

// A class's cost as a constant and the terms that the kernels add to it.
struct CostTerms {
  double constant = 0;
  std::vector<WhitenedGaussian> mixture;
  std::vector<BandPolynomial> of_bands;
  std::vector<BandPolynomial> of_local_means;
  std::vector<std::vector<Ramp>> ramps;
};

void AddFusionTerms(const std::vector<Potential>& potentials, CostTerms& terms) {
  double total = 0;
  for (const Potential& potential : potentials) total += potential.reliability;
  for (const auto& [values, costs, reliability] : potentials) {
    terms.constant += reliability / total * costs[0];
    std::vector<Ramp>& ramps = terms.ramps.emplace_back();
    for (size_t knot = 1; knot < values.size(); ++knot) {
      ramps.push_back(
          {static_cast<float>(values[knot - 1]),
           static_cast<float>(std::min(kMaxParameter, 1 / (values[knot] - values[knot - 1]))),
           static_cast<float>(reliability / total * (costs[knot] - costs[knot - 1]))});
    }
  }
}

CostTerms Compile(const ClassModel& model, const ClassParameters& parameters) {
  CostTerms terms{-std::log(parameters.proportion.value_or(1))};
  if (model.likelihood == Likelihood::kGaussian) {
    terms.mixture = Whiten(parameters.components).value();
  } else if (model.likelihood == Likelihood::kStudent) {
    terms.mixture = Whiten(parameters.components, model.degrees_of_freedom).value();
  } else if (model.likelihood == Likelihood::kFusion) {
    AddFusionTerms(parameters.potentials, terms);
  } else if (model.likelihood == Likelihood::kSar) {
    for (const double intensity : parameters.intensities) {
      terms.constant += model.looks * std::log(intensity);
      terms.of_bands.push_back({.scale = static_cast<float>(1 / std::sqrt(intensity)),
                                .square = static_cast<float>(model.looks)});
    }
  } else {
    terms.constant -= parameters.coefficients[0];
    for (size_t band = 0; band < model.scale.mean.size(); ++band) {
      const auto cost = [&](size_t feature) {
        return static_cast<float>(-parameters.coefficients[1 + 3 * band + feature]);
      };
      const BandPolynomial z = Standardizer(model.scale, band);
      terms.of_bands.push_back({z.centre, z.scale, cost(0), cost(1)});
      terms.of_local_means.push_back({z.centre, z.scale, cost(2)});
    }
  }
  return terms;
}

}  // namespace

absl::Status ClassModel::Validate(int bands) const {
  GIBBS_REQUIRE(!classes.empty() && classes.size() <= kMaxClasses, "classes: there are ",
                classes.size(), ", not 1 to ", kMaxClasses);
  GIBBS_REQUIRE(!weight || (*weight >= 0 && *weight <= kMaxParameter), "weight: ", *weight,
                " is not from 0 to 1e30");
  GIBBS_REQUIRE(likelihood != Likelihood::kSar || (looks > 0 && looks <= kMaxLooks),
                "looks: ", looks, " is not above 0 and at most 1e4");
  GIBBS_REQUIRE(likelihood != Likelihood::kAuto, "likelihood: a model must name one");
  GIBBS_REQUIRE(
      likelihood != Likelihood::kStudent || (degrees_of_freedom >= 1 && degrees_of_freedom <= 1000),
      "degrees_of_freedom: ", degrees_of_freedom, " is not from 1 to 1000");
  GIBBS_REQUIRE(gain_degree >= 0 && gain_degree <= kMaxGainDegree, "gain_degree: ", gain_degree,
                " is not from 0 to ", kMaxGainDegree);
  GIBBS_REQUIRE(!calibration || (std::abs(calibration->evidence) <= 100 &&
                                 std::abs(calibration->agreement) <= 100),
                "calibration: a factor is not from -100 to 100");
  if (likelihood == Likelihood::kEnsemble) GIBBS_RETURN_IF_ERROR(CheckVoters(*this, bands));
  if (likelihood == Likelihood::kCrf || likelihood == Likelihood::kEnsemble) {
    GIBBS_RETURN_IF_ERROR(CheckList("band_means", scale.mean, bands));
    GIBBS_RETURN_IF_ERROR(CheckList("band_deviations", scale.deviation, bands));
    GIBBS_REQUIRE(std::ranges::all_of(scale.deviation, IsPositive),
                  "band_deviations: one is not above 0");
  }
  if (likelihood == Likelihood::kCrf)
    GIBBS_RETURN_IF_ERROR(CheckList("edge_coefficients", edge_coefficients, 1 + bands));
  std::set<int> labels;
  for (size_t k = 0; k < classes.size(); ++k) {
    GIBBS_RETURN_IF_ERROR(
        Prefixed(absl::StrCat("classes[", k, "]."), CheckClass(classes[k], likelihood, bands)));
    GIBBS_REQUIRE(labels.insert(classes[k].label).second, "classes[", k,
                  "].label: ", classes[k].label, " is used twice");
  }
  return absl::OkStatus();
}

Image ClassCosts(const ClassModel& model, const Samples& image) {
  if (model.likelihood == Likelihood::kEnsemble)
    return VoteCosts(model, image.weight, EnsembleVotes(model, image));
  const ClassKernels kernels = SelectClassKernels();
  const Image& values = image.values;
  const Image local_means = model.likelihood == Likelihood::kCrf ? LocalMeans(image) : Image();
  std::vector<CostTerms> classes;
  classes.reserve(model.classes.size());
  for (const ClassParameters& parameters : model.classes)
    classes.push_back(Compile(model, parameters));
  Image costs(values.extent(), static_cast<int>(classes.size()));
  ForEachRow(values.extent(), costs.channels() * values.channels(), [&](int row) {
    const int width = values.width();
    for (int k = 0; k < costs.channels(); ++k) {
      const CostTerms& terms = classes[k];
      float* cost = costs.Row(row, k);
      if (!terms.mixture.empty()) kernels.mixture(terms.mixture, values, row, cost);
      if (!terms.of_bands.empty()) kernels.add_polynomials(terms.of_bands, values, row, cost);
      if (!terms.of_local_means.empty())
        kernels.add_polynomials(terms.of_local_means, local_means, row, cost);
      for (int band = 0; band < std::ssize(terms.ramps); ++band)
        kernels.add_ramps(terms.ramps[band], values.Row(row, band), width, cost);
      const auto constant = static_cast<float>(terms.constant);
      const float* used = image.weight.Row(row);
      // Through the padding too, where the weight is zero.
      for (int x = 0; x < costs.stride(); ++x) cost[x] = (cost[x] + constant) * used[x];
    }
    if (model.likelihood == Likelihood::kCrf) kernels.normalize_costs(image.weight, row, costs);
  });
  return costs;
}

double EstimateLooks(const Mixture& moments) {
  double sum = 0;
  double mass = 0;
  for (const Gaussian& gaussian : moments) {
    for (size_t band = 0, bands = gaussian.mean.size(); band < bands; ++band) {
      const double square = gaussian.mean[band] * gaussian.mean[band];
      if (square == 0) continue;
      sum += gaussian.weight * square / (square + gaussian.covariance[band * bands + band]);
      mass += gaussian.weight;
    }
  }
  double low = 0.25;
  double high = kMaxLooks;
  for (int halving = 0; halving < 32; ++halving) {
    const double looks = std::sqrt(low * high);
    int sign = 0;
    const double ratio =
        std::exp(2 * (lgamma_r(looks + 0.5, &sign) - lgamma_r(looks, &sign))) / looks;
    (ratio * mass < sum ? low : high) = looks;
  }
  return low;
}

void SetIntensities(const Gaussian& moments, const BandScale& scale, ClassParameters& parameters) {
  const size_t bands = moments.mean.size();
  parameters.intensities.resize(bands);
  for (size_t band = 0; band < bands; ++band) {
    const double floor =
        std::max(1e-6 * scale.deviation[band] * scale.deviation[band], 1 / kMaxParameter);
    parameters.intensities[band] = std::max(
        floor, moments.mean[band] * moments.mean[band] + moments.covariance[band * bands + band]);
  }
}

}  // namespace gibbs::labeling
