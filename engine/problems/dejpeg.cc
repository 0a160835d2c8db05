#include "engine/problems/dejpeg.h"

#include <cmath>
#include <numeric>

#include "engine/core/arithmetic.h"
#include "engine/core/parallel.h"
#include "engine/problems/chroma.h"
#include "engine/variational/frame_prior.h"

namespace gibbs {
namespace {

// True coefficients cluster near their levels, so less than the whole interval is allowed.
constexpr float kReach = 0.3F;
constexpr float kMidGrey = 128;

// The deviation of the white noise that stands in for quantisation. It is a power of the mean of
// the nine lowest frequencies' steps, after Foi, Katkovnik and Egiazarian (2007), with constants
// fitted on photographs; but with fine steps, no more than rounding to them would give.
double ImpliedSigma(const QuantizedBlocks& blocks, bool chroma) {
  double low = 0;
  for (int at = 0; at < 9; ++at) low += blocks.steps[at / 3 * kBlockSide + at % 3] / 9;
  const double overall = std::reduce(blocks.steps.begin(), blocks.steps.end()) / kBlockSize;
  return std::min((chroma ? 1.45 : 2.0) * std::pow(low, 0.58), 0.3 * overall);
}

// Components are centred on zero until here.
void ToGreyOrRgb(const JpegContent& content, const std::vector<Image>& planes, int row,
                 Image& image) {
  const int width = image.width();
  const auto clip = [](float value) { return value > 0 ? (value < 255 ? value : 255) : 0; };
  // Of Cb and Cr in R, G and B, by JFIF.
  constexpr std::array<std::array<float, 2>, 3> kChromaGains = {
      {{0, 1.402F}, {-0.344136F, -0.714136F}, {1.772F, 0}}};
  for (int channel = 0; channel < image.channels(); ++channel) {
    float* __restrict to = image.Row(row, channel);
    const float* own = planes[content.luma_and_chroma ? 0 : channel].Row(row);
    if (content.luma_and_chroma) {
      const auto [blue_gain, red_gain] = kChromaGains[channel];
      const float* blue = planes[1].Row(row);
      const float* red = planes[2].Row(row);
      for (int x = 0; x < width; ++x)
        to[x] = clip(kMidGrey + own[x] + blue_gain * blue[x] + red_gain * red[x]);
    } else {
      for (int x = 0; x < width; ++x) to[x] = clip(kMidGrey + own[x]);
    }
    if (planes.size() < 4) continue;
    // Inks stored as luma and chroma are inverted.
    const float* black = planes[3].Row(row);
    for (int x = 0; x < width; ++x)
      to[x] = (content.luma_and_chroma ? 255 - to[x] : to[x]) * clip(kMidGrey + black[x]) / 255;
  }
}

}  // namespace

absl::Status DejpegOptions::Validate() const {
  GIBBS_REQUIRE(strength >= 0 && strength <= 10, "strength: ", strength, " is not from 0 to 10");
  return absl::OkStatus();
}

absl::StatusOr<DejpegResult> Dejpeg(const JpegContent& content, const DejpegOptions& options,
                                    RunControl& control) {
  GIBBS_RETURN_IF_ERROR(options.Validate());
  DejpegResult result;
  Measurement& energy = result.summary.measurement;
  std::vector<Image> planes;
  for (const auto& [blocks, subsampling] : content.components) {
    Image plane(blocks.pixels(), 1);
    ProjectOntoLevels(blocks, 0, plane);
    const bool chroma = content.luma_and_chroma && !planes.empty() && planes.size() < 3;
    const double sigma = options.strength * ImpliedSigma(blocks, chroma);
    if (planes.empty()) result.sigma = sigma;
    const std::optional<StopReason> interruption = control.Interruption();
    if (interruption) result.summary.stop_reason = *interruption;
    if (sigma > 1e-3 && !interruption) {
      const Effort effort =
          chroma && options.effort != Effort::kBest ? Effort::kFast : options.effort;
      const FrameStep step = ShrinkNoise(plane.Clone(), sigma, kLambdaPerSigma * sigma, effort);
      AddScaled(step.change, 0, 1, plane, 0);
      ProjectOntoLevels(blocks, kReach, plane);
      energy.AddEnergy(step.energy);
    }
    if (subsampling.across * subsampling.down > 1) {
      const Image none;
      plane = EnlargeChroma(plane, subsampling, planes.empty() ? none : planes[0], content.extent);
    }
    planes.push_back(std::move(plane));
    control.AddIterations(1);
    control.Report(
        "shrinkage",
        static_cast<double>(planes.size()) / static_cast<double>(content.components.size()), energy,
        [&] { return Thumbnail(planes[0], [](float value) { return kMidGrey + value; }); });
  }
  result.image = Image(content.extent, planes.size() == 1 ? 1 : 3);
  ForEachRow(content.extent, 3, [&](int row) { ToGreyOrRgb(content, planes, row, result.image); });
  return result;
}

double DejpegBytes(Extent extent, int components) {
  const Extent blocks{DivideRoundingUp(extent.width, kBlockSide),
                      DivideRoundingUp(extent.height, kBlockSide)};
  const Extent padded{kBlockSide * blocks.width, kBlockSide * blocks.height};
  return Planes<int16_t>::Bytes(blocks, components * kBlockSize) +
         Image::Bytes(padded, components + 1) + ShrinkNoiseBytes(padded);
}

}  // namespace gibbs
