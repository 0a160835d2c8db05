#include "engine/labeling/grabcut/matte.h"

#include <Eigen/LU>
#include <array>
#include <cmath>
#include <numeric>
#include <opencv2/imgproc.hpp>

#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"
#include "engine/labeling/grabcut/matte_stencil.h"

namespace gibbs::labeling {
namespace {

// Chosen by eye on fur and on hard edges. Colours are in units of their widest deviation.
constexpr double kEpsilon = 5e-4;
constexpr float kLeastPull = 3e-4F;    // On the outline,
constexpr float kEdgePull = 0.03F;     // and added at the strip's edges.
constexpr double kRadiusShare = 0.05;  // The strip's half-width, of the scene's side.
constexpr int kLeastRadius = 2;
constexpr int kMostRadius = 32;

constexpr int kPad = MatteRun::kReach;

Image BoxMean(const Image& values, int radius) {
  Image mean(values.extent(), 1);
  cv::blur(AsMat(values), AsMat(mean), {2 * radius + 1, 2 * radius + 1}, {-1, -1},
           cv::BORDER_REPLICATE);
  return mean;
}

int StripRadius(Extent extent) {
  return std::clamp(static_cast<int>(kRadiusShare * std::sqrt(extent.pixels())), kLeastRadius,
                    kMostRadius);
}

// A window's colours about their mean, and those times the inverse of their regularised scatter.
struct Window {
  Window(const Image& colors, int row, int x) {
    for (int at = 0; at < 9; ++at) {
      for (int axis = 0; axis < 3; ++axis)
        centred(axis, at) = colors.Row(row + at / 3 - 1, axis)[x + at % 3 - 1];
    }
    centred.colwise() -= centred.rowwise().mean().eval();
    const Eigen::Matrix3d scatter =
        centred.lazyProduct(centred.transpose()) + kEpsilon * Eigen::Matrix3d::Identity();
    solved = scatter.inverse().lazyProduct(centred);
  }

  // Its term of the matting Laplacian between two of its pixels.
  double Entry(int a, int b) const {
    return (a == b ? 1 : 0) - 1.0 / 9 - centred.col(a).dot(solved.col(b));
  }

  Eigen::Matrix<double, 3, 9> centred;
  Eigen::Matrix<double, 3, 9> solved;
};

// Conjugate gradients on the change from the cut. Its planes have kPad pixels around the scene's.
class MatteSolver final : public Solver {
 public:
  MatteSolver(const Scene& scene, const Labeling& cut)
      : extent_(scene.extent()),
        cut_(Padded()),
        change_(Padded()),
        direction_(Padded()),
        residual_(Padded()),
        product_(Padded()) {
    AsMat(cut).convertTo(Inner(cut_), CV_32F);
    const Image pull = Pulls(scene);
    for (int row = 0; row < extent_.height; ++row) {
      for (int x = 0; x < extent_.width; ++x) {
        if (pull.Row(row)[x] == 0) continue;
        places_.push_back({x, row});
        x += MatteRun::kLength - 1;
      }
    }
    runs_.resize(places_.size());
    const Image colors = PrincipalColors(scene.colors, 0);
    energy_ = SumOverRuns([&](size_t index) {
      const double energy = BuildRun(colors, pull, places_[index], runs_[index]);
      // The Laplacian of the cut: its diagonal without the pull.
      float* residual = At(residual_, index);
      ApplyMatteRun(runs_[index], At(cut_, index), cut_.stride(), residual);
      for (int i = 0; i < Length(index); ++i) {
        const float own_pull = pull.Row(places_[index].y)[places_[index].x + i];
        At(direction_, index)[i] = residual[i] = own_pull * At(cut_, index)[i] - residual[i];
      }
      return energy;
    });
    first_square_ = square_ =
        SumOverRuns([&](size_t index) { return Dot(residual_, residual_, index); });
  }

