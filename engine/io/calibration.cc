#include "engine/io/calibration.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/io/camera_matrices.h"

namespace gibbs::io {
namespace {

constexpr size_t kMaxBytes = 1 << 16;

using Entries = std::map<std::string, std::vector<double>>;

// The numbers of the keys that matter.
absl::StatusOr<Entries> ReadEntries(absl::string_view text) {
  const std::map<std::string, size_t> counts = {{"cam0", 9},     {"cam1", 9},  {"doffs", 1},
                                                {"baseline", 1}, {"width", 1}, {"height", 1},
                                                {"ndisp", 1}};
  Entries entries;
  for (const absl::string_view raw : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    const std::string line = absl::StrReplaceAll(raw.substr(0, raw.find('#')),
                                                 {{"\u00a0", " "}, {"\u2212", "-"}, {"\"", ""}});
    const size_t equals = line.find_first_of("=:");
    const std::string key = absl::AsciiStrToLower(
        absl::StripAsciiWhitespace(absl::string_view(line).substr(0, equals)));
    if (equals == std::string::npos || !counts.contains(key)) continue;
    std::vector<double> values;
    const absl::string_view value =
        absl::StripAsciiWhitespace(absl::string_view(line).substr(equals + 1));
    bool numbers = true;
    for (const absl::string_view word :
         absl::StrSplit(value, absl::ByAnyChar("[];, \t"), absl::SkipEmpty()))
      numbers = absl::SimpleAtod(word, &values.emplace_back()) && std::abs(values.back()) < 1e9 &&
                numbers;
    GIBBS_REQUIRE(numbers && values.size() == counts.at(key), key, " is \"",
                  absl::CEscape(value.substr(0, 80)), "\", not ",
                  counts.at(key) == 1 ? "one number" : "nine numbers on one line",
                  " with a decimal point and no unit");
    GIBBS_REQUIRE(entries.try_emplace(key, values).first->second == values, key,
                  " is given twice, with different values");
  }
  return entries;
}

}  // namespace

absl::StatusOr<Calibration> ReadCalibration(std::string_view file, Extent extent, bool colour) {
  GIBBS_REQUIRE(file.size() <= kMaxBytes, "it is over 64 KiB");
  GIBBS_REQUIRE(file.find('\0') == std::string_view::npos,
                "it is not plain text; save it as UTF-8");
  const absl::string_view text = absl::StripPrefix({file.data(), file.size()}, "\ufeff");
  if (!absl::StrContains(absl::AsciiStrToLower(text), "cam0"))
    return ReadCameraMatrices(text, extent, colour);
  GIBBS_ASSIGN_OR_RETURN(Entries entries, ReadEntries(text));
  for (const char* key : {"cam0", "baseline"})
    GIBBS_REQUIRE(entries.contains(key), "it has no line ", key,
                  "=, as Middlebury's calib.txt has");
  GIBBS_REQUIRE(entries.contains("doffs") || entries.contains("cam1"),
                "it has no line doffs= or cam1=");
  const std::vector<double>& camera = entries["cam0"];
  Calibration calibration{
      camera[0],
      camera[4],
      camera[2],
      camera[5],
      entries.contains("doffs") ? entries["doffs"][0] : entries["cam1"][2] - camera[2],
      entries["baseline"][0]};
  GIBBS_REQUIRE(std::min({calibration.focal_x, calibration.focal_y, calibration.baseline}) > 0,
                "the baseline and cam0's focal lengths must be above 0");
  for (const auto& [key, size] : {std::pair("width", extent.width), {"height", extent.height}})
    GIBBS_REQUIRE(!entries.contains(key) || entries[key][0] == size, "its ", key, " is ",
                  entries[key][0], ", but the images' is ", size);
  if (entries.contains("ndisp")) {
    GIBBS_REQUIRE(entries["ndisp"][0] >= 1, "ndisp is ", entries["ndisp"][0], ", not at least 1");
    calibration.disparities = static_cast<int>(entries["ndisp"][0]);
  }
  return calibration;
}

}  // namespace gibbs::io
