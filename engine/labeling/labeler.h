#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/core/l_curve.h"
#include "engine/core/overlapping_tiles.h"
#include "engine/labeling/accuracy.h"
#include "engine/labeling/label_options.h"

namespace gibbs::labeling {

// Bands that are too large to hold in single precision, and are read a part at a time.
struct BandSource {
  Extent extent;
  int bands = 0;
  // Also clears `mask`, which has the box's size or is empty for all ones, where a band is invalid.
  std::function<Image(Cuboid box, Labeling& mask)> read;
};

// All but the bands, or their source, may be empty.
struct LabelInput {
  Image bands;
  Labeling mask;      // Zero leaves a pixel out.
  Labeling training;  // Zero where the class is not known.
  Labeling initial;   // The classes' own labels; zero where any will do.
  // Another classifier's probabilities or logits, one channel a class, or one for the second of
  // two. The classes are labelled from 1, and the bands only guide the edges.
  Image scores;
  Labeling reference;  // True labels to measure the result against; zero where unknown.
  BandSource source;   // In place of the bands.
};

struct LabelResult {
  Labeling labels;  // The classes' own labels, and 0 where a pixel is left out.
  Image confidence;
  Image bands;       // The input's over any gain, with zeros where a pixel is left out.
  ClassModel model;  // With the weight used. From scores, it has only the labels besides.
  LabelPrior prior = LabelPrior::kPotts;
  std::vector<int64_t> sizes;  // Of each class.
  std::vector<LCurvePoint> l_curve;
  std::vector<MrfSolver> solvers;
  SolveSummary summary;
  Image marginals;      // If asked for: each class's probability, in the model's order.
  Image gain;           // By which the bands were divided; empty if they were not.
  bool logits = false;  // How the scores were read.
  std::optional<Accuracy> accuracy;
};

// Zeroes the bands of the pixels that are left out, so that nothing later meets their values.
absl::StatusOr<Samples> SelectPixels(Image bands, const Labeling& mask,
                                     const LabelOptions& options);

// An error unless any pixel is left.
absl::Status CheckAnySelected(bool any, bool masked);

// The degree of the gain that the options ask for, or none if the image is to decide.
std::optional<int> GainDegree(const LabelOptions& options);

// Turns the classes' own labels into indices.
absl::StatusOr<Labeling> InitialIndices(Labeling initial, const ClassModel& model);

// Finds the model and its weight, and unless `learn_only`, the labels. `image` stands for the
// input's bands and mask, and its scores and initial labels are used up. What counts as a strong
// edge is measured on `typical`.
absl::StatusOr<LabelResult> LabelSamples(Samples& image, LabelInput& input, const Samples& typical,
                                         const LabelOptions& options, bool learn_only,
                                         RunControl& control);

// An upper bound on the memory of those, the result included.
double LabelSamplesBytes(Extent extent, int bands, int classes, const LabelOptions& options,
                         bool has_matrix);

}  // namespace gibbs::labeling

// Part of the public API.
namespace gibbs {
using labeling::BandSource;
using labeling::LabelInput;
using labeling::LabelResult;
}  // namespace gibbs