  int Step(int /*most*/) override {
    constexpr double kResidualAtRest = 1e-9;  // Of its first square.
    if (square_ <= kResidualAtRest * first_square_) return 0;
    const double curvature = SumOverRuns([&](size_t index) {
      return ApplyMatteRun(runs_[index], At(direction_, index), direction_.stride(),
                           At(product_, index));
    });
    if (!(curvature > 0)) return 0;
    const auto step = static_cast<float>(square_ / curvature);
    energy_ -= step * square_;
    const double square = SumOverRuns([&](size_t index) {
      AddScaled(step, At(direction_, index), 1, At(change_, index));
      AddScaled(-step, At(product_, index), 1, At(residual_, index));
      return Dot(residual_, residual_, index);
    });
    const auto momentum = static_cast<float>(square / std::exchange(square_, square));
    SumOverRuns([&](size_t index) {
      AddScaled(1, At(residual_, index), momentum, At(direction_, index));
      return 0.0;
    });
    return 1;
  }

  Measurement Measure() override { return {.prior_energy = energy_}; }
  Image Preview() const override { return Thumbnail(Alpha(), std::identity()); }

  Image Alpha() const {
    constexpr float kSnap = 0.02F;  // So near to either end, the rest is noise.
    Image alpha(extent_, 1);
    ForEachRow(extent_, 1, [&](int row) {
      for (int x = 0; x < extent_.width; ++x) {
        const float value = cut_.Row(row + kPad)[x + kPad] + change_.Row(row + kPad)[x + kPad];
        alpha.Row(row)[x] = std::clamp((value - kSnap) / (1 - 2 * kSnap), 0.0F, 1.0F);
      }
    });
    return alpha;
  }

 private:
  Image Padded() const {
    return {{extent_.width + 2 * kPad + MatteRun::kLength, extent_.height + 2 * kPad}, 1};
  }
  cv::Mat Inner(const Image& padded) const {
    return AsMat(padded)({kPad, kPad, extent_.width, extent_.height});
  }
  float* At(Image& padded, size_t run) const {
    return padded.Row(places_[run].y + kPad) + places_[run].x + kPad;
  }
  int Length(size_t run) const {
    return std::min(MatteRun::kLength, extent_.width - places_[run].x);
  }

  // to <- factor * from + kept * to, along one run.
  static void AddScaled(float factor, const float* from, float kept, float* __restrict to) {
    for (int i = 0; i < MatteRun::kLength; ++i) to[i] = factor * from[i] + kept * to[i];
  }
  double Dot(Image& a, Image& b, size_t run) const {
    return std::transform_reduce(At(a, run), At(a, run) + MatteRun::kLength, At(b, run), 0.0F);
  }

  template <class Term>
  double SumOverRuns(Term term) const {
    constexpr int kGroup = 64;
    const Extent groups{kGroup, static_cast<int>(DivideRoundingUp<size_t>(runs_.size(), kGroup))};
    return SumOverRows(groups, 32, 0.0, [&](int group, double& sum) {
      const size_t begin = size_t{kGroup} * group;
      for (size_t run = begin; run < std::min(runs_.size(), begin + kGroup); ++run)
        sum += term(run);
    });
  }

  // Zero where alpha is fixed.
  Image Pulls(const Scene& scene) const {
    Image cut(extent_, 1);
    Inner(cut_).copyTo(AsMat(cut));
    Image pull = BoxMean(cut, StripRadius(extent_));
    ForEachRow(extent_, 1, [&](int row) {
      for (int x = 0; x < extent_.width; ++x) {
        // 1 where all around agree with the pixel, and 0 where half or fewer do.
        const float agreement =
            std::max(0.0F, 1 - 2 * std::abs(pull.Row(row)[x] - cut.Row(row)[x]));
        const bool free = agreement < 1 - 1e-5F && scene.marks.Row(row)[x] == Scene::kFree;
        pull.Row(row)[x] = free ? kLeastPull + kEdgePull * agreement * agreement : 0;
      }
    });
    return pull;
  }

