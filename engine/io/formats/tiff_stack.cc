#include "engine/io/formats/tiff_stack.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <pugixml.hpp>

#include <map>
#include <numeric>
#include <sstream>

#include "engine/io/codec.h"

namespace gibbs::io {
namespace {

constexpr double kMicrometre = 1e-6;  // OME's default unit of length; that of time is the second.

// A unit's name as ImageJ or OME spells it, in metres or seconds; 0 if it is not known.
double SizeOfUnit(const std::string& name) {
  const std::map<std::string, double> units = {
      {"m", 1},          {"meter", 1},      {"cm", 1e-2},      {"mm", 1e-3},       {"um", 1e-6},
      {"micron", 1e-6},  {"microns", 1e-6}, {"\u00b5m", 1e-6}, {"\\u00B5m", 1e-6}, {"nm", 1e-9},
      {"\u00c5", 1e-10}, {"pm", 1e-12},     {"inch", 0.0254},  {"s", 1},           {"sec", 1},
      {"ms", 1e-3},      {"msec", 1e-3},    {"\u00b5s", 1e-6}, {"min", 60},        {"h", 3600},
      {"hour", 3600}};
  const auto found = units.find(name);
  return found != units.end() ? found->second : 0;
}

// A length in one unit as a multiple of another, if both are known.
double Converted(double length, double from_unit, double to_unit) {
  return from_unit > 0 && to_unit > 0 ? length * from_unit / to_unit : length;
}

int64_t Count(double number) {
  return number >= 1 && number <= INT32_MAX ? static_cast<int64_t>(number) : 1;
}

std::optional<PageAxes> ReadImageJ(const std::string& description, Metadata& metadata) {
  std::map<std::string, std::string> values;
  Geometry& geometry = metadata.geometry;
  for (const absl::string_view line : absl::StrSplit(description, '\n', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> entry = absl::StrSplit(line, absl::MaxSplits('=', 1));
    constexpr std::array kKept = {"unit",    "yunit",   "zunit",   "spacing", "finterval", "tunit",
                                  "xorigin", "yorigin", "zorigin", "fps",     "loop",      "mode"};
    if (values.insert(entry).second && std::ranges::count(kKept, entry.first) > 0)
      geometry.stack.imagej_lines.emplace_back(line);
  }
  const auto number = [&](const char* key) {
    double value = 0;
    return absl::SimpleAtod(values[key], &value) && std::isfinite(value) ? value : 0;
  };
  if (const Resolution& resolution = geometry.resolution; resolution.x > 0 && resolution.y > 0) {
    const double unit = SizeOfUnit(values["unit"]);
    geometry.voxel = {
        1 / resolution.x, Converted(1 / resolution.y, SizeOfUnit(values["yunit"]), unit),
        Converted(std::abs(number("spacing")), SizeOfUnit(values["zunit"]), unit), unit};
  } else if (number("spacing") != 0) {
    geometry.voxel = {1, 1, std::abs(number("spacing")), SizeOfUnit(values["unit"])};
  }
  geometry.frame_seconds = Converted(number("finterval"), SizeOfUnit(values["tunit"]), 1);
  geometry.stack.kind = StackConvention::kImageJ;
  const PageAxes axes{
      "TZC", {Count(number("frames")), Count(number("slices")), Count(number("channels"))}};
  const int64_t images = Count(number("images"));
  return axes.planes() == images ? axes : PageAxes{"P", {images}};
}

// By name, whatever its namespace's prefix.
std::vector<pugi::xml_node> Children(const pugi::xml_node& parent, absl::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node& child : parent.children()) {
    const absl::string_view own = child.name();
    if (own.substr(own.find(':') + 1) == name) found.push_back(child);
  }
  return found;
}

// TiffData elements may put planes on any page.
void ReadPageOrder(const pugi::xml_node& pixels, PageAxes& axes) {
  std::vector<int> pages(axes.planes());
  std::iota(pages.begin(), pages.end(), 0);
  int64_t placed = 0;
  for (const pugi::xml_node& data : Children(pixels, "TiffData")) {
    int64_t plane = 0;
    for (size_t axis = 0; axis < axes.sizes.size(); ++axis)
      plane = plane * axes.sizes[axis] +
              data.attribute(("First" + axes.letters.substr(axis, 1)).c_str()).as_int();
    const int64_t page = data.attribute("IFD").as_int();
    const int64_t count =
        data.attribute("PlaneCount").as_int(data.attribute("IFD").empty() ? 0 : 1);
    if (std::min({plane, page, count}) < 0 ||
        std::max({plane, page, placed}) + count > axes.planes())
      throw CodecError("its OME description puts planes on pages that it lacks");
    std::iota(pages.begin() + plane, pages.begin() + plane + count, page);
    placed += count;
  }
  axes.pages = std::move(pages);
}

std::optional<PageAxes> ReadOme(const std::string& description, const TiffSamples& samples,
                                int64_t pages, Metadata& metadata) {
  pugi::xml_document document;
  if (!document.load_string(description.c_str())) return std::nullopt;
  const std::vector<pugi::xml_node> images = Children(document.document_element(), "Image");
  const std::vector<pugi::xml_node> found =
      Children(images.empty() ? pugi::xml_node() : images[0], "Pixels");
  // A file of a larger set, or with several images, does not say what its own pages are.
  PageAxes unknown{"Q", {pages}};
  if (found.empty()) return unknown;
  const pugi::xml_node pixels = found[0];
  const auto physical = [&](const std::string& name, const char* unit) {
    return pixels.attribute(name.c_str()).as_double() *
           SizeOfUnit(pixels.attribute((name + "Unit").c_str()).as_string(unit));
  };
  const auto microns = [&](const char* name) { return physical(name, "um") / kMicrometre; };
  Geometry& geometry = metadata.geometry;
  geometry.voxel = {microns("PhysicalSizeX"), microns("PhysicalSizeY"), microns("PhysicalSizeZ"),
                    kMicrometre};
  geometry.frame_seconds = physical("TimeIncrement", "s");
  geometry.stack.kind = StackConvention::kOme;

  const std::string order = pixels.attribute("DimensionOrder").as_string();
  if (order.size() != 5 || !order.starts_with("XY") ||
      !std::ranges::is_permutation(order, std::string("XYZCT")))
    return unknown;
  PageAxes axes{{order.rbegin(), order.rend() - 2}};
  for (const char letter : axes.letters) {
    const double size = pixels.attribute((std::string("Size") + letter).c_str()).as_double();
    axes.sizes.push_back(Count(letter == 'C' ? size / samples.channels : size));
  }
  if (axes.planes() != pages) return unknown;
  for (const pugi::xml_node& channel : Children(pixels, "Channel"))
    metadata.photometric.channel_names.emplace_back(channel.attribute("Name").as_string());
  ReadPageOrder(pixels, axes);
  return axes;
}

// What follows a key of tifffile's JSON, between two marks.
std::string JsonValue(const std::string& json, const std::string& key, char open, char close) {
  const size_t at = json.find('"' + key + '"');
  const size_t start = at == std::string::npos ? at : json.find(open, at + key.size() + 2);
  return start == std::string::npos
             ? ""
             : json.substr(start + 1, json.find(close, start + 1) - start - 1);
}

std::optional<PageAxes> ReadShaped(const std::string& description, const TiffSamples& samples,
                                   Metadata& metadata) {
  constexpr size_t kMostAxes = 32;
  PageAxes axes{JsonValue(description, "axes", '"', '"')};
  for (const absl::string_view size :
       absl::StrSplit(JsonValue(description, "shape", '[', ']'), ',')) {
    if (int value = 0;
        absl::SimpleAtoi(size, &value) && value > 0 && axes.sizes.size() < kMostAxes) {
      axes.sizes.push_back(value);
    } else {
      return std::nullopt;
    }
  }
  if (axes.letters.size() != axes.sizes.size()) axes.letters.assign(axes.sizes.size(), 'Q');
  // The last axes are those within a page.
  const double per_page = static_cast<double>(samples.width) * samples.height * samples.channels;
  double within = 1;
  for (; within < per_page && !axes.sizes.empty(); axes.sizes.pop_back(), axes.letters.pop_back())
    within *= static_cast<double>(axes.sizes.back());
  if (within != per_page) return std::nullopt;
  const bool alone = std::ranges::count_if(axes.sizes, [](int64_t size) { return size > 1; }) <= 1;
  for (char& letter : axes.letters) {
    if (letter == 'S' || letter == 'E') letter = 'C';  // Samples and wavelengths.
    if (!absl::StrContains("TZC", letter)) letter = alone ? 'P' : 'Q';
  }
  metadata.geometry.stack.kind = StackConvention::kShaped;
  return axes;
}

std::string DescribeForImageJ(const ArrayInfo& info, const Metadata& metadata) {
  const Axes axes(info);
  const int channels = info.axes.back() == 'C' ? 1 : axes.channels;
  std::string text =
      absl::StrCat("ImageJ=1.11a\nimages=", channels * axes.extent.depth * axes.time_points, "\n");
  for (const auto& [key, count] : {std::pair("channels", channels),
                                   {"slices", axes.extent.depth},
                                   {"frames", axes.time_points}}) {
    if (count > 1) absl::StrAppend(&text, key, "=", count, "\n");
  }
  if (info.axes.find('Y') > 1 || channels > 1) text += "hyperstack=true\n";
  for (const std::string& line : metadata.geometry.stack.imagej_lines) text += line + "\n";
  return text;
}

std::string DescribeForOme(const ArrayInfo& info, const Metadata& metadata) {
  const Axes axes(info);
  const int samples = info.axes.back() == 'C' ? axes.channels : 1;
  std::string order = "XY" + std::string(info.axes.rend() - static_cast<int>(info.axes.find('Y')),
                                         info.axes.rend());
  for (const char letter : {'C', 'Z', 'T'}) {
    if (!absl::StrContains(order, letter)) order += letter;
  }
  pugi::xml_document document;
  const auto add = [](pugi::xml_node parent, const char* name,
                      const std::vector<std::pair<const char*, std::string>>& attributes) {
    pugi::xml_node node = parent.append_child(name);
    for (const auto& [key, value] : attributes) {
      if (!value.empty()) node.append_attribute(key).set_value(value.c_str());
    }
    return node;
  };
  const auto number = [](double value) { return value > 0 ? absl::StrFormat("%.12g", value) : ""; };
  const VoxelSize& voxel = metadata.geometry.voxel;
  const double microns = voxel.unit_metres / kMicrometre;
  const pugi::xml_node root =
      add(document, "OME", {{"xmlns", "http://www.openmicroscopy.org/Schemas/OME/2016-06"}});
  const pugi::xml_node pixels =
      add(add(root, "Image", {{"ID", "Image:0"}}), "Pixels",
          {{"ID", "Pixels:0"},
           {"DimensionOrder", order},
           {"Type", info.type == SampleType::kFloat32   ? "float"
                    : info.type == SampleType::kFloat64 ? "double"
                                                        : std::string(SampleTypeName(info.type))},
           {"SizeX", number(axes.extent.width)},
           {"SizeY", number(axes.extent.height)},
           {"SizeZ", number(axes.extent.depth)},
           {"SizeC", number(axes.channels)},
           {"SizeT", number(axes.time_points)},
           {"PhysicalSizeX", number(microns * voxel.x)},
           {"PhysicalSizeY", number(microns * voxel.y)},
           {"PhysicalSizeZ", number(microns * voxel.z)},
           {"TimeIncrement", number(metadata.geometry.frame_seconds)}});
  const std::vector<std::string>& names = metadata.photometric.channel_names;
  for (int channel = 0; channel < axes.channels / samples; ++channel) {
    add(pixels, "Channel",
        {{"ID", absl::StrCat("Channel:0:", channel)},
         {"Name", std::ssize(names) == axes.channels / samples ? names[channel] : ""},
         {"SamplesPerPixel", number(samples)}});
  }
  const auto planes = axes.channels / samples * axes.extent.depth * axes.time_points;
  add(pixels, "TiffData", {{"IFD", "0"}, {"PlaneCount", absl::StrCat(planes)}});
  std::ostringstream text;
  text << R"(<?xml version="1.0" encoding="UTF-8"?>)";
  document.save(text, "", pugi::format_raw | pugi::format_no_declaration);
  return text.str();
}

}  // namespace

PageAxes ReadPageAxes(const std::string& description, const TiffSamples& samples, int64_t pages,
                      Metadata& metadata) {
  std::optional<PageAxes> axes;
  if (description.starts_with("ImageJ=")) {
    axes = ReadImageJ(description, metadata);
  } else if (description.starts_with("<") &&
             absl::StrContains(description, "openmicroscopy.org/Schemas/OME")) {
    axes = ReadOme(description, samples, pages, metadata);
  } else if (description.starts_with("{")) {
    axes = ReadShaped(description, samples, metadata);
  }
  // Pages may have been appended since the description was written.
  return axes && axes->planes() >= pages ? *axes : PageAxes{"P", {pages}};
}

std::string DescribeStack(StackConvention::Kind convention, const ArrayInfo& info,
                          const Metadata& metadata) {
  if (convention == StackConvention::kImageJ) return DescribeForImageJ(info, metadata);
  if (convention == StackConvention::kOme) return DescribeForOme(info, metadata);
  std::string letters = info.axes;
  if (letters.back() == 'C') letters.back() = 'S';
  return absl::StrCat(R"({"shape": [)", absl::StrJoin(info.shape, ", "), R"(], "axes": ")", letters,
                      R"("})");
}

}  // namespace gibbs::io
