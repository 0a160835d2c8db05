#include "engine/io/ifd.h"

#include <algorithm>
#include <array>

namespace gibbs::io {
namespace {

constexpr uint64_t kMostBytes = 30'000;
constexpr uint64_t kMostEntries = 4096;

// By type, from BYTE to IFD8; 0 for those that do not exist.
int ValueBytes(uint16_t type) {
  constexpr std::array kBytes = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
  return type < kBytes.size() ? kBytes[type] : 0;
}

void AppendNumber(uint64_t value, int size, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), size);
}

}  // namespace

uint64_t IfdEntry::Number() const {
  uint64_t number = 0;
  values.copy(reinterpret_cast<char*>(&number), ValueBytes(type));
  return number;
}

const IfdEntry* FindEntry(const Ifd& directory, uint16_t tag) {
  const auto found = std::ranges::find(directory, tag, &IfdEntry::tag);
  return found != directory.end() ? &*found : nullptr;
}

IfdReader::IfdReader(std::string_view bytes) : bytes_(bytes), big_endian_(bytes.starts_with("MM")) {
  constexpr uint64_t kClassic = 42;
  constexpr uint64_t kBigTiff = 43;
  const uint64_t version = Number(2, 2);
  wide_ = version == kBigTiff;
  if (version != kClassic && !wide_) bytes_ = {};
}

uint64_t IfdReader::Number(uint64_t at, int size) const {
  if (at > bytes_.size() || bytes_.size() - at < static_cast<uint64_t>(size)) return 0;
  uint64_t number = 0;
  for (int index = 0; index < size; ++index)
    number =
        number << 8 | static_cast<uint8_t>(bytes_[at + (big_endian_ ? index : size - 1 - index)]);
  return number;
}

bool IfdReader::IsWhole(uint64_t offset) const {
  const uint64_t entries = Number(offset, count_bytes());
  return offset < bytes_.size() && entries < bytes_.size() &&
         count_bytes() + entries * entry_bytes() + offset_bytes() <= bytes_.size() - offset;
}

Ifd IfdReader::Read(uint64_t offset, absl::FunctionRef<bool(uint16_t)> wanted) const {
  constexpr uint16_t kRational = 5;
  constexpr uint16_t kSignedRational = 10;
  Ifd directory;
  uint64_t room = kMostBytes;
  const uint64_t entries = offset == 0 ? 0 : std::min(kMostEntries, Number(offset, count_bytes()));
  for (uint64_t index = 0; index < entries; ++index) {
    const uint64_t at = offset + count_bytes() + index * entry_bytes();
    IfdEntry entry{static_cast<uint16_t>(Number(at, 2)), static_cast<uint16_t>(Number(at + 2, 2)),
                   Number(at + 4, offset_bytes())};
    const uint64_t size = std::min(entry.count, kMostBytes) * ValueBytes(entry.type);
    if (size == 0 || size + entry_bytes() > room || !wanted(entry.tag) ||
        FindEntry(directory, entry.tag) != nullptr)
      continue;
    uint64_t start = at + 4 + offset_bytes();
    if (size > static_cast<uint64_t>(offset_bytes())) start = Number(start, offset_bytes());
    if (start > bytes_.size() || size > bytes_.size() - start) continue;
    entry.values = bytes_.substr(start, size);
    const int word =
        entry.type == kRational || entry.type == kSignedRational ? 4 : ValueBytes(entry.type);
    for (auto value = entry.values.begin(); big_endian_ && value != entry.values.end();
         value += word)
      std::reverse(value, value + word);
    room -= size + entry_bytes();
    directory.push_back(std::move(entry));
  }
  return directory;
}

std::string EncodeIfd(Ifd directory, uint64_t offset, bool big_tiff) {
  const int wide = big_tiff ? 8 : 4;
  std::ranges::sort(directory, {}, &IfdEntry::tag);
  std::string table;
  std::string values;
  AppendNumber(directory.size(), big_tiff ? 8 : 2, table);
  const uint64_t values_offset = offset + table.size() + directory.size() * (4 + 2 * wide) + wide;
  for (IfdEntry& entry : directory) {
    AppendNumber(entry.tag, 2, table);
    AppendNumber(entry.type, 2, table);
    AppendNumber(entry.count, wide, table);
    if (std::ssize(entry.values) <= wide) {
      entry.values.resize(wide);
      table += entry.values;
      continue;
    }
    AppendNumber(values_offset + values.size(), wide, table);
    values += entry.values;
    values.resize(values.size() + values.size() % 2);
  }
  AppendNumber(0, wide, table);
  return table + values;
}

}  // namespace gibbs::io
