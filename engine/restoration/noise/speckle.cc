#include "engine/restoration/noise/speckle.h"

#include <cmath>

#include "engine/core/arithmetic.h"

namespace gibbs::restoration {

absl::StatusOr<Image> ToIntensity(const Image& image, SpeckleForm form) {
  const int parts = form == SpeckleForm::kComplex ? 2 : 1;
  GIBBS_REQUIRE(
      image.channels() % parts == 0,
      "speckle_form: complex values need a real and an imaginary channel each, but there are ",
      image.channels());
  Image intensity(image.extent(), image.channels() / parts);
  const int64_t negative =
      SumOverRows(image.extent(), image.channels(), int64_t{0}, [&](int row, int64_t& count) {
        for (int channel = 0; channel < image.channels(); ++channel) {
          const float* from = image.Row(row, channel);
          float* to = intensity.Row(row, channel / parts);
          for (int x = 0; x < image.width(); ++x) {
            count += from[x] < 0 ? 1 : 0;
            to[x] += form == SpeckleForm::kIntensity  ? from[x]
                     : form == SpeckleForm::kDecibels ? std::pow(10.0F, from[x] / 10)
                                                      : from[x] * from[x];
          }
        }
      });
  GIBBS_REQUIRE(negative == 0 || form >= SpeckleForm::kDecibels,
                "image: it has negative values, but intensities and amplitudes are never negative; "
                "give the speckle_form decibels or complex");
  return intensity;
}

void FromIntensity(SpeckleForm form, Image& image) {
  if (form == SpeckleForm::kIntensity) return;
  Transform(image, [form](float intensity) {
    return form == SpeckleForm::kDecibels ? 10 * std::log10(std::max(intensity, 1e-37F))
                                          : std::sqrt(intensity);
  });
}

}  // namespace gibbs::restoration
