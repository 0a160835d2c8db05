#include "engine/problems/dejpeg.h"

#include <algorithm>

#include "engine/core/checks.h"
#include "engine/restoration/blocks/frame_prior.h"
#include "engine/restoration/jpeg/colour.h"
#include "engine/restoration/jpeg/decoding.h"
#include "engine/restoration/jpeg/drawing.h"
#include "engine/restoration/jpeg/earlier_jpeg.h"
#include "engine/restoration/jpeg/quantized_blocks.h"
#include "engine/restoration/method.h"
#include "engine/restoration/restore.h"
#include "engine/restoration/subsampling.h"
#include "engine/variational/operators/window.h"

namespace gibbs {
namespace {

// Beyond this, the prior for drawings needs too much time and memory to be a default.
constexpr int64_t kLargestDrawing = 4'200'000;
// A file that implies more noise than this, as at a quality below 50, hides earlier compressions.
constexpr double kCoarsestLaterSigma = 9.5;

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

absl::Status CheckPicture(const Image& picture) {
  GIBBS_RETURN_IF_ERROR(CheckFlat("image", picture));
  GIBBS_REQUIRE(picture.channels() == 1 || picture.channels() == 3, "image: it has ",
                picture.channels(), " channels, but a decoded JPEG has 1 or 3");
  return CheckIntensities("image", picture).status();
}

absl::StatusOr<Method> MethodFor(const DejpegOptions& options, Extent extent,
                                 absl::FunctionRef<bool()> is_drawing) {
  GIBBS_ASSIGN_OR_RETURN(const Method usual, DejpegMethod(options));
  const RestorationOptions& given = options.restoration;
  if (given.prior || given.solver || given.lambda || given.tolerance ||
      given.effort == Effort::kFast || options.strength == 0 || extent.pixels() > kLargestDrawing ||
      !is_drawing())
    return usual;
  DejpegOptions drawing = options;
  drawing.restoration.prior = Prior::kHaar;
  return DejpegMethod(drawing);
}

// What is returned of a content, and what is added to its components first.
struct View {
  Point corner;
  Extent extent;
  std::vector<Image> leftovers;
};

absl::StatusOr<RestorationResult> Undo(const JpegContent& content, const View& view,
                                       const DejpegOptions& options, Method method,
                                       RunControl& control) {
  const auto finish = [&](restoration::DecodedJpeg decoded) -> RestorationResult {
    for (size_t at = 0; at < view.leftovers.size(); ++at)
      restoration::AddEnlarged(view.leftovers[at], content.components[at].subsampling,
                               decoded.planes[at]);
    decoded.image = restoration::ToPicture(content, decoded.planes, view.corner, view.extent);
    if (!decoded.edges.empty())
      decoded.edges = variational::Cut(decoded.edges, view.corner, view.extent);
    return std::move(static_cast<RestorationResult&>(decoded));
  };
  if (method.solver != RestorationSolver::kShrinkage) {
    GIBBS_ASSIGN_OR_RETURN(restoration::DecodedJpeg decoded,
                           restoration::DecodeRegularized(content, options.strength,
                                                          options.restoration, method, control));
    return finish(std::move(decoded));
  }
  const double usual =
      restoration::kLambdaPerSigma * restoration::ImpliedSigma(content.components[0].blocks, false);
  return restoration::WithLCurve(
      options.restoration, method, control, [&](const RestorationOptions& trial) {
        const double strength =
            trial.lambda ? std::min(1e3, *trial.lambda / usual) : options.strength;
        return finish(
            restoration::DecodeByShrinkage(content, strength, method.prior, trial.effort, control));
      });
}

// `planes` are the full-size components, whose chroma was last quantised by the table `later`.
absl::StatusOr<DejpegResult> UndoEarlier(std::vector<Image> planes, Extent extent,
                                         restoration::EarlierJpeg earlier,
                                         const restoration::QuantizationTable& later,
                                         const DejpegOptions& options, Method method,
                                         RunControl& control) {
  if (planes.size() == 3)
    restoration::FindEarlierChroma(std::span(planes).subspan(1), extent, later, earlier);
  View view{earlier.corner, extent};
  const JpegContent content = restoration::Requantize(planes, extent, earlier, view.leftovers);
  planes.clear();
  GIBBS_ASSIGN_OR_RETURN(RestorationResult result, Undo(content, view, options, method, control));
  const auto start = [](int corner) { return (2 * kBlockSide - corner) % kBlockSide; };
  return DejpegResult{std::move(result),
                      {{earlier.quality, {start(earlier.corner.x), start(earlier.corner.y)}}}};
}

std::optional<restoration::EarlierJpeg> FindEarlier(const JpegContent& content) {
  const auto& [blocks, by] = content.components[0];
  const size_t count = content.components.size();
  if (!(count == 1 || (count == 3 && content.luma_and_chroma)) || by.across * by.down > 1 ||
      restoration::ImpliedSigma(blocks, false) > kCoarsestLaterSigma)
    return std::nullopt;
  Image luma(blocks.pixels(), 1);
  restoration::MoveTowardsLevels(blocks, {.reach = 0}, luma);
  return restoration::FindEarlierLuma(luma, content.extent, blocks.steps);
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
                                    .one_step = true,
                                    .picture = true,
                                    .learnt_is_better = true});
}

