#include "engine/io/formats/npy.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

namespace gibbs::io {
namespace {

// In the order of SampleType.
constexpr std::array<absl::string_view, 11> kTypeCodes = {"u1", "i1", "u2", "i2", "u4", "i4",
                                                          "u8", "i8", "f4", "f8", "f2"};
constexpr size_t kMaxHeaderBytes = 10000;  // NumPy's own limit.

// What follows `key` and its colon in the header's Python dictionary.
absl::string_view ValueOf(absl::string_view header, absl::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == absl::string_view::npos) throw CodecError("its header has no ", key);
  return absl::StripLeadingAsciiWhitespace(header.substr(colon + 1));
}

Shape ParseShape(absl::string_view value) {
  const size_t close = value.find(')');
  if (close == absl::string_view::npos || value[0] != '(')
    throw CodecError("its shape is unreadable");
  Shape shape;
  for (const absl::string_view size :
       absl::StrSplit(value.substr(1, close - 1), absl::ByAnyChar(",L"), absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(size, &shape.emplace_back()) || shape.back() < 0) {
      throw CodecError("its shape is unreadable");
    }
  }
  return shape;
}

// `value` is such as "'<f4', ...".
SampleType ParseType(absl::string_view value) {
  const absl::string_view code = value.size() > 4 && value[4] == value[0] ? value.substr(2, 2) : "";
  if (code == "b1") return SampleType::kUint8;
  const auto* found = std::find(kTypeCodes.begin(), kTypeCodes.end(), code);
  if (found == kTypeCodes.end()) {
    throw CodecError("its type ",
                     absl::CEscape(value.substr(0, std::min<size_t>(value.find(','), 16))),
                     " is not a boolean, an integer or a real number");
  }
  return static_cast<SampleType>(found - kTypeCodes.begin() + 1);
}

}  // namespace

Array ReadNpy(std::string_view file, const ReadOptions& options) {
  constexpr size_t kLengthAt = 8;
  if (file.size() < kLengthAt + 4) throw CodecError("the file is cut short");
  const size_t length_bytes = file[6] == 1 ? 2 : 4;
  size_t length = 0;
  for (size_t i = length_bytes; i-- > 0;)
    length = length * 256 + static_cast<uint8_t>(file[kLengthAt + i]);
  file.remove_prefix(kLengthAt + length_bytes);
  if (length > kMaxHeaderBytes) throw CodecError("its header is over ", kMaxHeaderBytes, " bytes");
  if (length > file.size()) throw CodecError("the file is cut short");
  const absl::string_view header(file.data(), length);
  file.remove_prefix(length);

  const absl::string_view type = ValueOf(header, "descr");
  const absl::string_view code = type.substr(std::min<size_t>(2, type.size()));
  const bool complex = options.content == Content::kComplex &&
                       (absl::StartsWith(code, "c8") || absl::StartsWith(code, "c16"));
  ArrayInfo info{!complex         ? ParseType(type)
                 : code[1] == '8' ? SampleType::kFloat32
                                  : SampleType::kFloat64,
                 ParseShape(ValueOf(header, "shape"))};
  const auto axes = std::ssize(info.shape);
  if (complex) info.shape.push_back(2);
  if (info.SampleCount() == 0) throw CodecError("the array is empty: ", ShapeText(info.shape));
  if (!(info.Bytes() <= static_cast<double>(file.size()))) {
    throw CodecError("the file is cut short: it has ", file.size(), " bytes of samples, not ",
                     info.Bytes());
  }
  const bool fortran = absl::StartsWith(ValueOf(header, "fortran_order"), "True");
  if (fortran) std::reverse(info.shape.begin(), info.shape.begin() + axes);
  Array array = Array::View(std::move(info), file.data());
  if (fortran) {
    std::reverse(array.info.shape.begin(), array.info.shape.begin() + axes);
    std::reverse(array.strides.begin(), array.strides.begin() + axes);
  }
  array.big_endian = type[1] == '>';
  return array;
}

std::string WriteRaw(Raster raster) {
  if (!raster.array_order.empty()) Rearrange(raster.array_order, raster.info, raster.samples);
  return std::move(raster.samples);
}

std::string WriteNpy(Raster raster) {
  if (!raster.array_order.empty()) Rearrange(raster.array_order, raster.info, raster.samples);
  const ArrayInfo& info = raster.info;
  constexpr size_t kPrefixBytes = 10;
  std::string text = absl::StrCat("{'descr': '", SampleBytes(info.type) == 1 ? "|" : "<",
                                  kTypeCodes.at(static_cast<int>(info.type) - 1),
                                  "', 'fortran_order': False, 'shape': (",
                                  absl::StrJoin(info.shape, ", "), ",), }");
  text.resize(RoundUp<size_t>(kPrefixBytes + text.size() + 1, 64) - kPrefixBytes, ' ');
  text.back() = '\n';
  raster.samples.insert(0, std::string("\x93NUMPY\x01") + '\0' +
                               static_cast<char>(text.size() % 256) +
                               static_cast<char>(text.size() / 256) + text);
  return std::move(raster.samples);
}

}  // namespace gibbs::io
