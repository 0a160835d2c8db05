#include "engine/restoration/jpeg/colour.h"

#include "engine/core/arithmetic.h"

namespace gibbs::restoration {
namespace {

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

}  // namespace

Image ToPicture(const JpegContent& content, const std::vector<Image>& planes, Point corner,
                Extent extent) {
  Image image(extent, planes.size() == 1 ? 1 : 3);
  ForEachRow(extent, 3, [&](int row) {
    std::array<const float*, 4> rows{};
    for (size_t component = 0; component < planes.size(); ++component)
      rows[component] = planes[component].Row(corner.y + row) + corner.x;
    ToGreyOrRgb(content, rows, row, image);
  });
  return image;
}

std::vector<Image> ToComponents(const Image& picture) {
  // Of R, G and B in Y, Cb and Cr, by JFIF.
  constexpr std::array<std::array<double, 3>, 3> kGains = {
      {{0.299, 0.587, 0.114}, {-0.168736, -0.331264, 0.5}, {0.5, -0.418688, -0.081312}}};
  std::vector<Image> planes;
  for (int component = 0; component < picture.channels(); ++component) {
    Image& plane = planes.emplace_back(picture.extent(), 1);
    for (int channel = 0; channel < picture.channels(); ++channel)
      BlendChannel(picture, channel, {picture.channels() == 1 ? 1 : kGains[component][channel], 1},
                   plane, 0);
  }
  Transform(planes[0], [](float value) { return value - kMidGrey; });
  return planes;
}

}  // namespace gibbs::restoration
