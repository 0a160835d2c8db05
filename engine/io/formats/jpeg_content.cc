#include "engine/io/formats/jpeg_content.h"

#include "engine/core/cancellation.h"
#include "engine/io/codec.h"
#include "engine/io/formats/jpeg_reader.h"

namespace gibbs::io {
namespace {

JpegComponent ReadComponent(JpegReader& reader, int index, jvirt_barray_ptr coefficients) {
  const jpeg_component_info& info = reader->comp_info[index];
  if (info.quant_table == nullptr) throw CodecError("component ", index + 1, " has no data");
  if (reader->max_h_samp_factor % info.h_samp_factor != 0 ||
      reader->max_v_samp_factor % info.v_samp_factor != 0) {
    throw CodecError("component ", index + 1, " is subsampled by a fraction");
  }
  JpegComponent component{.subsampling = {reader->max_h_samp_factor / info.h_samp_factor,
                                          reader->max_v_samp_factor / info.v_samp_factor}};
  auto& [levels, steps] = component.blocks;
  std::copy_n(info.quant_table->quantval, kBlockSize, steps.begin());
  // A plain decoder makes 0 of every coefficient whose step is 0.
  std::ranges::replace(steps, 0.0F, 1.0F);
  levels = Planes<int16_t>(
      {static_cast<int>(info.width_in_blocks), static_cast<int>(info.height_in_blocks)},
      kBlockSize);
  for (int row = 0; row < levels.rows(); ++row) {
    ThrowIfCancelled();
    const JBLOCK* blocks = *reader->mem->access_virt_barray(
        reinterpret_cast<j_common_ptr>(reader.get()), coefficients, row, 1, FALSE);
    for (int frequency = 0; frequency < kBlockSize; ++frequency) {
      if (info.quant_table->quantval[frequency] == 0) continue;
      int16_t* to = levels.Row(row, frequency);
      for (int x = 0; x < levels.width(); ++x) to[x] = blocks[x][frequency];
    }
  }
  return component;
}

}  // namespace

absl::StatusOr<JpegFile> ReadJpegContent(std::string_view file, const ReadOptions& options) {
  return CatchCodecError("JPEG", [&] {
    JpegReader reader(file, options.max_jpeg_scans);
    JpegFile result{
        {.extent = {static_cast<int>(reader->image_width), static_cast<int>(reader->image_height)},
         .luma_and_chroma =
             reader->jpeg_color_space == JCS_YCbCr || reader->jpeg_color_space == JCS_YCCK},

        reader.ReadMetadata()};
    const jvirt_barray_ptr* coefficients = jpeg_read_coefficients(reader.get());
    reader.RequireAllScans();
    for (int index = 0; index < reader->num_components; ++index) {
      result.content.components.push_back(ReadComponent(reader, index, coefficients[index]));
    }
    return result;
  });
}

}  // namespace gibbs::io
