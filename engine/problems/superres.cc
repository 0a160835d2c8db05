#include "engine/problems/superres.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <vector>

#include "engine/core/opencv_view.h"
#include "engine/core/quantile.h"
#include "engine/motion/alignment.h"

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

// A large frame keeps all threads busy by itself.
int AlignedAtOnce(Extent frame, int count) {
  return std::min(count, frame.pixels() < 200'000 ? 8 : 1);
}

// A frame that matches the first nowhere gets weight 0.
void EstimateShifts(const std::vector<Image>& frames, const RunControl& control,
                    SuperresResult& result) {
  result.shifts.resize(frames.size());
  if (frames.size() == 1) return;
  const std::vector<Image> first = motion::AlignmentPyramid(frames[0]);
  const auto align = [&](int index) {
    const Alignment alignment = motion::Align(first, motion::AlignmentPyramid(frames[index + 1]),
                                              MotionModel::kTranslation, control);
    if (alignment.agreement.IsConvincing()) {
      result.shifts[index + 1] = {-alignment.map(0, 2), -alignment.map(1, 2)};
    } else {
      result.frame_weights[index + 1] = 0;
    }
  };
  const int count = static_cast<int>(frames.size()) - 1;
  const int batch = AlignedAtOnce(frames[0].extent(), count);
  for (int start = 0; start < count; start += batch)
    ParallelFor(std::min(batch, count - start), [&](int index) { align(start + index); });
}

// The frames as bands, in units of `sigma`, moved by whole pixels onto the first. That leaves
// shifts of at most half a pixel.
variational::Observed Stack(const std::vector<Image>& frames, const std::vector<Image>& known,
                            const std::vector<double>& weights, double sigma,
                            std::vector<Shift>& shifts) {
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
    const cv::Point moved(cvRound(shifts[frame].x), cvRound(shifts[frame].y));
    shifts[frame] = {shifts[frame].x - moved.x, shifts[frame].y - moved.y};
    const cv::Rect seen = whole & (whole + moved);
    if (seen.empty()) return;
    for (int mask = 0; mask < masks; ++mask) {
      cv::Mat own = AsMat(observed.weights, frame * masks + mask)(seen);
      own = weights[frame];
      if (!known.empty() && !known[frame].empty())
        cv::multiply(own, AsMat(known[frame], mask % known[frame].channels())(seen - moved), own);
    }
    for (int channel = 0; channel < channels; ++channel)
      AsMat(frames[frame], channel)(seen - moved)
          .convertTo(AsMat(observed.values, frame * channels + channel)(seen), CV_32F, 1 / sigma);
  });
  return observed;
}

// `noise` and `detail` are in the observation's units, and `density` is the number of observed
// values for each unknown one. The constants were fitted on photographs.
void SetDefaults(double noise, double detail, double density, Effort effort,
                 restoration::Observation& observation) {
  observation.tv_weight = 0.15 * noise * std::sqrt(density * noise / detail);
  observation.edge = detail;
  observation.block_lambda = 0.32 * noise * std::sqrt(std::min(1.0, density));
  observation.schedule = {ByEffort(effort, 4, 8, 20), 5, 3.5 * std::sqrt(detail * noise),
                          1.1 * noise};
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

}  // namespace

absl::StatusOr<Method> SuperresMethod(const SuperresOptions& options, int frames) {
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
  return restoration::ChooseMethod(options.restoration, {});
}

absl::StatusOr<SuperresResult> Superresolve(const std::vector<Image>& frames,
                                            const std::vector<Image>& known,
                                            const SuperresOptions& options, RunControl& control) {
  const int count = static_cast<int>(frames.size());
  GIBBS_ASSIGN_OR_RETURN(const Method method, SuperresMethod(options, count));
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
  SuperresResult result{.frame_weights = std::vector<double>(count, 1)};
  for (const Shift& shift : options.shifts)
    result.shifts.push_back({shift.x - options.shifts[0].x, shift.y - options.shifts[0].y});
  if (result.shifts.empty()) EstimateShifts(frames, control, result);

  const Camera& camera = options.camera;
  const Space frame = Space::Of(frames[0]);
  const restoration::NoiseLevel level = known.empty()
                                            ? restoration::EstimateNoise(frames[0])
                                            : restoration::EstimateNoise(frames[0], known[0]);
  const double sigma = level.Usable(options.restoration.sigma, magnitude);
  std::vector<Shift> fractions = result.shifts;
  const auto fidelity = std::make_shared<variational::Fidelity>(
      Stack(frames, known, result.frame_weights, sigma, fractions));
  if (!known.empty()) {
    const Image& weights = fidelity->weights();
    result.seen = Image(frame.extent, weights.channels() / count);
    for (int mask = 0; mask < weights.channels(); ++mask)
      BlendChannel(weights, mask, kAdd, result.seen, mask % result.seen.channels());
  }

  restoration::Observation observation{.image_unit = sigma, .energy_unit = sigma * sigma};
  observation.data = {restoration::Sampling(camera, fractions, frame), fidelity};
  observation.corner = {camera.scale * camera.Margin(), camera.scale * camera.Margin()};
  observation.view = {camera.scale * frame.extent.width, camera.scale * frame.extent.height};
  observation.start =
      motion::Enlarge(frames[0], camera.scale, camera.Margin(), camera.Scene(frame.extent));
  Scale(observation.start, 1 / sigma);
  // What the model cannot explain, such as flicker or a blur that varies, counts as noise.
  const double misfit = count > 2 ? WeighFrames(observation, *fidelity, result.frame_weights) : 0;
  const double noise = options.restoration.sigma ? 1 : std::max(1.0, 2.5 * misfit);
  const double density = std::reduce(result.frame_weights.begin(), result.frame_weights.end()) /
                         (camera.scale * camera.scale);
  SetDefaults(noise, std::max(noise, level.detail / sigma / camera.scale), density,
              options.restoration.effort, observation);
  GIBBS_ASSIGN_OR_RETURN(static_cast<RestorationResult&>(result),
                         restoration::SweepAndRestore(observation, noise * sigma,
                                                      options.restoration, method, control));
  return result;
}

double SuperresBytes(Space frame, int frames, const SuperresOptions& options, Method method) {
  const restoration::ObservationSize size{
      {options.camera.Scene(frame.extent), frame.channels},
      {frame.extent, frames * frame.channels},
      restoration::SamplingBytes(options.camera, frames, frame) +
          Image::Bytes(frame.extent, (frames + 1) * frame.channels)};
  return std::max(
      restoration::RestoreBytes(size, options.restoration, method),
      AlignedAtOnce(frame.extent, frames - 1) * motion::AlignBytes(frame.extent, frame.extent));
}

}  // namespace gibbs
