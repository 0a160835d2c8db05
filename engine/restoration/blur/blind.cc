#include "engine/restoration/blur/blind.h"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/core/arithmetic.h"
#include "engine/core/opencv_view.h"
#include "engine/core/statistics.h"
#include "engine/restoration/blur/kernel_fit.h"
#include "engine/restoration/blur/kernel_shapes.h"
#include "engine/restoration/blur/sharpness.h"
#include "engine/restoration/noise/noise_level.h"
#include "engine/restoration/subsampling.h"

namespace gibbs::restoration {
namespace {

constexpr double kLevelRatio = std::numbers::sqrt2;
constexpr int kMostLevels = 9;  // A shake of 100 pixels is 6 at the coarsest.
constexpr int kLastSharedLevel = 1;
constexpr int kLargestWindow = 560;
constexpr int kSmallestImage = 24;
constexpr int kMaxRadius = kMaxKernelSide / 2;

// For values from 0 to 1; fitted on the even half of Levin's shaken photographs.
constexpr int kCoarsestSide = 56;
constexpr double kCoarsestLambda = 2.5e-3;
constexpr double kFinestLambda = 4e-4;
constexpr double kLambdaPerVariance = 3;  // Noise must not pass for edges.
constexpr float kLeastEdge = 0.025F;
constexpr int kMargin = 5;  // By which the kernel may grow at each level.
constexpr int kRounds = 5;
constexpr int kRoundsSaved = 2;  // At the finest level, which changes the kernel least.
// The weight that ties the cartoon to its kept gradients rises by this factor, up to the last.
constexpr double kTieGrowth = 3;
constexpr double kLastTie = 30;

// A cartoon is sharper than any photograph, so sharp ones get small kernels too. A kernel's spread
// must exceed the first of these if the edges are soft, and else the second.
constexpr double kLeastSpread = 1.35;
constexpr double kLeastSpreadIfCrisp = 2.2;

// One level of the pyramid, which stays the same while the kernel and the cartoon change.
class Level {
 public:
  // `usable` is 0 where the picture is clipped.
  Level(const Plane& picture, const cv::Mat& usable, const Plane& kernel, double lambda)
      : picture_(picture),
        kernel_(kernel),
        area_({}, picture.size()),
        lambda_(lambda),
        size_(FastSize(picture.cols + kernel.cols), FastSize(picture.rows + kernel.rows)),
        padded_(MadePeriodic(picture, size_)),
        spectrum_(Dft(padded_)),
        cartoon_(padded_),
        roughness_(SquaredSizes(Dft(Wrapped(Plane({1, 3}, {0, 1, -1}), size_))) +
                   SquaredSizes(Dft(Wrapped(Plane({3, 1}, {0, 1, -1}), size_)))),
        ignored_(size_, CV_8U, 255) {
    // Edges near the border or a clipped light have a blur that is partly unseen.
    cv::Mat unusable;
    cv::dilate(usable == 0, unusable, cv::Mat::ones(kernel.size() / 2 + cv::Size(1, 1), CV_8U));
    const cv::Point border(kernel.cols / 4, kernel.rows / 4);
    const cv::Rect inner(border, area_.br() - border);
    unusable(inner).copyTo(ignored_(inner));
    energy_ = Measure();
  }

  // So many rounds of both halves. They are undone if they raise the energy, as they may where
  // clipping leaves few edges.
  void Descend(int rounds) {
    const Plane kernel = kernel_;
    const Plane cartoon = cartoon_;
    const Measurement start = energy_;
    for (int round = 0; round < rounds; ++round) Alternate();
    energy_ = Measure();
    if (energy_.energy() <= start.energy()) return;
    kernel_ = kernel;
    cartoon_ = cartoon;
    energy_ = start;
  }

  const Measurement& energy() const { return energy_; }
  const Plane& kernel() const { return kernel_; }
  Plane cartoon() const { return cartoon_(area_); }

