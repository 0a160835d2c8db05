#include "engine/io/formats/flo.h"

#include <array>

namespace gibbs::io {
namespace {

using Size = std::array<int32_t, 2>;  // Columns, then rows.
constexpr size_t kHeaderBytes = 4 + sizeof(Size);

}  // namespace

Array ReadFlo(std::string_view file, const ReadOptions& /*options*/) {
  Size size{};
  file.copy(reinterpret_cast<char*>(size.data()), sizeof(size), 4);
  const ArrayInfo info{.type = SampleType::kFloat32, .shape = {size[1], size[0], 2}, .axes = "YXC"};
  if (size[0] <= 0 || size[1] <= 0) throw CodecError("it is empty");
  if (info.Bytes() + kHeaderBytes > static_cast<double>(file.size()))
    throw CodecError("the file is cut short");
  return Array::View(info, file.data() + kHeaderBytes);
}

std::string WriteFlo(Raster raster) {
  const Shape& shape = raster.info.shape;
  const Size size = {static_cast<int32_t>(shape[1]), static_cast<int32_t>(shape[0])};
  raster.samples.insert(
      0, "PIEH" + std::string(reinterpret_cast<const char*>(size.data()), sizeof(size)));
  return std::move(raster.samples);
}

}  // namespace gibbs::io
