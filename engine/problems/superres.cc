#include "engine/problems/superres.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <vector>

#include "engine/core/opencv_view.h"
#include "engine/core/quantile.h"
#include "engine/motion/homography.h"
#include "engine/restoration/frames/aliased_noise.h"
#include "engine/restoration/frames/burst_motion.h"
#include "engine/restoration/frames/warped_sampling.h"
#include "engine/restoration/learnt/learnt_prior.h"

#include "engine/core/checks.h"
#include "engine/restoration/inputs.h"
#include "engine/restoration/method.h"
#include "engine/restoration/noise/noise_level.h"
#include "engine/restoration/restore.h"
#include "engine/variational/operators/window.h"
#include "engine/variational/penalties/fidelity.h"
#include "engine/variational/solvers/quadratic_fit.h"

namespace gibbs {
namespace {

// Fitted for least error on photographs; in deviations of the noise.
constexpr double kTvWeight = 0.15;
constexpr double kBlockLambda = 0.32;
constexpr double kFirstSigma = 3.5;
constexpr double kLastSigma = 1.1;
constexpr double kLearntShare = 0.65;
// The noise that a least-squares fit's misfit stands for, since the fit absorbs much of it.
constexpr double kNoisePerMisfit = 2.5;

// The frames as bands, in units of `sigma`, with their pixels' weights. If they only shift, they
// are moved by whole pixels onto the first, which leaves shifts of at most half a pixel.
variational::Observed Stack(const std::vector<Image>& frames, const std::vector<Image>& known,
                            double sigma, restoration::BurstMotion& burst) {
  const Extent extent = frames[0].extent();
  const int channels = frames[0].channels();
  const int count = static_cast<int>(frames.size());
  const bool by_channel =
      std::ranges::any_of(known, [](const Image& own) { return own.channels() > 1; });
  const int masks = by_channel ? channels : 1;
  variational::Observed observed{.values = {extent, count * channels},
                                 .weights = {extent, count * masks},
                                 .channels = channels / masks};
  const cv::Rect whole(0, 0, extent.width, extent.height);
  ParallelFor(count, [&](int frame) {
    Shift& shift = burst.shifts[frame];
    const cv::Point moved =
        burst.positions.empty() ? cv::Point(cvRound(shift.x), cvRound(shift.y)) : cv::Point();
    shift = {shift.x - moved.x, shift.y - moved.y};
    const cv::Rect seen = whole & (whole + moved);
    if (seen.empty()) return;
    for (int mask = 0; mask < masks; ++mask) {
      cv::Mat own = AsMat(observed.weights, frame * masks + mask)(seen);
      AsMat(burst.fits, frame)(seen - moved).copyTo(own);
      if (!known.empty() && !known[frame].empty())
        cv::multiply(own, AsMat(known[frame], mask % known[frame].channels())(seen - moved), own);
    }
    for (int channel = 0; channel < channels; ++channel)
      AsMat(frames[frame], channel)(seen - moved)
          .convertTo(AsMat(observed.values, frame * channels + channel)(seen), CV_32F, 1 / sigma);
  });
  return observed;
}

// Above 0 at the first frame's pixels that any frame shows. `positions` is as in BurstMotion.
Image Seen(const Image& weights, int frames, const Image& positions) {
  const int masks = weights.channels() / frames;
  Image seen(weights.extent(), masks);
  const auto nearest = [&](int row, int x, int channel, int own, int size) {
    return positions.empty() ? own
                             : cvRound(std::clamp<float>(positions.Row(row, channel)[x], 0,
                                                         static_cast<float>(size - 1)));
  };
  for (int row = 0; row < seen.rows(); ++row) {
    ThrowIfCancelled();
    for (int band = 0; band < weights.channels(); ++band) {
      const int frame = band / masks;
      for (int x = 0; x < seen.width(); ++x)
        seen.Row(nearest(row, x, 2 * frame + 1, row, seen.rows()),
                 band % masks)[nearest(row, x, 2 * frame, x, seen.width())] +=
            weights.Row(row, band)[x];
    }
  }
  return seen;
}

// `noise` and `detail` are in the observation's units, and `density` is the number of observed
// values for each unknown one.
void SetDefaults(double noise, double detail, double density, Effort effort,
                 restoration::Observation& observation) {
  observation.tv_weight = kTvWeight * noise * std::sqrt(density * noise / detail);
  observation.edge = detail;
  observation.block_lambda = kBlockLambda * noise * std::sqrt(std::min(1.0, density));
  observation.schedule = {.iterations = ByEffort(effort, 4, 8, 20),
                          .gradient_steps = 5,
                          .first_sigma = kFirstSigma * std::sqrt(detail * noise),
                          .last_sigma = kLastSigma * noise};
  double& share = observation.schedule.learnt_share;
  share = std::min(share, kLearntShare / std::sqrt(density));
}

// Each frame's mean squared misfit to a scene.
std::vector<double> Misfits(variational::LinearOperator& sampling,
                            const variational::Observed& observed, const Image& scene) {
  Image misfit = sampling(scene);
  BlendInto(observed.values, kSubtract, misfit);
  const int channels = scene.channels();
  std::vector<double> squares(misfit.channels() / channels);
  ParallelFor(static_cast<int>(squares.size()), [&](int frame) {
    for (int band = frame * channels; band < (frame + 1) * channels; ++band) {
      const cv::Mat seen = AsMat(observed.weights, band / observed.channels) > 0;
      squares[frame] += cv::norm(AsMat(misfit, band), cv::NORM_L2SQR, seen) /
                        std::max(1, cv::countNonZero(seen)) / channels;
    }
  });
  return squares;
}

// Fits the start to the frames by least squares, and lowers the weights of frames that then miss by
// far more than the median one. Returns the median frame's root mean square misfit.
double WeighFrames(restoration::Observation& observation, variational::Fidelity& fidelity,
                   std::vector<double>& weights) {
  constexpr double kTolerated = 1.5;
  variational::QuadraticFit fit(Space::Of(observation.start));
  fit.AddData(observation.data);
  const Image first = observation.start.Clone();
  std::vector<double> misfits;
  const auto median_after = [&](int steps) {
    fit.Improve(observation.start, steps);
    misfits = Misfits(*observation.data.map, fidelity.observed(), observation.start);
    std::vector<double> used;
    std::ranges::copy_if(misfits, std::back_inserter(used),
                         [](double misfit) { return misfit > 0; });
    return Quantile(used, 0.5);
  };
  for (int round = 0, changed = 1; round < 3 && changed > 0; ++round) {
    BlendInto(first, {}, observation.start);
    const double usual = kTolerated * std::max(1.0, median_after(4));
    if (IsInterrupted()) return 0;
    changed = 0;
    for (int frame = 0; frame < std::ssize(weights); ++frame) {
      const double weight = std::pow(usual / std::max(usual, misfits[frame]), 2);
      if (weight >= 0.9 * weights[frame]) continue;
      const int masks = fidelity.weights().channels() / static_cast<int>(weights.size());
      for (int mask = frame * masks; mask < (frame + 1) * masks; ++mask)
        BlendChannel(fidelity.weights(), mask, {weight / weights[frame]}, fidelity.weights(), mask);
      weights[frame] = weight;
      ++changed;
    }
  }
  // A closer fit tells the misfit better, but is too noisy to start from.
  Image start = observation.start.Clone();
  const double median = median_after(8);
  observation.start = std::move(start);
  return std::sqrt(median);
}

absl::StatusOr<SuperresResult> SolveWhole(const std::vector<Image>& frames,
                                          const std::vector<Image>& known, float magnitude,
                                          const SuperresOptions& options, Method method,
                                          RunControl& control) {
  const int count = static_cast<int>(frames.size());
  SuperresResult result{.frame_weights = std::vector<double>(count, 1)};

  const Camera& camera = options.camera;
  const Space frame = Space::Of(frames[0]);
  const restoration::NoiseLevel level = known.empty()
                                            ? restoration::EstimateNoise(frames[0])
                                            : restoration::EstimateNoise(frames[0], known[0]);
  const double sigma = level.Usable(options.restoration.sigma, magnitude);
  restoration::BurstMotion burst =
      restoration::FindBurstMotion(frames, known, options.shifts, sigma, control);
  result.shifts = burst.shifts;
  const auto fidelity = std::make_shared<variational::Fidelity>(Stack(frames, known, sigma, burst));
  if (!known.empty()) result.seen = Seen(fidelity->weights(), count, burst.positions);

  restoration::Observation observation{.image_unit = sigma, .energy_unit = sigma * sigma};
  observation.data = {
      burst.positions.empty()
          ? restoration::Sampling(camera, burst.shifts, frame)
          : restoration::WarpedSampling(camera, std::move(burst.positions), frame.channels),
      fidelity};
  observation.corner = {camera.scale * camera.Margin(), camera.scale * camera.Margin()};
  observation.view = {camera.scale * frame.extent.width, camera.scale * frame.extent.height};
  observation.start =
      motion::Enlarge(frames[0], camera.scale, camera.Margin(), camera.Scene(frame.extent));
  Scale(observation.start, 1 / sigma);
  // What the model cannot explain, such as flicker or a blur that varies, counts as noise.
  double misfit = 0;
  if (count > 2 && !control.Interruption())
    control.Hurry([&] { misfit = WeighFrames(observation, *fidelity, result.frame_weights); });
  const double noise = options.restoration.sigma ? 1 : std::max(1.0, kNoisePerMisfit * misfit);
  for (int index = 0; index < count; ++index) result.frame_weights[index] *= burst.shares[index];
  const double density = std::reduce(result.frame_weights.begin(), result.frame_weights.end()) /
                         (camera.scale * camera.scale);
  SetDefaults(noise, std::max(noise, level.detail / sigma / camera.scale), density,
              options.restoration.effort, observation);
  GIBBS_ASSIGN_OR_RETURN(static_cast<RestorationResult&>(result),
                         restoration::SweepAndRestore(observation, noise * sigma,
                                                      options.restoration, method, control));
  if (count > 1 && method.solver == RestorationSolver::kSplitting)
    restoration::RemoveAliasedNoise(frames[0], camera.scale, result.image);
  return result;
}

double WholeBytes(Space frame, int frames, const SuperresOptions& options, Method method) {
  const restoration::ObservationSize size{
      {options.camera.Scene(frame.extent), frame.channels},
      {frame.extent, frames * frame.channels},
      std::max(restoration::SamplingBytes(options.camera, frames, frame),
               restoration::WarpedSamplingBytes(options.camera, frames, frame)) +
          Image::Bytes(frame.extent, frames) +
          Image::Bytes(frame.extent, (frames + 1) * frame.channels)};
  return std::max(restoration::RestoreBytes(size, options.restoration, method),
                  restoration::BurstMotionBytes(frame, frames));
}

OverlappingTiles TilesFor(Space frame, int frames, const SuperresOptions& options, Method method) {
  // A frame that has moved further than this adds nothing near a tile's border.
  constexpr int kMargin = 96;
  const bool may_split = options.restoration.l_curve_points == 0 && restoration::IsLocal(method);
  return {frame.extent,
          {kMargin, kMargin},
          may_split ? options.restoration.tile_bytes : INFINITY,
          [&](Extent size) {
            return WholeBytes({size, frame.channels}, frames, options, method);
          }};
}

// The noise and the prior's weight come from the middle of the frames. Each tile finds its own
// motion, and the result has the mean of their shifts and weights.
absl::StatusOr<SuperresResult> SolveInTiles(const OverlappingTiles& tiles,
                                            const std::vector<Image>& frames,
                                            const std::vector<Image>& known, float magnitude,
                                            SuperresOptions options, Method method,
                                            RunControl& control) {
  const auto solve = [&](Cuboid box, RunControl& own) {
    const auto parts = [box](const std::vector<Image>& images) {
      std::vector<Image> cropped(images.size());
      std::ranges::transform(images, cropped.begin(),
                             [box](const Image& image) { return Crop(image, box); });
      return cropped;
    };
    return SolveWhole(parts(frames), parts(known), magnitude, options, method, own);
  };
  constexpr int kTrialSide = 512;
  const Extent extent = frames[0].extent();
  const Extent trial{std::min(kTrialSide, tiles.largest().width),
                     std::min(kTrialSide, tiles.largest().height)};
  RunControl quiet = control.Quiet();
  GIBBS_ASSIGN_OR_RETURN(
      const SuperresResult middle,
      solve({{(extent.width - trial.width) / 2, (extent.height - trial.height) / 2}, trial},
            quiet));
  options.restoration.sigma = middle.sigma;
  options.restoration.lambda = middle.lambda;
  options.restoration.delta = middle.delta;

  SuperresResult result;
  result.shifts.resize(frames.size());
  result.frame_weights.resize(frames.size());
  const std::vector<OverlappingTiles::Tile> all = tiles.All();
  const auto count = static_cast<double>(all.size());
  auto next = all.begin();
  const auto solve_next = [&](Cuboid box, RunControl& own) -> absl::StatusOr<RestorationResult> {
    GIBBS_ASSIGN_OR_RETURN(SuperresResult part, solve(box, own));
    Paste(part.seen, *next++, extent, result.seen);
    for (size_t frame = 0; frame < frames.size(); ++frame) {
      result.shifts[frame].x += part.shifts[frame].x / count;
      result.shifts[frame].y += part.shifts[frame].y / count;
      result.frame_weights[frame] += part.frame_weights[frame] / count;
    }
    return std::move(static_cast<RestorationResult&>(part));
  };
  GIBBS_ASSIGN_OR_RETURN(
      static_cast<RestorationResult&>(result),
      restoration::RestoreTiles(tiles, extent, options.camera.scale, control, solve_next));
  return result;
}

}  // namespace

absl::StatusOr<Method> SuperresMethod(const SuperresOptions& options, int frames, int channels) {
  GIBBS_REQUIRE(frames >= 1 && frames <= kMaxFrames, "frames: there are ", frames, ", not 1 to ",
                kMaxFrames);
  GIBBS_REQUIRE(options.camera.scale >= 1 && options.camera.scale <= 8,
                "scale: ", options.camera.scale, " is not from 1 to 8");
  GIBBS_REQUIRE(options.camera.blur >= 0 && options.camera.blur <= 8, "blur: ", options.camera.blur,
                " is not from 0 to 8");
  GIBBS_REQUIRE(options.shifts.empty() || std::ssize(options.shifts) == frames,
                "shifts: there are ", options.shifts.size(), " for ", frames, " frames");
  for (const Shift& shift : options.shifts)
    GIBBS_REQUIRE(std::abs(shift.x) + std::abs(shift.y) <= 1e6, "shifts: (", shift.x, ", ", shift.y,
                  ") is not within a million pixels");
  // With fewer values than unknowns, the networks gain little, and blur smooth scenes.
  return restoration::ChooseMethod(
      options.restoration,
      {.picture = restoration::SuitsLearntPrior({}, channels),
       .learnt_is_better = frames >= options.camera.scale * options.camera.scale});
}

absl::StatusOr<SuperresResult> Superresolve(const std::vector<Image>& frames,
                                            const std::vector<Image>& known,
                                            const SuperresOptions& options, RunControl& control) {
  const int count = static_cast<int>(frames.size());
  GIBBS_ASSIGN_OR_RETURN(const Method method,
                         SuperresMethod(options, count, count > 0 ? frames[0].channels() : 1));
  GIBBS_REQUIRE(known.empty() || std::ssize(known) == count, "known: there are ", known.size(),
                " for ", count, " frames");
  float magnitude = 0;
  for (int frame = 0; frame < count; ++frame) {
    const std::string field = absl::StrCat("frames[", frame, "]");
    GIBBS_RETURN_IF_ERROR(CheckFlat(field, frames[frame]));
    GIBBS_RETURN_IF_ERROR(CheckExtent(field, frames[frame], frames[0].extent()));
    GIBBS_REQUIRE(frames[frame].channels() == frames[0].channels(), field, ": it has ",
                  frames[frame].channels(), " channels, but the first has ", frames[0].channels());
    if (!known.empty())
      GIBBS_RETURN_IF_ERROR(restoration::CheckWeights(absl::StrCat("known[", frame, "]"),
                                                      known[frame], frames[frame]));
    GIBBS_ASSIGN_OR_RETURN(const float own, restoration::CheckedMagnitude(field, frames[frame]));
    magnitude = std::max(magnitude, own);
  }
  const OverlappingTiles tiles = TilesFor(Space::Of(frames[0]), count, options, method);
  return tiles.single() ? SolveWhole(frames, known, magnitude, options, method, control)
                        : SolveInTiles(tiles, frames, known, magnitude, options, method, control);
}

double SuperresBytes(Space frame, int frames, const SuperresOptions& options, Method method) {
  const OverlappingTiles tiles = TilesFor(frame, frames, options, method);
  const Space part{tiles.largest(), frame.channels};
  const int area = options.camera.scale * options.camera.scale;
  return WholeBytes(part, frames, options, method) +
         (tiles.single() ? 0
                         : 2 * frames * part.Bytes() + (area + 1) * frame.Bytes() +
                               (options.restoration.edges ? Image::Bytes(frame.extent, area) : 0));
}

}  // namespace gibbs
