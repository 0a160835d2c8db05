#include "engine/io/exif.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <pugixml.hpp>

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

namespace gibbs::io {
namespace {

constexpr uint16_t kOrientation = 274;
// Description, make, model, software, date, artist, rating, copyright, and Windows's five notes.
constexpr std::array<uint16_t, 13> kMainTags = {270,   271,   272,   305,   306,   315,  18246,
                                                33432, 40091, 40092, 40093, 40094, 40095};
// The maker's note, the width and height, and the pointer to the interoperability directory.
constexpr std::array<uint16_t, 4> kStalePhotoTags = {37500, 40962, 40963, 40965};

template <class List, class Item>
bool Contains(const List& list, const Item& item) {
  return std::ranges::find(list, item) != list.end();
}

template <class Value>
IfdEntry WholeNumber(uint16_t tag, Value value) {
  constexpr uint16_t kShort = 3;
  constexpr uint16_t kLong = 4;
  return {tag, sizeof(Value) == 2 ? kShort : kLong, 1,
          std::string(reinterpret_cast<const char*>(&value), sizeof(value))};
}

// `name` is a property's, with its prefix. Makers have their own names for a position.
bool IsDropped(const char* name, bool location) {
  const std::string whole = absl::AsciiStrToLower(name);
  if (whole.starts_with("xmlns")) return false;
  const std::string local = whole.substr(whole.find(':') + 1);
  const auto mentions = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words,
                               [&](const char* word) { return absl::StrContains(local, word); });
  };
  constexpr std::array kStale = {"orientation",   "thumbnails",      "imagewidth",
                                 "imagelength",   "pixelxdimension", "pixelydimension",
                                 "hasextendedxmp"};
  constexpr std::array kEmbedded = {"gimage", "gdepth", "gcamera", "container", "hdrgm"};
  constexpr std::array kPlaces = {"city",    "state",       "provincestate",
                                  "country", "countryname", "countrycode"};
  return Contains(kStale, local) || Contains(kEmbedded, whole.substr(0, whole.find(':'))) ||
         (!location &&
          (Contains(kPlaces, local) ||
           mentions({"gps", "latitude", "longitude", "longtitude", "altitude", "location"})));
}

}  // namespace

Exif Exif::Read(std::string_view bytes) {
  if (constexpr std::string_view kPrefix("Exif\0\0", 6); bytes.starts_with(kPrefix))
    bytes.remove_prefix(kPrefix.size());
  const IfdReader reader(bytes);
  const Ifd numbers = reader.Read(reader.first_offset(), [](uint16_t tag) {
    return tag == kOrientation || tag == kPhotoPointer || tag == kGpsPointer;
  });
  const auto number = [&](uint16_t tag) {
    const IfdEntry* entry = FindEntry(numbers, tag);
    return entry != nullptr ? entry->Number() : 0;
  };
  const uint64_t orientation = number(kOrientation);
  return {.main = reader.Read(reader.first_offset(),
                              [](uint16_t tag) { return Contains(kMainTags, tag); }),
          .photo = reader.Read(
              number(kPhotoPointer),
              [](uint16_t tag) { return !Contains(kStalePhotoTags, tag) && tag != kGpsPointer; }),
          .gps = reader.Read(number(kGpsPointer), [](uint16_t /*tag*/) { return true; }),
          .orientation = orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1};
}

std::string Exif::Encode() const {
  if (main.empty() && photo.empty() && gps.empty()) return "";
  std::string block("II*\0\x08\0\0\0", 8);
  Ifd first = main;
  first.push_back(WholeNumber(kOrientation, uint16_t{1}));
  // A pointer's value does not change its directory's size.
  for (const auto& [tag, inner] : {std::pair(kPhotoPointer, &photo), {kGpsPointer, &gps}}) {
    if (!inner->empty()) first.push_back(WholeNumber(tag, uint32_t{0}));
  }
  const size_t start = block.size() + EncodeIfd(first, block.size(), false).size();
  std::string rest;
  for (IfdEntry& entry : first) {
    if (entry.tag != kPhotoPointer && entry.tag != kGpsPointer) continue;
    const auto offset = static_cast<uint32_t>(start + rest.size());
    entry = WholeNumber(entry.tag, offset);
    rest += EncodeIfd(entry.tag == kGpsPointer ? gps : photo, offset, false);
  }
  return block + EncodeIfd(first, block.size(), false) + rest;
}

std::string CleanXmp(std::string_view packet, bool location) {
  constexpr size_t kMostBytes = 128 << 10;
  pugi::xml_document document;
  if (packet.size() > kMostBytes ||
      !document.load_buffer(packet.data(), packet.size(), pugi::parse_default | pugi::parse_pi))
    return "";
  pugi::xpath_node_set elements = document.select_nodes("//*");
  elements.sort(true);  // Children go before their parents.
  for (const pugi::xpath_node& found : elements) {
    pugi::xml_node element = found.node();
    for (pugi::xml_attribute next = element.first_attribute(); !next.empty();) {
      const pugi::xml_attribute attribute = std::exchange(next, next.next_attribute());
      if (IsDropped(attribute.name(), location)) element.remove_attribute(attribute);
    }
    if (IsDropped(element.name(), location)) element.parent().remove_child(element);
  }
  std::ostringstream text;
  document.save(text, "", pugi::format_raw | pugi::format_no_declaration, pugi::encoding_utf8);
  return text.str();
}

}  // namespace gibbs::io
