#include "client/cli/report_pictures.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>

#include <cmath>
#include <map>

#include "client/cli/html.h"
#include "engine/core/arithmetic.h"
#include "engine/core/magnitude.h"
#include "engine/core/quantile.h"
#include "engine/io/colouring.h"
#include "server/jobs/common/formats.h"
#include "server/jobs/common/input.h"

namespace gibbs::cli {
namespace {

constexpr int kSide = 2048;
constexpr size_t kMostSwatches = 32;

struct Shown {
  Image colours;  // 1 or 3 channels, from 0 to 255.
  std::string legend;
  const char* style = "";
};

std::string ImageTag(const Image& colours, const char* name, const char* style = "") {
  const io::ArrayInfo info{.shape = {colours.rows(), colours.width(), colours.channels()},
                           .spatial_rank = 2};
  const std::string png = jobs::Encode(v1::FORMAT_PNG, info, 1, colours, {}, {}).value().bytes;
  return absl::StrFormat(R"(<img class="%s %s" alt="%s" src="data:image/png;base64,%s">)", name,
                         style, name, absl::Base64Escape(png));
}

// What is not finite or has no data becomes NaN.
Image Reduce(const jobs::Input::Picture& picture) {
  return Thumbnail(
      picture.pixels,
      [&](float value) {
        return std::isfinite(value) && !picture.metadata.meaning.IsNoData(value) ? value : NAN;
      },
      kSide);
}

// All but the hundredth at either end.
ValueRange UsualRange(const Image& image) {
  std::vector<float> values;
  for (int row = 0; row < image.rows(); ++row) {
    for (int channel = 0; channel < image.channels(); ++channel)
      std::copy_if(image.Row(row, channel), image.Row(row, channel) + image.width(),
                   std::back_inserter(values), [](float value) { return !std::isnan(value); });
  }
  return values.empty() ? ValueRange{0, 1}
                        : ValueRange{Quantile(values, 0.01), Quantile(values, 0.99)};
}

// Of two channels, which are often grey and alpha, the first.
Image Tones(const Image& image, ValueRange range) {
  Image tones(image.extent(), image.channels() == 3 ? 3 : 1);
  BlendInto(image, {}, tones);
  const double gain = 255 / std::max(1e-30, double{range.greatest} - range.least);
  Transform(tones, [=](float value) {
    return std::isnan(value) ? 0 : static_cast<float>(gain * (value - range.least));
  });
  return tones;
}

std::string Ramp(double least, double greatest, const char* unit) {
  Image ramp({256, 1}, 1);
  for (int x = 0; x < ramp.width(); ++x) ramp.Row(0)[x] = static_cast<float>(x);
  return absl::StrFormat(R"(<p class="legend">%.4g %s %.4g %s</p>)", least,
                         ImageTag(io::ColourScalars(ramp, 0, 255), "ramp"), greatest, unit);
}

Shown ShowScalars(const Image& values, const char* unit) {
  const ValueRange range = RangeOf(values);
  return {io::ColourScalars(values, range.least, range.greatest),
          Ramp(range.least, range.greatest, unit)};
}

Shown ShowFlow(const Image& flow) {
  constexpr int kRadius = 48;
  Image wheel({2 * kRadius + 1, 2 * kRadius + 1}, 2);
  for (int y = -kRadius; y <= kRadius; ++y) {
    for (int x = -kRadius; x <= kRadius; ++x) {
      const float inside = std::hypot(x, y) <= kRadius ? 1 : 0;
      wheel.Row(y + kRadius, 0)[x + kRadius] = inside * static_cast<float>(x);
      wheel.Row(y + kRadius, 1)[x + kRadius] = inside * static_cast<float>(y);
    }
  }
  return {io::ColourFlow(flow),
          absl::StrFormat(
              R"(<p class="legend">%s The hue gives the direction; the rim is %.3g pixels.</p>)",
              ImageTag(io::ColourFlow(wheel), "wheel"), io::LongestVector(flow))};
}

// `all` has every pixel, and `shown` those of the picture.
Shown ShowLabels(const Image& all, const Image& shown, bool zero_is_none) {
  std::vector<int64_t> counts(std::numeric_limits<Label>::max() + 1);
  for (int row = 0; row < all.rows(); ++row) {
    for (int x = 0; x < all.width(); ++x) ++counts[static_cast<Label>(all.Row(row)[x])];
  }
  if (counts.size() - std::ranges::count(counts, 0) > kMostSwatches)
    return ShowScalars(shown, "(label)");
  std::map<int, std::array<float, 3>> palette;
  std::string legend;
  for (int label = 0; label < std::ssize(counts); ++label) {
    if (counts[label] == 0) continue;
    const bool none = zero_is_none && label == 0;
    const auto [red, green, blue] = palette[label] =
        none ? std::array<float, 3>{} : io::ColourOfLabel(label + (zero_is_none ? 0 : 1));
    legend += LegendItem(absl::StrFormat("rgb(%.0f,%.0f,%.0f)", red, green, blue),
                         absl::StrFormat("%s: %.1f%%", none ? "no label" : absl::StrCat(label),
                                         100.0 * static_cast<double>(counts[label]) /
                                             static_cast<double>(all.extent().pixels())));
  }
  Image colours(shown.extent(), 3);
  ForEachRow(shown.extent(), 8, [&](int row) {
    for (int x = 0; x < shown.width(); ++x) {
      const std::array<float, 3>& colour = palette.at(static_cast<Label>(shown.Row(row)[x]));
      for (int part = 0; part < 3; ++part) colours.Row(row, part)[x] = colour[part];
    }
  });
  return {std::move(colours), absl::StrCat(R"(<ul class="legend">)", legend, "</ul>")};
}

// The label that each pixel would take without its neighbours.
Image CheapestLabels(const Image& costs) {
  Image labels(costs.extent(), 1);
  ForEachRow(costs.extent(), costs.channels(), [&](int row) {
    for (int x = 0; x < costs.width(); ++x) {
      int best = 0;
      for (int label = 1; label < costs.channels(); ++label) {
        if (costs.Row(row, label)[x] < costs.Row(row, best)[x]) best = label;
      }
      labels.Row(row)[x] = static_cast<float>(best);
    }
  });
  return labels;
}

struct Decoded {
  jobs::Input::Picture picture;
  io::SampleType type = io::SampleType::kFloat32;
};

// An empty picture if it is none, as k-space is.
Decoded Decode(const v1::Image& image, int spatial_axes) {
  for (const int axes : {spatial_axes, 2}) {
    const auto input = jobs::Intake(INT32_MAX, {})
                           .Open("", image, jobs::Intake::Pixels(axes, io::Content::kKernel));
    if (!input.ok()) continue;
    if (auto picture = input->ReadPicture(); picture.ok())
      return {*std::move(picture), input->info().type};
  }
  return {};
}

Shown ShowResult(v1::OutputKind kind, v1::Job::KindCase job, const jobs::Input::Picture& result,
                 std::optional<ValueRange> range) {
  const Image small = Reduce(result);
  if (kind == v1::OUTPUT_KIND_LABELS)
    return ShowLabels(result.pixels, small, job == v1::Job::kLabel);
  if (kind == v1::OUTPUT_KIND_DISPARITY) return ShowScalars(small, "pixels of disparity");
  if (kind == v1::OUTPUT_KIND_FLOW) return ShowFlow(small);
  if (kind == v1::OUTPUT_KIND_MASK) return {small.Clone(), "", "mask"};
  return {Tones(small, range ? *range : UsualRange(small))};
}

}  // namespace

std::string ReportPictures(v1::Job::KindCase job, const v1::Image& input,
                           const v1::Output& result) {
  if (result.spatial_axes() < 2) return "";
  v1::Image raw;
  *raw.mutable_layout() = result.layout();
  raw.set_data(result.data());
  Decoded output = Decode(raw, result.spatial_axes());
  if (output.picture.pixels.empty()) return "";
  Decoded source = Decode(input, result.spatial_axes());
  Image before;
  std::optional<ValueRange> range;
  if (job == v1::Job::kMrf && !source.picture.pixels.empty()) {
    source.picture.pixels = CheapestLabels(source.picture.pixels);
    before = ShowResult(result.kind(), job, source.picture, range).colours;
  } else if (!source.picture.pixels.empty()) {
    Image small = Reduce(source.picture);
    range = source.type == io::SampleType::kUint8 ? ValueRange{0, 255} : UsualRange(small);
    before = Tones(small, *range);
  }
  if (jobs::ShowsInput(result.kind())) output.picture.metadata = source.picture.metadata;
  const bool same_scene = job != v1::Job::kReconstruct && !before.empty();
  const Shown after = ShowResult(result.kind(), job, output.picture,
                                 same_scene && job != v1::Job::kRegister ? range : std::nullopt);
  const std::string after_tag = ImageTag(after.colours, "after", after.style);
  if (!same_scene)
    return absl::StrCat(R"(<figure class="apart">)",
                        before.empty() ? "" : ImageTag(before, "before"), after_tag, "</figure>");
  return absl::StrFormat(
      R"(<figure class="slider" style="--shape:%.5f"><div>%s%s<input type="range" min="0" max="100" step="0.1" value="50" )"
      R"(aria-label="Where the input gives way to the result"></div><figcaption><span>%s</span><span>Result</span></figcaption>%s</figure>)",
      static_cast<double>(before.width()) / before.rows(), ImageTag(before, "before"), after_tag,
      job == v1::Job::kMrf ? "Cheapest labels" : "Input", after.legend);
}

}  // namespace gibbs::cli
