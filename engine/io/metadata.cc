#include "engine/io/metadata.h"

#include <pugixml.hpp>

#include <cmath>
#include <sstream>
#include <string_view>
#include <utility>

namespace gibbs::io {
namespace {

// GDAL keeps each band's minimum, maximum, mean and histogram among its notes.
std::string WithoutStatistics(const std::string& notes) {
  pugi::xml_document document;
  if (notes.empty() || !document.load_string(notes.c_str())) return "";
  std::string kept;
  for (const pugi::xml_node& item : document.child("GDALMetadata").children("Item")) {
    if (std::string_view(item.attribute("name").value()).starts_with("STATISTICS_")) continue;
    std::ostringstream text;
    item.print(text, "", pugi::format_raw);
    kept += text.str();
  }
  return kept.empty() ? "" : "<GDALMetadata>" + kept + "</GDALMetadata>" + '\0';
}

}  // namespace

Spacing VoxelSize::InColumns() const {
  // Headers round their sizes, and nearly equal ones must not change a result.
  const auto ratio = [this](double size) {
    return x > 0 && size > 0 && std::isfinite(x + size) && std::abs(size / x - 1) > 1e-3 ? size / x
                                                                                         : 1;
  };
  return {ratio(y), ratio(z)};
}

void Geometry::Refine(int scale) {
  resolution.x *= scale;
  resolution.y *= scale;
  voxel.x /= scale;
  voxel.y /= scale;
  ground.Refine(scale);
  nifti_refinement *= scale;
}

void Metadata::Prune(Keep keep) {
  if (keep == Keep::kNone) {
    *this = {.photometric = {.rgb = photometric.rgb,
                             .white = photometric.white,
                             .no_data = photometric.no_data},
             .geometry = {.stack = {geometry.stack.kind}}};
    return;
  }
  if (keep != Keep::kAll) exif.gps.clear();
  if (!xmp.empty()) xmp = CleanXmp(xmp, keep == Keep::kAll);
  photometric.band_notes = WithoutStatistics(photometric.band_notes);
}

}  // namespace gibbs::io
