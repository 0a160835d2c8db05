#include "engine/restoration/frames/burst_motion.h"

#include <Eigen/LU>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <numeric>
#include <optional>

#include "engine/core/arithmetic.h"
#include "engine/core/opencv_view.h"
#include "engine/core/quantile.h"
#include "engine/core/statistics.h"
#include "engine/motion/alignment.h"
#include "engine/motion/warping.h"

namespace gibbs::restoration {
namespace {

// A homography must leave less than this share of a shift's misfit to be worth its six more
// numbers.
constexpr double kBetterMisfit = 0.85;
// Frames are compared after smoothing, which removes most of their aliasing. They may then differ
// by this many times the variance of their noise, and by what a shift of so many pixels would make.
constexpr double kSmoothing = 1;
constexpr double kNoiseAllowance = 4;
constexpr double kShiftAllowance = 0.25;
// Flow is tried if this share of the overlap does not fit.
constexpr double kShareForFlow = 0.06;
constexpr int kSmallestSideForFlow = 32;
constexpr double kFlowLambda = 1.3;

// A large frame keeps all threads busy by itself.
int FramesAtOnce(Extent frame, int count) {
  return std::min(count, frame.pixels() < 200'000 ? 8 : 1);
}

// Calls `use(frame)` for all but the first.
template <class Use>
void ForEachOtherFrame(const std::vector<Image>& frames, Use use) {
  const int count = static_cast<int>(frames.size());
  const int batch = FramesAtOnce(frames[0].extent(), count);
  for (int start = 1; start < count; start += batch)
    ParallelFor(std::min(batch, count - start), [&](int index) { use(start + index); });
}

// From each frame to the first, unless they do not match.
std::vector<std::optional<Homography>> AlignFrames(const std::vector<Image>& frames,
                                                   const RunControl& control, bool& only_shifts) {
  const int count = static_cast<int>(frames.size());
  const std::vector<Image> first = motion::AlignmentPyramid(frames[0]);
  const auto align = [&](int frame, MotionModel model) {
    return motion::Align(first, motion::AlignmentPyramid(frames[frame]), model, control);
  };
  std::vector<Alignment> alignments(count);
  ForEachOtherFrame(
      frames, [&](int frame) { alignments[frame] = align(frame, MotionModel::kTranslation); });
  // The matching frame that a shift explains worst speaks for the others.
  std::vector<int> order(count - 1);
  std::iota(order.begin(), order.end(), 1);
  std::ranges::stable_sort(order, {},
                           [&](int frame) { return alignments[frame].agreement.correlation; });
  const auto improve = [&](int frame, double share) {
    const Alignment& own = alignments[frame];
    const Alignment other = align(frame, MotionModel::kProjective);
    const bool better =
        other.agreement.IsConvincing() &&
        (!own.agreement.IsConvincing() ||
         other.misfit / other.agreement.overlap < share * own.misfit / own.agreement.overlap);
    if (better) alignments[frame] = other;
    return better;
  };
  int tried = 0;
  for (bool matching = false; tried < count - 1 && !matching && only_shifts; ++tried) {
    only_shifts = !improve(order[tried], kBetterMisfit);
    matching = alignments[order[tried]].agreement.IsConvincing();
  }
  if (!only_shifts) {
    ForEachOtherFrame(frames, [&](int frame) {
      if (std::count(order.begin(), order.begin() + tried, frame) == 0) improve(frame, 1);
    });
  }
  std::vector<std::optional<Homography>> maps(count);
  for (const int frame : order) {
    if (alignments[frame].agreement.IsConvincing()) maps[frame] = alignments[frame].map.inverse();
  }
  return maps;
}

cv::Mat Smoothed(const cv::Mat& values, double deviation) {
  cv::Mat smooth;
  cv::GaussianBlur(values, smooth, {5, 5}, deviation, deviation, cv::BORDER_REFLECT);
  return smooth;
}

// Tells where a frame shows what the first one does.
class Referee {
 public:
  // `known` is empty or has one channel.
  Referee(const Image& first, const Image& known, double sigma)
      : first_(first), sigma_(sigma), allowances_(Allowances(first, known, sigma)) {}

  // The first frame as another would show it.
  Image Predict(const Image& positions, Image* inside = nullptr) const {
    return first_.Sample(positions.extent(), Reader{positions}, inside);
  }

  // `overlap` is set to the share of the frame that lies within the first.
  cv::Mat Fit(const Image& frame, const Image& positions, double& overlap) const {
    Image inside;
    Image difference = Predict(positions, &inside);
    BlendInto(frame, {-1 / sigma_, 1 / sigma_}, difference);
    overlap = Mean(inside);
    Image squares(frame.extent(), 1);
    cv::Mat sum = AsMat(squares);
    for (int channel = 0; channel < frame.channels(); ++channel)
      cv::accumulateSquare(Smoothed(AsMat(difference, channel).mul(AsMat(inside)), kSmoothing),
                           sum);
    Smoothed(sum, 2 * kSmoothing).copyTo(sum);
    // What most of the frame misses by, as under flicker, counts as noise.
    std::vector<float> sample = SampleValues(squares, 0, inside, 1024);
    const double noise = std::max<double>(Quantile(sample, 0.3),
                                          frame.channels() / (2 * CV_PI * kSmoothing * kSmoothing));
    const Image allowances = allowances_.Sample(frame.extent(), Reader{positions});
    const cv::Mat allowed = cv::max(AsMat(allowances), 0) + kNoiseAllowance * noise;
    cv::Mat fit = cv::min(cv::max(2 - sum / allowed, 0), 1);
    cv::erode(fit, fit, cv::Mat());
    return fit;
  }

 private:
  struct Reader {
    const Image& positions;
    void operator()(int row, float* xs, float* ys) const {
      std::copy_n(positions.Row(row, 0), positions.width(), xs);
      std::copy_n(positions.Row(row, 1), positions.width(), ys);
    }
  };

  static Image Allowances(const Image& first, const Image& known, double sigma) {
    Image squares(first.extent(), 1);
    cv::Mat sum = AsMat(squares);
    for (int channel = 0; channel < first.channels(); ++channel) {
      for (const int axis : {0, 1}) {
        cv::Mat slope;
        cv::Sobel(AsMat(first, channel), slope, CV_32F, 1 - axis, axis, 3,
                  kShiftAllowance / (8 * sigma), 0, cv::BORDER_REPLICATE);
        cv::accumulateSquare(slope, sum);
      }
    }
    Smoothed(sum, 2 * kSmoothing).copyTo(sum);
    if (known.empty()) return squares;
    constexpr double kAnything = 1e12;
    cv::Mat filled;
    cv::dilate(AsMat(known) < 0.999, filled, cv::Mat::ones(11, 11, CV_8U));
    sum.setTo(kAnything, filled);
    return squares;
  }

  motion::Interpolator first_;
  double sigma_;
  motion::Interpolator allowances_;
};

// Where the first frame has the points that `flow`, unless empty, moves a frame's pixels to.
Image PositionsOf(const Homography& map, Extent extent, const Image& flow = {}) {
  Image positions(extent, 2);
  ForEachRow(extent, 4, [&](int row) {
    motion::MapRow(map, row, extent.width, positions.Row(row, 0), positions.Row(row, 1));
  });
  return flow.empty() ? std::move(positions) : motion::Interpolator(positions).Warp(flow);
}

// Takes optical flow in the places where that fits better. Returns whether there are many.
bool FollowLocalMotion(const Referee& referee, const Image& frame, const Homography& map,
                       const RunControl& control, Image& positions, cv::Mat& fit) {
  const absl::StatusOr<motion::PicturePair> pair =
      motion::CommonScale(frame, referee.Predict(positions), "frame", "first");
  if (!pair.ok()) return false;
  RunControl quiet = control.Quiet();
  const Image moved = PositionsOf(
      map, frame.extent(), motion::SolveByWarping(*pair, {.lambda = kFlowLambda}, quiet).flow);
  double overlap = 0;
  const cv::Mat own = referee.Fit(frame, moved, overlap);
  // Flow can make small things fit by chance, but not whole areas. Where the map fails in such an
  // area, it is a little off all around too.
  cv::Mat sound = own > 0.9;
  cv::morphologyEx(sound, sound, cv::MORPH_OPEN, cv::Mat::ones(9, 9, CV_8U));
  cv::Mat failed;
  cv::dilate(fit < 0.5, failed, cv::Mat::ones(15, 15, CV_8U));
  const cv::Mat better = sound & failed;
  if (cv::countNonZero(better & (fit < 0.5)) <
      kShareForFlow / 3 * static_cast<double>(better.total()))
    return false;
  own.copyTo(fit, better);
  for (const int axis : {0, 1}) AsMat(moved, axis).copyTo(AsMat(positions, axis), better);
  return true;
}

}  // namespace

BurstMotion FindBurstMotion(const std::vector<Image>& frames, const std::vector<Image>& known,
                            const std::vector<Shift>& shifts, double sigma,
                            const RunControl& control) {
  const int count = static_cast<int>(frames.size());
  const Extent extent = frames[0].extent();
  BurstMotion burst{.shifts = std::vector<Shift>(count), .fits = {extent, count}};
  AsMat(burst.fits) = 1;
  burst.shares.resize(count);
  burst.shares[0] = 1;
  if (count == 1) return burst;
  bool only_shifts = true;
  std::vector<std::optional<Homography>> maps;
  maps.reserve(shifts.size());
  for (const Shift& shift : shifts)
    maps.emplace_back(motion::Similarity(1, shift.x - shifts[0].x, shift.y - shifts[0].y));
  if (maps.empty()) maps = AlignFrames(frames, control, only_shifts);

  const Referee referee(frames[0],
                        known.empty() || known[0].empty() ? Image() : Brightness(known[0]), sigma);
  burst.positions = Image(extent, 2 * count);
  BlendInto(PositionsOf(Homography::Identity(), extent), {}, burst.positions);
  std::vector<char> flows(count);
  ForEachOtherFrame(frames, [&](int frame) {
    const Homography map = maps[frame].value_or(Homography::Identity());
    Image positions = PositionsOf(map, extent);
    if (maps[frame]) {
      const Eigen::Vector3d centre((extent.width - 1) / 2.0, (extent.height - 1) / 2.0, 1);
      const Eigen::Vector3d seen = map * centre;
      burst.shifts[frame] = {seen.x() / seen.z() - centre.x(), seen.y() / seen.z() - centre.y()};
      double overlap = 0;
      cv::Mat fit = referee.Fit(frames[frame], positions, overlap);
      if (shifts.empty() && 1 - cv::mean(fit)[0] > kShareForFlow * overlap &&
          std::min(extent.width, extent.height) >= kSmallestSideForFlow && !control.Interruption())
        flows[frame] = static_cast<char>(
            FollowLocalMotion(referee, frames[frame], map, control, positions, fit));
      burst.shares[frame] = std::max(0.0, 1 - (1 - cv::mean(fit)[0]) / std::max(overlap, 1e-9));
      const cv::Mat x = AsMat(positions, 0);
      const cv::Mat y = AsMat(positions, 1);
      fit.setTo(0, (x < -0.5) | (y < -0.5) | (x > extent.width - 0.5) | (y > extent.height - 0.5));
      fit.copyTo(AsMat(burst.fits, frame));
    }
    for (const int axis : {0, 1})
      BlendChannel(positions, axis, {}, burst.positions, 2 * frame + axis);
  });
  if (only_shifts && std::ranges::count(flows, 0) == count) burst.positions = {};
  return burst;
}

double BurstMotionBytes(Space frame, int frames) {
  const double following = motion::WarpingBytes(frame.extent, std::min(frame.channels, 3)) +
                           Image::Bytes(frame.extent, 2 * frame.channels + 24);
  return Image::Bytes(frame.extent, 3 * frames) +
         motion::Interpolator::Bytes(frame.extent, frame.channels + 1) +
         FramesAtOnce(frame.extent, frames - 1) *
             std::max(motion::AlignBytes(frame.extent, frame.extent), following);
}

}  // namespace gibbs::restoration
