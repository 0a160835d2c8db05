#include "engine/io/formats/netpbm.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <cstring>

#include "engine/core/parallel.h"
#include "engine/io/orientation.h"

namespace gibbs::io {
namespace {

// The text of a file, from which words are taken.
class Words {
 public:
  explicit Words(std::string_view text) : rest_(text) {}

  absl::string_view Next(size_t longest = 64) {
    while (!rest_.empty() && (absl::ascii_isspace(rest_[0]) || rest_[0] == '#'))
      rest_.remove_prefix(rest_[0] == '#' ? std::min(rest_.find_first_of("\r\n"), rest_.size())
                                          : 1);
    if (rest_.empty()) throw CodecError("the file is cut short");
    size_t size = 0;
    while (size < std::min(longest, rest_.size()) && !absl::ascii_isspace(rest_[size]) &&
           rest_[size] != '#')
      ++size;
    const absl::string_view word(rest_.data(), size);
    rest_.remove_prefix(size);
    return word;
  }

  int Whole(const char* name, int least, int greatest, size_t longest = 64) {
    int value = 0;
    if (!absl::SimpleAtoi(Next(longest), &value) || value < least || value > greatest)
      throw CodecError(name, " is not a whole number from ", least, " to ", greatest);
    return value;
  }

  // The binary samples, after the one space or line end that closes the header.
  std::string_view Raster(double bytes) const {
    const auto size = static_cast<double>(rest_.size());
    const size_t start = rest_.starts_with("\r\n") && size >= bytes + 2 ? 2 : 1;
    if (size < bytes + static_cast<double>(start)) throw CodecError("the file is cut short");
    const std::string_view raster = rest_.substr(start, static_cast<size_t>(bytes));
    if (rest_.substr(start + raster.size()).starts_with('P'))
      throw CodecError("it holds several images; save each on its own");
    return raster;
  }

 private:
  std::string_view rest_;
};

// Fills an array with `next()` times `gain`.
template <class Next>
Array Gather(ArrayInfo info, double gain, Next next) {
  Array array = Array::Allocate(std::move(info));
  const size_t size = SampleBytes(array.info.type);
  for (size_t at = 0; at < array.storage.size(); at += size) {
    if (at % 65536 == 0) ThrowIfCancelled();
    const auto sample = static_cast<uint16_t>(std::lround(gain * next()));
    std::memcpy(&array.storage[at], &sample, size);
  }
  return array;
}

Array ReadFloats(Words& words, ArrayInfo info) {
  double scale = 0;
  if (!absl::SimpleAtod(words.Next(), &scale) || !(std::abs(scale) > 0))
    throw CodecError("its scale, which gives the byte order, is neither above nor below 0");
  info.type = SampleType::kFloat32;
  Array array = Array::View(info, words.Raster(info.Bytes()).data());
  array.big_endian = scale > 0;
  constexpr int kBottomUp = 4;
  ApplyOrientation(kBottomUp, array);
  return array;
}

bool IsOfKind(std::string_view file, std::string_view kinds) {
  return file.size() >= 8 && file[0] == 'P' && kinds.find(file[1]) != std::string_view::npos &&
         (absl::ascii_isspace(file[2]) || file[2] == '#');
}

std::string WithHeader(const char* kind, absl::string_view white, Raster raster) {
  const Shape& shape = raster.info.shape;
  raster.samples.insert(0, absl::StrCat(kind, "\n", shape[1], " ", shape[0], "\n", white, "\n"));
  return std::move(raster.samples);
}

}  // namespace

bool IsPgm(std::string_view file) { return IsOfKind(file, "1245"); }
bool IsPpm(std::string_view file) { return IsOfKind(file, "36"); }
bool IsPfm(std::string_view file) { return IsOfKind(file, "fF"); }

Array ReadNetpbm(std::string_view file, const ReadOptions& options) {
  const char kind = file[1];
  Words words(file.substr(2));
  const int width = words.Whole("its width", 1, INT32_MAX);
  ArrayInfo info{.shape = {words.Whole("its height", 1, INT32_MAX), width}};
  if (kind == '3' || kind == '6' || kind == 'F') info.shape.push_back(3);
  info.axes = PictureAxes(info.shape);
  if (kind == 'f' || kind == 'F') return ReadFloats(words, std::move(info));

  const bool bitmap = kind == '1' || kind == '4';  // There, 1 is black.
  const int white = bitmap ? 1 : words.Whole("its greatest value", 1, 65535);
  if (white > 255) info.type = SampleType::kUint16;
  const double gain = white < 255 && ShowsColours(options.content) ? 255.0 / white : 1;
  const int64_t pitch = DivideRoundingUp<int64_t>(width, 8);
  const std::string_view raster =
      kind <= '3'
          ? ""
          : words.Raster(bitmap ? static_cast<double>(pitch * info.shape[0]) : info.Bytes());
  const auto with_white = [white](Array array) {
    if (white > 255) array.metadata.photometric.white = white;
    return array;
  };
  if (kind >= '5' && gain == 1) {
    Array array = Array::View(std::move(info), raster.data());
    array.big_endian = white > 255;
    return with_white(std::move(array));
  }
  info.decoder_bytes = info.Bytes();
  if (!options.pixels) return {std::move(info)};
  int64_t at = -1;
  return with_white(Gather(std::move(info), gain, [&] {
    ++at;
    if (kind == '1') return 1 - words.Whole("a sample", 0, 1, 1);
    if (kind <= '3') return words.Whole("a sample", 0, white);
    if (kind == '4')
      return ~raster[at / width * pitch + at % width / 8] >> (7 - at % width % 8) & 1;
    return std::min<int>(white, static_cast<uint8_t>(raster[at]));
  }));
}

std::string WriteNetpbm(Raster raster) {
  const bool words = raster.info.type == SampleType::kUint16;
  if (words) SwapBytePairs(raster.samples);
  const int white = words ? raster.metadata.photometric.white.value_or(65535) : 255;
  const char* kind = Axes(raster.info).channels == 3 ? "P6" : "P5";
  return WithHeader(kind, absl::StrCat(white), std::move(raster));
}

std::string WritePfm(Raster raster) {
  const Axes axes(raster.info);
  const int rows = axes.extent.height;
  const auto row_at = [&, line = std::ssize(raster.samples) / rows](int row) {
    return raster.samples.data() + row * line;
  };
  ForEachRow({axes.extent.width, rows / 2}, 1, [&](int row) {  // The bottom row comes first.
    std::swap_ranges(row_at(row), row_at(row + 1), row_at(rows - 1 - row));
  });
  return WithHeader(axes.channels == 3 ? "PF" : "Pf", "-1.0", std::move(raster));
}

}  // namespace gibbs::io
