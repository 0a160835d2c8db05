#include "client/cli/report_pictures.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>

#include <cmath>
#include <map>

#include "client/cli/html.h"
#include "engine/core/arithmetic.h"
#include "engine/core/magnitude.h"
#include "engine/core/statistics.h"
#include "engine/core/tiles.h"
#include "engine/io/colouring.h"
#include "engine/io/encoder.h"
#include "engine/io/picture.h"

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
  const std::string png = io::EncodeBytes(io::Format::kPng, colours).value();
  return absl::StrFormat(R"(<img class="%s %s" alt="%s" src="data:image/png;base64,%s">)", name,
                         style, name, absl::Base64Escape(png));
}

// At most kSide pixels a side. What is not finite becomes NaN.
Image Reduce(const Image& pixels) {
  return Thumbnail(
      pixels, [](float value) { return std::isfinite(value) ? value : NAN; }, kSide);
}

// That part of the middle slice.
Image Crop(const Image& pixels, Tile part) {
  Image crop(part.size, pixels.channels());
  const int top = pixels.extent().depth / 2 * pixels.extent().height + part.top;
  for (int row = 0; row < crop.rows(); ++row) {
    for (int channel = 0; channel < crop.channels(); ++channel)
      std::copy_n(pixels.Row(top + row, channel) + part.left, crop.width(), crop.Row(row, channel));
  }
  return crop;
}

// From black to white: all but the hundredth at either end.
ValueRange ShownRange(const Image& image) { return UsualRange(image, {}, 0.01); }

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

Shown ShowScalars(const Image& values, ValueRange range, const char* unit) {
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
    return ShowScalars(shown, RangeOf(all), "(label)");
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

// Its pixels are empty if it is no picture, as k-space is not. `letters` may name its axes.
io::Picture Decode(const v1::Image& image, const std::string& letters, int spatial_axes) {
  const auto& shape = image.layout().shape();
  absl::StatusOr<io::Array> array =
      image.has_layout()
          ? io::Array::View(
                {static_cast<io::SampleType>(image.layout().type()), {shape.begin(), shape.end()}},
                image.data().data())
          : io::DecodeFile(image.data(),
                           {.content = io::Content::kKernel, .max_jpeg_scans = INT32_MAX});
  if (!array.ok()) return {};
  io::ArrayInfo& info = array->info;
  info.axes = io::CheckAxes(letters, info).value_or(info.axes);
  std::ranges::replace(info.axes, 'P', 'Z');
  const auto rank = static_cast<int>(info.shape.size());
  if (info.axes.empty() && (rank < 2 || rank > spatial_axes + 1)) return {};
  const io::Axes axes =
      info.axes.empty() ? io::Axes(info.shape, std::min(rank, spatial_axes)) : io::Axes(info);
  return io::ToPicture(*array, axes, array->metadata.photometric.no_data);
}

// A job's input and result, and how each is coloured.
struct Comparison {
  Shown ShowLikeResult(const Image& all, const Image& shown) const {
    if (kind == v1::OUTPUT_KIND_LABELS) return ShowLabels(all, shown, job == v1::Job::kLabel);
    if (kind == v1::OUTPUT_KIND_DISPARITY)
      return ShowScalars(shown, RangeOf(all), "pixels of disparity");
    if (kind == v1::OUTPUT_KIND_FLOW) return ShowFlow(shown);
    if (kind == v1::OUTPUT_KIND_MASK) return {shown.Clone(), "", "mask"};
    return {Tones(shown, result_range)};
  }

  Image ShowInput(const Image& shown) const {
    return job == v1::Job::kMrf ? ShowLikeResult(input, shown).colours : Tones(shown, input_range);
  }

  std::string Slider(const Image& input_part, const Image& result_part) const {
    const Shown after = ShowLikeResult(result, result_part);
    return absl::StrFormat(
        R"(<figure class="slider" style="--shape:%.5f;--pixels:%d"><div>%s%s<input type="range" min="0" max="100" step="0.1" value="50" )"
        R"(aria-label="Where the input gives way to the result"></div><figcaption><span>%s</span><span>Result</span></figcaption>%s</figure>)",
        static_cast<double>(input_part.width()) / input_part.rows(), result_part.width(),
        ImageTag(ShowInput(input_part), "before"), ImageTag(after.colours, "after", after.style),
        job == v1::Job::kMrf ? "Cheapest labels" : "Input", after.legend);
  }

  // The page scales the whole down, which hides noise. This has a pixel for each of the result's.
  std::string Detail() const {
    constexpr Extent kLargestUnscaled{960, 720};
    const Extent full = result.extent();
    const int scale = std::max(1, full.width / input.width());
    if ((full.width <= kLargestUnscaled.width && full.height <= kLargestUnscaled.height) ||
        full.width != scale * input.width() || full.height != scale * input.extent().height)
      return "";
    const Extent size{std::min(full.width, kLargestUnscaled.width) / scale,
                      std::min(full.height, kLargestUnscaled.height) / scale};
    const Tile part{(input.width() - size.width) / 2, (input.extent().height - size.height) / 2,
                    size};
    const Tile result_part{
        scale * part.left, scale * part.top, {scale * size.width, scale * size.height}};
    return absl::StrCat(R"(<h2>The centre at full size</h2><div class="detail">)",
                        Slider(Reduce(Crop(input, part)), Reduce(Crop(result, result_part))),
                        "</div>");
  }

  v1::Job::KindCase job;
  v1::OutputKind kind;
  Image input;
  Image result;
  ValueRange input_range;
  ValueRange result_range;
};

}  // namespace

std::string ReportPictures(const v1::Job& job, const v1::Image& input, const v1::Output& result) {
  if (result.spatial_axes() < 2) return "";
  v1::Image raw;
  *raw.mutable_layout() = result.layout();
  raw.set_data(result.data());
  io::Picture source = Decode(input, job.options().axes(), result.spatial_axes());
  Comparison pictures{job.kind_case(), result.kind(), std::move(source.pixels),
                      Decode(raw, result.axes(), result.spatial_axes()).pixels};
  if (pictures.result.empty()) return "";
  const bool shown = !pictures.input.empty();
  if (shown && job.has_mrf()) pictures.input = CheapestLabels(pictures.input);
  if (shown)
    pictures.input_range =
        source.stored == io::SampleType::kUint8 ? ValueRange{0, 255} : ShownRange(pictures.input);
  const bool same_scene = shown && !job.has_reconstruct();
  pictures.result_range =
      same_scene && !job.has_register_() ? pictures.input_range : ShownRange(pictures.result);
  if (same_scene)
    return pictures.Slider(Reduce(pictures.input), Reduce(pictures.result)) + pictures.Detail();
  return absl::StrCat(
      R"(<figure class="apart">)",
      shown ? ImageTag(pictures.ShowInput(Reduce(pictures.input)), "before") : "",
      ImageTag(pictures.ShowLikeResult(pictures.result, Reduce(pictures.result)).colours, "after"),
      "</figure>");
}

}  // namespace gibbs::cli
