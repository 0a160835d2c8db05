#include "engine/io/colouring.h"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "engine/core/opencv_view.h"
#include "engine/core/parallel.h"
#include "engine/core/statistics.h"

namespace gibbs::io {
namespace {

// Each arc has so many steps, and runs from one pure colour to the next.
std::vector<cv::Vec3f> Wheel() {
  const std::array<std::pair<int, cv::Vec3f>, 6> arcs = {{{15, {1, 0, 0}},
                                                          {6, {1, 1, 0}},
                                                          {4, {0, 1, 0}},
                                                          {11, {0, 1, 1}},
                                                          {13, {0, 0, 1}},
                                                          {6, {1, 0, 1}}}};
  std::vector<cv::Vec3f> wheel;
  for (size_t arc = 0; arc < arcs.size(); ++arc) {
    const auto& [steps, start] = arcs[arc];
    for (int step = 0; step < steps; ++step)
      wheel.push_back(start + (arcs[(arc + 1) % arcs.size()].second - start) * step / steps);
  }
  return wheel;
}

}  // namespace

// Hues a golden angle apart stay distinct for any number of labels.
std::array<float, 3> ColourOfLabel(int label) {
  const double hue = std::fmod(0.6 + (label - 1) * (std::numbers::phi - 1), 1.0);
  const double value = (label - 1) / 5 % 2 == 0 ? 255 : 170;
  std::array<float, 3> color{};
  for (int channel = 0; channel < 3; ++channel) {
    const double distance = std::abs(std::remainder(hue - channel / 3.0, 1.0));
    color[channel] = static_cast<float>(value * std::clamp(2 - 6 * distance, 0.1, 1.0));
  }
  return color;
}

Image ColourScalars(const Image& values, double least, double greatest) {
  cv::Mat1b ramp(1, 256);
  std::iota(ramp.begin(), ramp.end(), 0);
  cv::Mat3b palette;
  cv::applyColorMap(ramp, palette, cv::COLORMAP_TURBO);
  const double gain = 255 / std::max(1e-9, greatest - least);
  Image picture(values.extent(), 3);
  ForEachRow(values.extent(), 4, [&](int row) {
    for (int x = 0; x < values.width(); ++x) {
      const cv::Vec3b& bgr =
          palette(cv::saturate_cast<uint8_t>((values.Row(row)[x] - least) * gain));
      for (int channel = 0; channel < 3; ++channel) picture.Row(row, channel)[x] = bgr[2 - channel];
    }
  });
  return picture;
}

float LongestVector(const Image& flow) {
  cv::Mat1f lengths;
  cv::magnitude(AsMat(flow, 0), AsMat(flow, 1), lengths);
  return static_cast<float>(cv::norm(lengths, cv::NORM_INF));
}

Image ColourFlow(const Image& flow) {
  const std::vector<cv::Vec3f> wheel = Wheel();
  cv::Mat1f lengths;
  cv::Mat1f angles;
  cv::cartToPolar(AsMat(flow, 0), AsMat(flow, 1), lengths, angles, true);
  const float longest = std::max(1e-3F, LongestVector(flow));
  Image picture(flow.extent(), 3);
  ForEachRow(flow.extent(), 8, [&](int row) {
    for (int x = 0; x < flow.width(); ++x) {
      const float position = angles(row, x) / 360 * static_cast<float>(wheel.size() - 1);
      const auto below = std::min(static_cast<size_t>(position), wheel.size() - 2);
      const cv::Vec3f hue =
          wheel[below] + (wheel[below + 1] - wheel[below]) * (position - static_cast<float>(below));
      for (int channel = 0; channel < 3; ++channel)
        picture.Row(row, channel)[x] = 255 * (1 - lengths(row, x) / longest * (1 - hue[channel]));
    }
  });
  return picture;
}

Labeling DrawOverlay(const Image& bands, const Labeling& labels) {
  constexpr float kOpacity = 0.55F;
  constexpr double kClippedShare = 0.01;  // Of each band's values, at black and at white.
  std::vector<ValueRange> ranges;
  {
    Image labelled(labels.extent(), 1);
    ForEachRow(labels.extent(), 1,
               [&](int row) { std::copy_n(labels.Row(row), labels.width(), labelled.Row(row)); });
    for (int band = 0; band < bands.channels(); ++band) {
      std::vector<float> values = SampleValues(bands, band, labelled);
      ranges.push_back(UsualRange(values, kClippedShare));
    }
  }
  Labeling picture(bands.extent(), 3);
  ForEachRow(bands.extent(), 4 + bands.channels(), [&](int row) {
    std::vector<float> grey(bands.width());
    for (int band = 0; band < bands.channels(); ++band) {
      const auto [least, greatest] = ranges[band];
      const float gain =
          255 / (std::max(1e-30F, greatest - least) * static_cast<float>(bands.channels()));
      for (int x = 0; x < bands.width(); ++x) grey[x] += gain * (bands.Row(row, band)[x] - least);
    }
    std::array<float, 3> color{};
    for (int x = 0, colored = 0; x < bands.width(); ++x) {
      const int label = labels.Row(row)[x];
      if (label != 0 && std::exchange(colored, label) != label) color = ColourOfLabel(label);
      const float under = grey[x] > 0 ? std::min(grey[x], 255.0F) : 0;
      for (int channel = 0; channel < 3; ++channel) {
        picture.Row(row, channel)[x] =
            static_cast<Label>(label == 0 ? under : under + kOpacity * (color[channel] - under));
      }
    }
  });
  return picture;
}

}  // namespace gibbs::io