absl::StatusOr<Method> DejpegMethod(const DejpegOptions& options, const JpegContent& content) {
  GIBBS_RETURN_IF_ERROR(CheckContent(content));
  return MethodFor(options, content.extent,
                   [&] { return restoration::IsDrawing(content.components[0].blocks); });
}

absl::StatusOr<Method> DejpegMethod(const DejpegOptions& options, const Image& picture) {
  GIBBS_RETURN_IF_ERROR(CheckPicture(picture));
  return MethodFor(options, picture.extent(), [&] { return restoration::IsDrawing(picture); });
}

absl::StatusOr<DejpegResult> Dejpeg(const JpegContent& content, const DejpegOptions& options,
                                    RunControl& control) {
  GIBBS_ASSIGN_OR_RETURN(const Method method, DejpegMethod(options, content));
  if (std::optional<restoration::EarlierJpeg> earlier =
          options.strength > 0 ? FindEarlier(content) : std::nullopt)
    return UndoEarlier(restoration::DecodePlainly(content), content.extent, *std::move(earlier),
                       content.components.back().blocks.steps, options, method, control);
  GIBBS_ASSIGN_OR_RETURN(RestorationResult result,
                         Undo(content, {.extent = content.extent}, options, method, control));
  return DejpegResult{std::move(result)};
}

absl::StatusOr<DejpegResult> Dejpeg(const Image& picture, const DejpegOptions& options,
                                    RunControl& control) {
  GIBBS_ASSIGN_OR_RETURN(const Method method, DejpegMethod(options, picture));
  std::vector<Image> planes = restoration::ToComponents(picture);
  if (std::optional<restoration::EarlierJpeg> earlier =
          restoration::FindEarlierLuma(planes[0], picture.extent(), {});
      earlier && options.strength > 0)
    return UndoEarlier(std::move(planes), picture.extent(), *std::move(earlier), {}, options,
                       method, control);
  return DejpegResult{restoration::Unchanged(picture, options.restoration, control)};
}

double DejpegBytes(Extent extent, int components, const DejpegOptions& options, Method method) {
  // Whole blocks in every component, on a grid that may start before the image.
  constexpr int kLargestUnit = 4 * kBlockSide;
  const Space padded{{RoundUp(extent.width + 2 * kBlockSide, kLargestUnit),
                      RoundUp(extent.height + 2 * kBlockSide, kLargestUnit)},
                     components};
  // Those of the file and of an earlier compression, and what that leaves over.
  const double levels = 2 * Planes<int16_t>::Bytes({padded.extent.width / kBlockSide,
                                                    padded.extent.height / kBlockSide},
                                                   components * kBlockSize) +
                        padded.Bytes();
  if (method.solver != RestorationSolver::kShrinkage)
    return restoration::RestoreBytes({padded, padded, levels}, options.restoration, method);
  return levels + padded.Bytes() * (options.restoration.l_curve_points > 0 ? 2 : 1) +
         restoration::ShrinkComponentsBytes(padded.extent, method.prior);
}

}  // namespace gibbs