  // Sums the windows around a run into its equations. Returns the cut's energy in the windows that
  // are centred on the run's free pixels.
  double BuildRun(const Image& colors, const Image& pull, Point place, MatteRun& run) const {
    const int end = std::min(extent_.width, place.x + MatteRun::kLength);
    const float* pulls = pull.Row(place.y);
    double energy = 0;
    for (int row = std::max(1, place.y - 1); row < std::min(extent_.height - 1, place.y + 2);
         ++row) {
      for (int x = std::max(1, place.x - 1); x < std::min(extent_.width - 1, end + 1); ++x) {
        const Window window(colors, row, x);
        for (int own_x = std::max(place.x, x - 1); own_x < std::min(end, x + 2); ++own_x) {
          if (pulls[own_x] == 0) continue;
          const int own = (place.y - row + 1) * 3 + own_x - x + 1;
          for (int other = 0; other < 9; ++other) {
            run.taps[kPad + other / 3 - own / 3][kPad + other % 3 - own % 3][own_x - place.x] +=
                static_cast<float>(window.Entry(own, other));
          }
          if (own == 4) energy += CutEnergy(window, row, x);
        }
      }
    }
    for (int x = place.x; x < end; ++x) run.taps[kPad][kPad][x - place.x] += pulls[x];
    return energy;
  }

  double CutEnergy(const Window& window, int row, int x) const {
    Eigen::Matrix<double, 9, 1> cut;
    for (int at = 0; at < 9; ++at)
      cut[at] = cut_.Row(row + kPad + at / 3 - 1)[x + kPad + at % 3 - 1];
    return cut.squaredNorm() - cut.sum() * cut.sum() / 9 -
           window.centred.lazyProduct(cut).dot(window.solved.lazyProduct(cut));
  }

  Extent extent_;
  Image cut_;
  Image change_;
  Image direction_;
  Image residual_;
  Image product_;
  std::vector<Point> places_;  // Of each run's first pixel.
  std::vector<MatteRun> runs_;
  double energy_ = 0;
  double first_square_ = 0;  // Of the residual.
  double square_ = 0;
};

}  // namespace

Image SolveMatte(const Scene& scene, const Labeling& cut, Effort effort, RunControl& control) {
  MatteSolver solver(scene, cut);
  Drive(solver, {.max_iterations = ByEffort(effort, 60, 200, 1000), .measure_interval = 10},
        "matte", control);
  return solver.Alpha();
}

Image RemoveBackground(const Image& colors, const Image& alpha) {
  constexpr int kFineRadius = 3;
  constexpr float kLeastWeight = 1e-5F;
  const cv::Mat opacity = AsMat(alpha);
  Image result = colors.Clone();
  Image scratch(alpha.extent(), 1);
  const auto local_mean = [&](const cv::Mat& values, const cv::Mat& weight, int radius) {
    cv::Mat(weight + kLeastWeight).copyTo(AsMat(scratch));
    const Image mass = BoxMean(scratch, radius);
    cv::multiply(AsMat(scratch), values, AsMat(scratch));
    return cv::Mat(AsMat(BoxMean(scratch, radius)) / AsMat(mass));
  };
  const cv::Mat clarity = 1 - opacity;
  for (int channel = 0; channel < colors.channels(); ++channel) {
    const cv::Mat seen = AsMat(colors, channel);
    cv::Mat object = seen.clone();
    cv::Mat background = seen.clone();
    for (const int radius : {2 * StripRadius(alpha.extent()), kFineRadius}) {
      ThrowIfCancelled();
      object = local_mean(object, opacity, radius);
      background = local_mean(background, clarity, radius);
      const cv::Mat error = seen - opacity.mul(object) - clarity.mul(background);
      object += opacity.mul(error);
      background += clarity.mul(error);
    }
    // No colour leaves the range that the image has.
    double least = 0;
    double greatest = 0;
    cv::minMaxLoc(seen, &least, &greatest);
    cv::Mat(cv::min(cv::max(object, least), greatest))
        .copyTo(AsMat(result, channel), (opacity > 0) & (opacity < 1));
  }
  return result;
}

double MatteBytes(Extent extent, int channels) {
  const Extent padded{extent.width + 2 * kPad + MatteRun::kLength, extent.height + 2 * kPad};
  const double runs = 1.0 * DivideRoundingUp(extent.width, MatteRun::kLength) * extent.height;
  return runs * (sizeof(MatteRun) + 3 * sizeof(Point)) + Image::Bytes(padded, 12 + channels);
}

}  // namespace gibbs::labeling
