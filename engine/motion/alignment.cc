#include "engine/motion/alignment.h"

#include <Eigen/Dense>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/parallel.h"
#include "engine/motion/first_guesses.h"
#include "engine/motion/normal_equations.h"
#include "engine/motion/pyramid.h"

namespace gibbs::motion {
namespace {

constexpr int kSearchSide = 320;

// The same map between the images at another level, `levels` coarser.
Homography Rescaled(const Homography& map, int levels) {
  return Similarity(std::ldexp(1, -levels), 0, 0) * map * Similarity(std::ldexp(1, levels), 0, 0);
}

// The model's small motions, as columns of the eight of normal_equations.h.
Eigen::MatrixXd Freedoms(MotionModel model) {
  constexpr std::array kCounts = {2, 3, 6, 8};
  Eigen::MatrixXd freedoms =
      Eigen::MatrixXd::Identity(kMotions, kCounts.at(static_cast<int>(model) - 1));
  if (model == MotionModel::kRigid) freedoms.col(2) << 0, 0, 0, -1, 1, 0, 0, 0;
  return freedoms;
}

// A series, which keeps a rotation a rotation.
Homography Exponential(const Homography& generator) {
  Homography sum = Homography::Identity();
  for (int order = 12; order > 0; --order) sum = Homography::Identity() + generator * sum / order;
  return sum;
}

// Improves a map between two images of one level.
void Refine(const Image& fixed, const Image& moving, MotionModel model, int most_steps,
            Alignment& alignment) {
  const Interpolator source(moving);
  const Eigen::MatrixXd freedoms = Freedoms(model);
  const auto count = freedoms.cols();
  Eigen::MatrixXd unknowns = Eigen::MatrixXd::Zero(kMotions + 2, count + 2);
  unknowns.topLeftCorner(kMotions, count) = freedoms;
  unknowns.bottomRightCorner(2, 2).setIdentity();
  const Homography to_pixels = FromCentred(fixed.extent());
  Photometry photometry;
  for (int step = 0; step < most_steps; ++step) {
    ++alignment.iterations;
    Image inside;
    const Image warped = Resample(source, alignment.map, fixed.extent(), &inside);
    const NormalEquations equations = Linearize(fixed, warped, inside, photometry,
                                                model == MotionModel::kTranslation ? 2 : kMotions);
    const double weight = equations(kOffsetColumn, kOffsetColumn);
    if (!(weight > 1)) return;
    Eigen::MatrixXd normal =
        unknowns.transpose() * equations.topLeftCorner<kMotions + 2, kMotions + 2>() * unknowns;
    normal.diagonal().array() += 1e-6 * weight;
    const Eigen::VectorXd pull =
        unknowns.transpose() * equations.col(kResidualColumn).head<kMotions + 2>();
    const Eigen::VectorXd solution = normal.ldlt().solve(pull);
    const Eigen::VectorXd p = unknowns * solution;
    const double squares =
        std::max(0.0, equations(kResidualColumn, kResidualColumn) - solution.dot(pull));
    alignment.misfit = squares / 2;
    photometry.Update(p[kGainColumn], p[kOffsetColumn], {squares, weight});
    const double pixels = p.head<kMotions>().norm();
    if (!std::isfinite(pixels)) return;
    const Homography generator{{p[2], p[3], p[0]}, {p[4], p[5], p[1]}, {p[6], p[7], 0}};
    // Beyond a few pixels the linear model says nothing.
    const double share = std::min(1.0, 3 / std::max(pixels, 1e-9)) / to_pixels(0, 0);
    alignment.map =
        alignment.map * to_pixels * Exponential(share * generator) * to_pixels.inverse();
    if (pixels < 2e-3 && step > 0) return;
  }
}

Alignment Try(const std::vector<Image>& fixed, const std::vector<Image>& moving, MotionModel model,
              const Homography& start, int first_level, int last_level) {
  Alignment alignment{Rescaled(start, first_level - last_level + 1)};
  for (int level = first_level; level >= last_level; --level) {
    alignment.map = Rescaled(alignment.map, -1);
    // The smallest images fix only the simplest motions.
    const bool tiny = level > last_level && fixed[level].extent().pixels() < 2000;
    Refine(fixed[level], moving[level], tiny ? std::min(model, MotionModel::kRigid) : model,
           level == last_level ? 12 : 20, alignment);
  }
  Image inside;
  const Image warped = Resample(Interpolator(moving[last_level]), alignment.map,
                                fixed[last_level].extent(), &inside);
  alignment.agreement = Compare(fixed[last_level], warped, inside, moving[last_level].extent());
  return alignment;
}

double Merit(const Alignment& alignment) {
  const Agreement& agreement = alignment.agreement;
  return agreement.correlation * std::min(1.0, std::sqrt(agreement.overlap / 0.3));
}

}  // namespace

std::vector<Image> AlignmentPyramid(const Image& image) {
  return Pyramid(GaussianSmoothed(StandardGrey(image), 0.7), PyramidLevels(image.extent(), 20));
}

int SearchLevel(const std::vector<Image>& fixed, const std::vector<Image>& moving) {
  int level = 0;
  while (level + 1 < std::min(std::ssize(fixed), std::ssize(moving)) &&
         std::min(fixed[level].extent().pixels(), moving[level].extent().pixels()) >
             kSearchSide * kSearchSide) {
    ++level;
  }
  return level;
}

Alignment Align(const std::vector<Image>& fixed, const std::vector<Image>& moving,
                MotionModel model, const RunControl& control) {
  constexpr double kCertain = 0.8;
  const int search = SearchLevel(fixed, moving);
  const int coarsest = static_cast<int>(std::min(fixed.size(), moving.size())) - 1;
  Alignment best = Try(fixed, moving, model, Homography::Identity(), coarsest, search);
  const auto consider = [&](const std::optional<Homography>& start) {
    if (!start) return;
    Alignment other = Try(fixed, moving, model, *start, std::min(search + 1, coarsest), search);
    other.iterations = best.iterations += other.iterations;
    if (Merit(other) > Merit(best) + 0.01) best = other;
  };
  if (Merit(best) < kCertain) consider(GuessShift(fixed[search], moving[search]));
  if (Merit(best) < kCertain && model != MotionModel::kTranslation)
    consider(GuessFromFeatures(fixed[search], moving[search], model));
  for (int level = search - 1; level >= 0; --level) {
    best.map = Rescaled(best.map, -1);
    if (!control.Interruption()) Refine(fixed[level], moving[level], model, 5, best);
  }
  best.map /= std::abs(best.map(2, 2)) > 1e-12 ? std::abs(best.map(2, 2)) : 1;
  return best;
}

Agreement Compare(const Image& fixed, const Image& warped, const Image& inside, Extent moving) {
  const Eigen::Vector4d sums = SumDirections(fixed, warped, inside);
  return {sums[0] / std::sqrt(std::max(1e-12, sums[1] * sums[2])),
          std::min(1.0, sums[3] / static_cast<double>(
                                      std::min(fixed.extent().pixels(), moving.pixels()))),
          sums[3]};
}

double AlignBytes(Extent fixed, Extent moving) {
  // Where one image is far smaller, the other is searched at a large size.
  return Image::Bytes(fixed, 6) + Interpolator::Bytes(moving, 5) + GuessBytes(fixed, moving);
}

}  // namespace gibbs::motion
