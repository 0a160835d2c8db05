#include "engine/problems/dejpeg.h"

#include <cmath>
#include <numeric>

#include "engine/core/arithmetic.h"
#include "engine/core/checks.h"
#include "engine/core/parallel.h"
#include "engine/restoration/blocks/frame_prior.h"
#include "engine/restoration/jpeg/chroma.h"
#include "engine/restoration/jpeg/jpeg_fidelity.h"
#include "engine/restoration/jpeg/quantized_blocks.h"

#include "engine/restoration/method.h"
#include "engine/restoration/restore.h"
#include "engine/variational/operators/window.h"

namespace gibbs {
namespace {

constexpr float kMidGrey = 128;

absl::Status CheckContent(const JpegContent& content) {
  const size_t count = content.components.size();
  GIBBS_REQUIRE(content.extent.width > 0 && content.extent.height > 0 && content.extent.depth == 1,
                "image: it is ", ExtentText(content.extent), ", which is not the size of an image");
  GIBBS_REQUIRE(count == 3 || count == 4 || (count == 1 && !content.luma_and_chroma),
                "image: it has ", count, " components, not 1 of grey, 3 or 4");
  for (const auto& [blocks, by] : content.components) {
    GIBBS_REQUIRE(std::min(by.across, by.down) >= 1 && std::max(by.across, by.down) <= 4,
                  "image: a component's subsampling is not from 1 to 4");
    GIBBS_REQUIRE(blocks.levels.channels() == kBlockSize && blocks.levels.extent().depth == 1 &&
                      blocks.pixels().width * by.across >= content.extent.width &&
                      blocks.pixels().height * by.down >= content.extent.height,
                  "image: a component's blocks do not cover it");
    GIBBS_REQUIRE(
        std::ranges::all_of(blocks.steps, [](float step) { return step > 0 && step < 1e6; }),
        "image: a table has a step that is not between 0 and 1e6");
  }
  return absl::OkStatus();
}

// The deviation of the white noise that stands in for quantisation. It is a power of the mean of
// the nine lowest frequencies' steps, after Foi, Katkovnik and Egiazarian (2007), with constants
// fitted on photographs; but with fine steps, no more than rounding to them would give.
double ImpliedSigma(const QuantizedBlocks& blocks, bool chroma) {
  double low = 0;
  for (int at = 0; at < 9; ++at) low += blocks.steps[at / 3 * kBlockSide + at % 3] / 9;
  const double overall = std::reduce(blocks.steps.begin(), blocks.steps.end()) / kBlockSize;
  return std::min((chroma ? 1.45 : 2.0) * std::pow(low, 0.58), 0.3 * overall);
}

// Of a row of each component, centred on zero.
void ToGreyOrRgb(const JpegContent& content, const std::array<const float*, 4>& planes, int row,
                 Image& image) {
  const int width = image.width();
  const auto clip = [](float value) { return value > 0 ? (value < 255 ? value : 255) : 0; };
  // Of Cb and Cr in R, G and B, by JFIF.
  constexpr std::array<std::array<float, 2>, 3> kChromaGains = {
      {{0, 1.402F}, {-0.344136F, -0.714136F}, {1.772F, 0}}};
  for (int channel = 0; channel < image.channels(); ++channel) {
    float* __restrict to = image.Row(row, channel);
    const float* own = planes[content.luma_and_chroma ? 0 : channel];
    if (content.luma_and_chroma) {
      const auto [blue_gain, red_gain] = kChromaGains[channel];
      const float* blue = planes[1];
      const float* red = planes[2];
      for (int x = 0; x < width; ++x)
        to[x] = clip(kMidGrey + own[x] + blue_gain * blue[x] + red_gain * red[x]);
    } else {
      for (int x = 0; x < width; ++x) to[x] = clip(kMidGrey + own[x]);
    }
    if (content.components.size() < 4) continue;
    // Inks stored as luma and chroma are inverted.
    const float* black = planes[3];
    for (int x = 0; x < width; ++x)
      to[x] = (content.luma_and_chroma ? 255 - to[x] : to[x]) * clip(kMidGrey + black[x]) / 255;
  }
}

// `row_of(component, row)` gives the values.
template <class RowOf>
Image ToPicture(const JpegContent& content, RowOf row_of) {
  const int count = static_cast<int>(content.components.size());
  Image image(content.extent, count == 1 ? 1 : 3);
  ForEachRow(content.extent, 3, [&](int row) {
    std::array<const float*, 4> planes{};
    for (int component = 0; component < count; ++component)
      planes[component] = row_of(component, row);
    ToGreyOrRgb(content, planes, row, image);
  });
  return image;
}

// Removes noise of deviation `sigma` from a decoded component, and lets the levels have their say.
// The constants were fitted on photographs.
restoration::Descent Clean(const QuantizedBlocks& blocks, double sigma, bool chroma, Prior prior,
                           Effort effort, Image& plane) {
  const bool coarse = sigma > 15 && effort != Effort::kFast;
  restoration::Shrinkage shrinkage = restoration::DctShrinkage(effort);
  if (effort == Effort::kDefault && !coarse)
    shrinkage = chroma ? restoration::Shrinkage::kQuick : restoration::Shrinkage::kBroad;
  if (prior == Prior::kNonlocal) shrinkage = restoration::Shrinkage::kNonlocal;
  const restoration::Descent energy =
      restoration::ShrinkNoise({.sigma = sigma, .shrinkage = shrinkage}, plane);
  // Fine steps say more than the prior does, and true coefficients cluster on the inner side of
  // their levels.
  restoration::MoveTowardsLevels(blocks,
                                 {.pull = static_cast<float>(4.5 * sigma * sigma),
                                  .gain = 1.5F,
                                  .mean_gain = 1.5F,
                                  .softness = chroma ? 2.0F : 3.3F,
                                  .centroid = std::min(0.04F, static_cast<float>(sigma))},
                                 plane);
  if (coarse && !chroma) {
    // That move brings back a trace of the blocks.
    restoration::ShrinkNoise({.sigma = 0.3 * sigma}, plane);
    restoration::MoveTowardsLevels(blocks, {.reach = 0.37F}, plane);
  }
  return energy;
}

// Each component at full size, after shrinkage with this strength, if any.
std::vector<Image> Decode(const JpegContent& content, double strength, Prior prior, Effort effort,
                          SolveSummary& summary, RunControl& control) {
  std::vector<Image> planes;
  restoration::Descent energy;
  for (const auto& [blocks, subsampling] : content.components) {
    Image plane(blocks.pixels(), 1);
    restoration::MoveTowardsLevels(blocks, {.reach = 0}, plane);
    const bool chroma = content.luma_and_chroma && !planes.empty() && planes.size() < 3;
    const double sigma = strength * ImpliedSigma(blocks, chroma);
    const std::optional<StopReason> interruption = control.Interruption();
    if (interruption) summary.stop_reason = *interruption;
    if (sigma > 1e-3 && !interruption) {
      energy.Add(Clean(blocks, sigma, chroma, prior, effort, plane));
    }
    if (subsampling.across * subsampling.down > 1) {
      const Image none;
      plane = restoration::EnlargeChroma(plane, subsampling, planes.empty() ? none : planes[0],
                                         content.extent);
    }
    planes.push_back(std::move(plane));
  }
  summary.measurement = energy.end;
  const auto preview = [&] {
    return Thumbnail(planes[0], [](float value) { return kMidGrey + value; });
  };
  energy.Report(control, preview, preview);
  return planes;
}

absl::StatusOr<RestorationResult> Shrink(const JpegContent& content, const DejpegOptions& options,
                                         Method method, RunControl& control) {
  const double sigma = ImpliedSigma(content.components[0].blocks, false);
  return restoration::WithLCurve(
      options.restoration, method, control, [&](const RestorationOptions& trial) {
        const double strength =
            trial.lambda ? std::min(1e3, *trial.lambda / (restoration::kLambdaPerSigma * sigma))
                         : options.strength;
        RestorationResult result{.sigma = strength * sigma,
                                 .lambda = restoration::kLambdaPerSigma * strength * sigma};
        const std::vector<Image> planes =
            Decode(content, strength, method.prior, trial.effort, result.summary, control);
        result.image =
            ToPicture(content, [&](int component, int row) { return planes[component].Row(row); });
        return result;
      });
}

absl::StatusOr<RestorationResult> Regularize(const JpegContent& content,
                                             const DejpegOptions& options, Method method,
                                             RunControl& control) {
  const double sigma = ImpliedSigma(content.components[0].blocks, false);
  const auto fidelity = std::make_shared<restoration::JpegFidelity>(content, sigma);
  const Space space{fidelity->extent(), static_cast<int>(content.components.size())};
  restoration::Observation observation{.data = {variational::Identity(space), fidelity},
                                       .start = space.Zeros(),
                                       .view = content.extent,
                                       .tv_weight = 0.2 * options.strength / sigma,
                                       .edge = sigma};
  SolveSummary unused;
  RunControl quiet;
  for (int channel = 0;
       const Image& plane : Decode(content, 0, method.prior, Effort::kFast, unused, quiet))
    BlendChannel(variational::Cut(plane, {}, space.extent), 0, {}, observation.start, channel++);
  GIBBS_ASSIGN_OR_RETURN(RestorationResult result,
                         restoration::SweepAndRestore(observation, options.strength * sigma,
                                                      options.restoration, method, control));
  result.image =
      ToPicture(content, [&](int component, int row) { return result.image.Row(row, component); });
  return result;
}

}  // namespace

absl::StatusOr<Method> DejpegMethod(const DejpegOptions& options) {
  GIBBS_REQUIRE(options.strength >= 0 && options.strength <= 10, "strength: ", options.strength,
                " is not from 0 to 10");
  const bool best = options.restoration.effort == Effort::kBest;
  return restoration::ChooseMethod(options.restoration,
                                   {.standard = best ? Prior::kNonlocal : Prior::kDct,
                                    .gaussian = false,
                                    .has_operator = false,
                                    .one_step = true});
}

absl::StatusOr<RestorationResult> Dejpeg(const JpegContent& content, const DejpegOptions& options,
                                         RunControl& control) {
  GIBBS_ASSIGN_OR_RETURN(const Method method, DejpegMethod(options));
  GIBBS_RETURN_IF_ERROR(CheckContent(content));
  return (method.solver == RestorationSolver::kShrinkage ? Shrink : Regularize)(content, options,
                                                                                method, control);
}

double DejpegBytes(Extent extent, int components, const DejpegOptions& options, Method method) {
  constexpr int kLargestUnit = 4 * kBlockSide;  // Of whole blocks in every component.
  const Space padded{{RoundUp(extent.width, kLargestUnit), RoundUp(extent.height, kLargestUnit)},
                     components};
  const double levels =
      Planes<int16_t>::Bytes({padded.extent.width / kBlockSide, padded.extent.height / kBlockSide},
                             components * kBlockSize);
  if (method.solver != RestorationSolver::kShrinkage)
    return restoration::RestoreBytes({padded, padded, levels}, options.restoration, method);
  return levels + padded.Bytes() * (options.restoration.l_curve_points > 0 ? 2 : 1) +
         restoration::ShrinkComponentsBytes(padded.extent, restoration::Shrinkage::kNonlocal);
}

}  // namespace gibbs
