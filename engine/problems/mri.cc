#include "engine/problems/mri.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <optional>
#include <utility>
#include <vector>

#include "engine/core/checks.h"
#include "engine/core/opencv_view.h"
#include "engine/core/quantile.h"
#include "engine/restoration/method.h"
#include "engine/restoration/noise/noise_level.h"
#include "engine/restoration/restore.h"
#include "engine/tomography/mri/coils.h"
#include "engine/tomography/mri/espirit.h"
#include "engine/variational/operators/fourier.h"
#include "engine/variational/penalties/fidelity.h"

namespace gibbs {
namespace {

using tomography::RootSumOfSquares;

// Fitted for least error on undersampled photographs and phantoms; in deviations of the noise.
constexpr double kTvWeight = 0.25;
constexpr double kBlockLambda = 0.45;
constexpr double kLastSigma = 0.6;
// Several coils fill in much of what was not sampled, so the prior is there more for the noise.
constexpr double kCoilsTvWeight = 0.17;

// Moves the middle pixel to the first, wrapping around: ifftshift. `back` undoes that.
Image Unshifted(const Image& image, bool back = false) {
  const int left = (image.width() + (back ? 1 : 0)) / 2;
  const int top = (image.rows() + (back ? 1 : 0)) / 2;
  Image result = Space::Of(image).Zeros();
  for (int row = 0; row < image.rows(); ++row) {
    for (int channel = 0; channel < image.channels(); ++channel) {
      const float* from = image.Row((row + top) % image.rows(), channel);
      std::rotate_copy(from, from + left % image.width(), from + image.width(),
                       result.Row(row, channel));
    }
  }
  return result;
}

// Whether the middle of an image is brighter than its corners.
bool IsCentred(const Image& image) {
  const cv::Rect middle(image.width() / 4, image.rows() / 4, (image.width() + 1) / 2,
                        (image.rows() + 1) / 2);
  return cv::sum(AsMat(image)(middle))[0] > cv::sum(AsMat(Unshifted(image))(middle))[0];
}

// The mean jump across the middle row and column, against the greater of those two pixels aside.
double SeamContrast(const Image& image) {
  const cv::Mat values = AsMat(image);
  const auto jump = [&](int aside) {
    const int y = values.rows / 2 + aside;
    const int x = values.cols / 2 + aside;
    return cv::norm(values.row(y), values.row(y - 1), cv::NORM_L1) +
           cv::norm(values.col(x), values.col(x - 1), cv::NORM_L1);
  };
  return std::min(values.rows, values.cols) < 8 ? 1
                                                : jump(0) / std::max({jump(-2), jump(2), 1e-30});
}

// A picture that fills the frame shows a seam where its borders meet, and a body lies in the
// middle.
bool NeedsShift(const Image& picture) {
  constexpr double kSeam = 1.5;
  const double own = SeamContrast(picture);
  const double other = SeamContrast(Unshifted(picture, true));
  return std::max(own, other) > kSeam * std::max(1.0, std::min(own, other)) ? own > other
                                                                            : !IsCentred(picture);
}

// The highest frequencies that were sampled hold little but noise. Both images start at frequency
// 0.
double OuterNoise(const Image& kspace, const Image& weights) {
  constexpr double kOuterShare = 0.05;
  std::vector<std::pair<float, int>> samples;
  const auto frequency = [](int at, int size) {
    return static_cast<float>(std::min(at, size - at)) / static_cast<float>(size);
  };
  for (int y = 0; y < kspace.rows(); ++y) {
    for (int x = 0; x < kspace.width(); ++x) {
      if (weights.Row(y)[x] > 0)
        samples.emplace_back(-std::hypot(frequency(x, kspace.width()), frequency(y, kspace.rows())),
                             y * kspace.width() + x);
    }
  }
  const float outer = Quantile(samples, kOuterShare).first;
  std::vector<float> sizes;
  for (const auto& [inwardness, at] : samples) {
    const int y = at / kspace.width();
    const int x = at % kspace.width();
    for (int real = 0; inwardness <= outer && real < kspace.channels(); real += 2)
      sizes.push_back(std::hypot(kspace.Row(y, real)[x], kspace.Row(y, real + 1)[x]));
  }
  return Quantile(sizes, 0.5) / std::sqrt(2 * std::numbers::ln2);  // Rayleigh's median.
}

// Scales given maps so that their greatest root sum of squares is 1, and returns what it was.
absl::StatusOr<double> NormalizeMaps(const Image& kspace, Image& maps) {
  GIBBS_RETURN_IF_ERROR(CheckExtent("maps", maps, kspace.extent()));
  GIBBS_REQUIRE(maps.channels() == kspace.channels(), "maps: they are for ", maps.channels() / 2,
                " coils, but k-space has ", kspace.channels() / 2);
  GIBBS_RETURN_IF_ERROR(CheckIntensities("maps", maps).status());
  const double greatest = RangeOf(RootSumOfSquares(maps)).greatest;
  GIBBS_REQUIRE(greatest > 1e-30, "maps: they are 0 everywhere");
  Scale(maps, 1 / greatest);
  return greatest;
}

}  // namespace

absl::StatusOr<Method> MriMethod(const MriOptions& options, Extent extent, int channels) {
  GIBBS_REQUIRE(
      channels >= 2 && channels % 2 == 0,
      "image: k-space is complex, or has a last axis of 2 for its real and imaginary parts, not ",
      channels);
  GIBBS_REQUIRE(channels <= 2 * kMaxCoils, "image: it has ", channels / 2, " coils; the limit is ",
                kMaxCoils, ", and they are the last axis");
  GIBBS_REQUIRE(std::max(extent.width, extent.height) <= kMaxKspaceSide, "image: it is ",
                extent.height, " x ", extent.width, "; the limit is ", kMaxKspaceSide, " a side");
  return restoration::ChooseMethod(options.restoration, {.standard = Prior::kTv});
}

absl::StatusOr<MriResult> ReconstructMri(Image kspace, const Labeling& sampled,
                                         const MriOptions& options, RunControl& control,
                                         Image maps) {
  GIBBS_ASSIGN_OR_RETURN(const Method method,
                         MriMethod(options, kspace.extent(), kspace.channels()));
  GIBBS_RETURN_IF_ERROR(CheckFlat("image", kspace));
  GIBBS_RETURN_IF_ERROR(CheckMask("mask", sampled, kspace.extent()));
  Image weights(kspace.extent(), 1);
  const cv::Mat known =
      sampled.empty() ? AsMat(RootSumOfSquares(kspace)) != 0 : AsMat(sampled) != 0;
  GIBBS_REQUIRE(sampled.empty() || cv::countNonZero(known) > 0,
                "mask: it marks nothing as sampled");
  AsMat(weights).setTo(1, known);
  const cv::Mat unknown = ~known;
  for (int part = 0; part < kspace.channels(); ++part) AsMat(kspace, part).setTo(0, unknown);
  GIBBS_ASSIGN_OR_RETURN(const float peak, CheckIntensities("image", kspace));
  const double unit = std::max<double>(peak, 1e-30);
  Scale(kspace, 1 / unit);

  const bool shifted = options.layout ? options.layout != KspaceLayout::kCorner
                                      : IsCentred(RootSumOfSquares(kspace));
  if (shifted) {
    kspace = Unshifted(kspace);
    weights = Unshifted(weights);
  }
  const int channels = kspace.channels();
  variational::Operator fourier = channels == 2 ? variational::Fourier(kspace.extent())
                                                : tomography::CoilFourier(Space::Of(kspace));
  Image start = fourier->Adjoint(kspace);
  MriResult result{.layout = options.layout.value_or(!shifted ? KspaceLayout::kCorner
                                                     : NeedsShift(RootSumOfSquares(start))
                                                         ? KspaceLayout::kCentered
                                                         : KspaceLayout::kShifted)};
  if (result.layout == KspaceLayout::kCentered) {
    start = Unshifted(start, true);
    kspace = (*fourier)(start);
  }

  double map_unit = 1;
  if (!maps.empty()) {
    GIBBS_ASSIGN_OR_RETURN(map_unit, NormalizeMaps(kspace, maps));
  } else if (channels > 2) {
    GIBBS_ASSIGN_OR_RETURN(maps, tomography::EstimateSensitivities(kspace, weights));
  }
  if (maps.empty()) {
    maps = Image(kspace.extent(), 2);
    AsMat(maps).setTo(1);
  } else {
    fourier = tomography::Sense(maps);
    start = fourier->Adjoint(kspace);
  }

  const restoration::NoiseLevel level{.sigma = OuterNoise(kspace, weights),
                                      .detail = restoration::EstimateNoise(start).detail};
  const std::optional<double>& given = options.restoration.sigma;
  const double sigma = level.Usable(given ? *given / unit : level.sigma,
                                    1 / std::sqrt(static_cast<double>(start.extent().pixels())));
  const double detail = std::max(1.0, level.detail / sigma);
  Scale(kspace, 1 / sigma);
  Scale(start, 1 / sigma);
  restoration::Observation observation{
      .data = {std::move(fourier), std::make_shared<variational::Fidelity>(
                                       variational::Observed{.values = std::move(kspace),
                                                             .weights = std::move(weights),
                                                             .channels = channels})},
      .start = std::move(start),
      .image_unit = sigma * unit / map_unit,
      .energy_unit = std::pow(sigma * unit, 2),
      .tv_weight = channels > 2 ? kCoilsTvWeight : kTvWeight / std::sqrt(detail),
      .edge = detail,
      .block_lambda = kBlockLambda,
      .schedule = {.iterations = ByEffort(options.restoration.effort, 10, 25, 60),
                   .gradient_steps = 2,
                   .first_sigma = 2 * detail,
                   .last_sigma = kLastSigma,
                   .augmented = true}};
  GIBBS_ASSIGN_OR_RETURN(static_cast<RestorationResult&>(result),
                         restoration::SweepAndRestore(observation, sigma * unit,
                                                      options.restoration, method, control));
  result.complex = std::move(result.image);
  result.image = RootSumOfSquares(result.complex);
  result.maps = std::move(maps);
  Scale(result.maps, map_unit);
  return result;
}

double MriBytes(Extent extent, const MriOptions& options, Method method, int coils) {
  const Space kspace{extent, 2 * coils};
  const double coil_bytes =
      coils > 1 ? tomography::SensitivityBytes(kspace) + tomography::SenseBytes(kspace) : 0;
  return restoration::RestoreBytes({{extent, 2}, kspace, coil_bytes + kspace.Bytes()},
                                   options.restoration, method);
}

}  // namespace gibbs