 private:
  void Alternate() {
    const Plane blur = Dft(Wrapped(kernel_, size_));
    const Plane gain = SquaredSizes(blur);
    const Plane data = Product(spectrum_, blur, true);
    Plane cartoon_spectrum;
    Plane divisor;
    cartoon_ = padded_;
    // Half-quadratic splitting (Xu et al. 2011).
    for (double tie = 2 * lambda_; tie <= kLastTie;
         tie *= kTieGrowth) {  // NOLINT(*-flp30-c, *FloatLoopCounter)
      ThrowIfCancelled();
      cv::scaleAdd(Dft(Gradient(cartoon_, static_cast<float>(lambda_ / tie)).Adjoint()), tie, data,
                   cartoon_spectrum);
      cv::scaleAdd(roughness_, tie, gain, divisor);
      cv::divide(cartoon_spectrum, divisor, cartoon_spectrum);
      cartoon_ = InverseDft(cartoon_spectrum);
    }
    // What lies beyond the border is unknown, and takes what the cartoon predicts.
    padded_ = InverseDft(Product(cartoon_spectrum, blur));
    picture_.copyTo(padded_(area_));
    spectrum_ = Dft(padded_);
    Gradient edges(cartoon_, kLeastEdge * kLeastEdge);
    edges.x.setTo(0, ignored_);
    edges.y.setTo(0, ignored_);
    kernel_ = FitKernel(edges, spectrum_, kernel_);
  }

  Measurement Measure() const {
    const Plane predicted = InverseDft(Product(Dft(cartoon_), Dft(Wrapped(kernel_, size_))));
    const Gradient steps(cartoon_, static_cast<float>(lambda_ / kLastTie));
    return {cv::norm(predicted(area_), picture_, cv::NORM_L2SQR) / 2,
            lambda_ * cv::countNonZero((steps.x(area_) != 0) | (steps.y(area_) != 0)) / 2};
  }

