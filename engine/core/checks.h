#pragma once

#include "engine/core/planes.h"
#include "engine/core/status.h"

namespace gibbs {

// What the public functions check of their inputs before they read a pixel. Errors name `field`.

// Such as "480 x 640", with slices first.
inline std::string ExtentText(Extent extent) {
  return absl::StrCat(extent.depth == 1 ? "" : absl::StrCat(extent.depth, " x "), extent.height,
                      " x ", extent.width);
}

template <class T>
absl::Status CheckNotEmpty(absl::string_view field, const Planes<T>& planes) {
  const auto [width, height, depth] = planes.extent();
  GIBBS_REQUIRE(std::min({width, height, depth, planes.channels()}) > 0, field, ": it is empty");
  return absl::OkStatus();
}

// Not empty, and not a volume.
template <class T>
absl::Status CheckFlat(absl::string_view field, const Planes<T>& planes) {
  GIBBS_RETURN_IF_ERROR(CheckNotEmpty(field, planes));
  GIBBS_REQUIRE(planes.extent().depth == 1, field, ": it is a volume, but must be an image");
  return absl::OkStatus();
}

template <class T>
absl::Status CheckExtent(absl::string_view field, const Planes<T>& planes, Extent needed) {
  GIBBS_RETURN_IF_ERROR(CheckNotEmpty(field, planes));
  GIBBS_REQUIRE(planes.extent() == needed, field, ": it is ", ExtentText(planes.extent()),
                ", but must be ", ExtentText(needed));
  return absl::OkStatus();
}

// A mask may be empty. Else it has this extent, and one channel or so many.
template <class T>
absl::Status CheckMask(absl::string_view field, const Planes<T>& mask, Extent needed,
                       int channels = 1) {
  if (mask.empty()) return absl::OkStatus();
  GIBBS_REQUIRE(mask.channels() == 1 || mask.channels() == channels, field, ": it has ",
                mask.channels(), " channels, not 1",
                channels > 1 ? absl::StrCat(" or ", channels) : "");
  return CheckExtent(field, mask, needed);
}

inline absl::Status CheckSpacing(Spacing spacing) {
  GIBBS_REQUIRE(spacing.y >= 1e-3 && spacing.y <= 1e3 && spacing.z >= 1e-3 && spacing.z <= 1e3,
                "spacing: rows and slices are ", spacing.y, " and ", spacing.z,
                " columns apart, not 0.001 to 1000");
  return absl::OkStatus();
}

}  // namespace gibbs