  Measurement energy_;
  Plane picture_;
  Plane kernel_;
  cv::Rect area_;
  double lambda_;
  cv::Size size_;
  Plane padded_;
  Plane spectrum_;  // Of that.
  Plane cartoon_;
  Plane roughness_;  // The squared gain of the gradient at each frequency.
  cv::Mat ignored_;
};

Image ToImage(const Plane& plane) {
  Image image({plane.cols, plane.rows}, 1);
  plane.copyTo(AsMat(image));
  return image;
}

// The window around `centre` that is at most kLargestWindow a side once it is reduced.
Plane Reduced(const Image& grey, Point centre, double reduction) {
  const auto span = [&](int middle, int whole) {
    const int length = std::min(whole, static_cast<int>(kLargestWindow * reduction));
    const int begin = std::clamp(middle - length / 2, 0, whole - length);
    return cv::Range(begin, begin + length);
  };
  Plane small;
  cv::resize(AsMat(grey)(span(centre.y, grey.rows()), span(centre.x, grey.width())), small, {},
             1 / reduction, 1 / reduction, cv::INTER_AREA);
  return small;
}

}  // namespace

Point BusiestPlace(const Image& grey, int side, std::optional<float> white) {
  constexpr int kSamples = 32;  // Along the window's side.
  const int reduction = std::max(1, side / kSamples);
  const Image small = Subsample(grey, reduction);
  const ValueRange range = UsualRange(small);
  const Gradient steps(AsMat(small), 0);
  // No single edge counts for much, and one in each direction is needed.
  const double most = 0.15 * (range.greatest - range.least);
  std::array<Plane, 2> sizes = {cv::min(cv::abs(steps.x), most), cv::min(cv::abs(steps.y), most)};
  sizes[0].col(small.width() - 1) = 0;
  sizes[1].row(small.rows() - 1) = 0;
  for (Plane& own : sizes) {
    if (white) own.setTo(-2 * most, AsMat(small) >= 0.95 * *white);
    cv::blur(own, own, {kSamples, kSamples}, {-1, -1}, cv::BORDER_CONSTANT);
  }
  cv::Point best;
  cv::minMaxLoc(cv::min(sizes[0], sizes[1]), nullptr, nullptr, nullptr, &best);
  return {best.x * reduction, best.y * reduction};
}

Image EstimateKernel(const Image& blurred, std::optional<float> white, Effort effort,
                     RunControl& control) {
  const int side = std::min(blurred.width(), blurred.rows());
  const Image grey = Brightness(blurred);
  const ValueRange range = UsualRange(grey, {}, 0.005);
  const double span = range.greatest - range.least;
  if (side < kSmallestImage || !(span > 1e-30)) return ToImage(Plane(1, 1, 1.0F));
  const double noise = EstimateNoise(grey).sigma / span;
  const double steepness = EdgeSteepness(grey, noise * span);
  if (steepness >= kSharpEdges) return ToImage(Plane(1, 1, 1.0F));
  const Point centre = std::max(grey.width(), grey.rows()) > kLargestWindow
                           ? BusiestPlace(grey, kLargestWindow, white)
                           : Point();
  const int levels =
      std::clamp(1 + static_cast<int>(std::log(1.0 * side / kCoarsestSide) / std::log(kLevelRatio)),
                 1, kMostLevels);
  const int usual_rounds = ByEffort(effort, 3, kRounds, 10);

  // The energy has local minima, so a second search starts one level coarser. The better goes on
  // alone to the finest levels.
  std::vector<Plane> kernels;
  const int searches = effort == Effort::kFast ? 1 : 2;
  for (int level = levels + searches - 2; level >= 0; --level) {
    for (Plane& kernel : kernels) kernel = EnlargedKernel(kernel, kLevelRatio);
    if (level >= levels - 1) kernels.emplace_back(Plane({3, 3}, {1, 2, 1, 2, 4, 2, 1, 2, 1}) / 16);
    if (control.Interruption()) continue;
    const double reduction = std::pow(kLevelRatio, level);
    const Plane window = Reduced(grey, centre, reduction);
    // Far beyond the usual range, one pixel would outweigh all edges.
    const Plane picture = cv::min(cv::max((window - range.least) / span, -1), 3);
    const cv::Mat usable = window < 0.98 * white.value_or(std::numeric_limits<float>::max());
    const int radius = std::min(std::max(4, std::min(picture.cols, picture.rows) / 7),
                                static_cast<int>(kMaxRadius / reduction) + 2);
    const double lambda = std::max(
        kFinestLambda * std::pow(kCoarsestLambda / kFinestLambda,
                                 std::min(1.0, level / std::max(1.0, levels - 1.0))),
        std::min(kCoarsestLambda * 4, kLambdaPerVariance * std::pow(noise / reduction, 2)));
    std::vector<Level> solvers;
    solvers.reserve(kernels.size());
    for (const Plane& kernel : kernels)
      solvers.emplace_back(picture, usable, Recentred(kernel, kMargin, radius), lambda);

    // Each level has twice the pixels of the last, until the window is full.
    const JobShare share(control, std::max(1.0 / (2 * std::pow(2, level) - 1),
                                           picture.cols < kLargestWindow ? 0 : 1.0 / (level + 1)));
    Stage stage(control, "kernel");
    const auto report = [&](double fraction) {
      Measurement energy;
      for (const Level& solver : solvers) energy.AddEnergy(solver.energy());
      stage.Report(fraction, energy, [&] {
        return Thumbnail(ToImage(solvers[0].cartoon() * span + range.least), std::identity());
      });
    };
    report(0);
    const int rounds = level > 0 ? usual_rounds : usual_rounds - kRoundsSaved;
    ParallelFor(static_cast<int>(solvers.size()), [&](int search) {
      solvers[search].Descend(rounds);
      kernels[search] = solvers[search].kernel();
    });
    control.AddIterations(rounds);
    report(1);
    if (level <= kLastSharedLevel && solvers.size() > 1)
      kernels = {
          solvers[solvers[0].energy().energy() < solvers[1].energy().energy() ? 0 : 1].kernel()};
  }
  const Plane& kernel = kernels[0];
  return ToImage(SpreadOf(kernel) > (steepness < kSoftEdges ? kLeastSpread : kLeastSpreadIfCrisp)
                     ? Recentred(kernel, 0, kMaxRadius)
                     : Plane(1, 1, 1.0F));
}

double EstimateKernelBytes(Extent extent) {
  constexpr int kPlanes = 48;
  const auto padded = [](int size) { return 3 * std::min(size, kLargestWindow) / 2 + 32; };
  return 2 * Image::Bytes(extent, 1) +
         Image::Bytes({padded(extent.width), padded(extent.height)}, kPlanes);
}

}  // namespace gibbs::restoration
