#include <absl/strings/str_join.h>

#include <cstring>

#include "engine/core/large_string.h"
#include "engine/core/parallel.h"
#include "engine/io/colouring.h"
#include "engine/io/formats/deflate.h"
#include "engine/io/formats/tiff.h"
#include "engine/io/formats/tiff_stack.h"

namespace gibbs::io {
namespace {

constexpr int64_t kStripBytes = 1 << 18;

// The pages of a file, cut into strips.
struct Strips {
  Strips(Extent size, int64_t page_count, int64_t bytes_a_row)
      : page(size),
        row_bytes(bytes_a_row),
        rows(static_cast<int>(std::clamp<int64_t>(kStripBytes / row_bytes, 1, page.height))),
        per_page(DivideRoundingUp(page.height, rows)),
        deflated(per_page * page_count) {}

  // `fill(row, to)` gives the bytes of a row, counted through all pages.
  template <class Fill>
  void Compress(Fill fill) {
    ParallelFor(static_cast<int>(deflated.size()), [&](int index) {
      const int top = index % per_page * rows;
      Buffer<uint8_t> plain(std::min(rows, page.height - top) * row_bytes);
      for (int row = 0; row * row_bytes < std::ssize(plain); ++row)
        fill(int64_t{index / per_page} * page.height + top + row, plain.data() + row * row_bytes);
      deflated[index] = absl::StrJoin(Deflate(plain.size(), Wrapper::kZlib,
                                              [&](size_t start, size_t count, uint8_t* to) {
                                                std::memcpy(to, &plain[start], count);
                                              }),
                                      "");
    });
  }

  size_t Bytes() const {
    size_t bytes = 0;
    for (const std::string& strip : deflated) bytes += strip.size() + 16;
    return bytes;
  }

  Extent page;
  int64_t row_bytes;
  int rows;
  int per_page;
  std::vector<std::string> deflated;
};

// Without a predictor, which ImageJ would ignore in a deflated file and so show the differences.
Strips CompressSamples(const Raster& raster, int samples) {
  const Extent extent = Axes(raster.info).extent;
  const int size = SampleBytes(raster.info.type);
  const int64_t row_bytes = int64_t{extent.width} * samples * size;
  Strips strips({extent.width, extent.height},
                std::ssize(raster.samples) / row_bytes / extent.height, row_bytes);
  strips.Compress([&](int64_t row, uint8_t* to) {
    std::memcpy(to, raster.samples.data() + row * row_bytes, row_bytes);
  });
  return strips;
}

// A bit for each pixel, the highest first.
Strips CompressMask(const Planes<uint8_t>& mask) {
  Strips strips(mask.extent(), 1, DivideRoundingUp(mask.width(), 8));
  strips.Compress([&](int64_t row, uint8_t* to) {
    for (int x = 0; x < mask.width(); ++x)
      to[x / 8] |= mask.Row(static_cast<int>(row))[x] != 0 ? 128 >> x % 8 : 0;
  });
  return strips;
}

// The input's convention; else one that can say what the pages are, if they are more than slices.
StackConvention::Kind ChooseConvention(const Raster& raster) {
  const Geometry& geometry = raster.metadata.geometry;
  if (geometry.stack.kind != StackConvention::kNone) return geometry.stack.kind;
  if (geometry.voxel.x > 0 && geometry.voxel.unit_metres > 0) return StackConvention::kOme;
  return Axes(raster.info).Has('T') || raster.page_order.find('C') < raster.page_order.find('Y')
             ? StackConvention::kShaped
             : StackConvention::kNone;
}

// The axes across pages, then rows, columns and, unless they are pages, channels.
std::string StoredOrder(const Raster& raster, StackConvention::Kind convention) {
  const Axes axes(raster.info);
  const std::string& wanted = raster.page_order.empty() ? axes.order : raster.page_order;
  const bool coloured =
      raster.info.has_alpha || raster.metadata.photometric.rgb.value_or(
                                   axes.channels == 3 && raster.info.type == SampleType::kUint8);
  const bool channel_pages =
      !raster.info.has_alpha && (wanted.find('C') < wanted.find('Y') ||
                                 (!coloured && (convention == StackConvention::kImageJ ||
                                                convention == StackConvention::kOme)));
  std::string order;
  for (const char letter : convention == StackConvention::kImageJ ? "TZC" : wanted) {
    if (axes.Has(letter) && letter != 'Y' && letter != 'X' && (letter != 'C' || channel_pages))
      order += letter;
  }
  return order + (axes.Has('C') && !channel_pages ? "YXC" : "YX");
}

class PageWriter {
 public:
  PageWriter(std::string* file, bool big) : tiff_(file, big ? "wl8" : "wl") {}

  template <class... Values>
  void Set(uint32_t tag, Values... values) {
    tiff_.Check(TIFFSetField(tiff_.get(), tag, values...) != 0);
  }

  void SetSamples(const Raster& raster, int samples) {
    const ArrayInfo& info = raster.info;
    const int bands = samples - (info.has_alpha ? 1 : 0);
    const int colours = bands >= 3 && raster.metadata.photometric.rgb.value_or(bands == 3) ? 3 : 1;
    std::vector<uint16_t> extras(samples - colours, EXTRASAMPLE_UNSPECIFIED);
    if (info.has_alpha) extras.back() = EXTRASAMPLE_UNASSALPHA;
    const bool is_signed =
        VisitSampleType(info.type, []<class T>(T) { return std::is_signed_v<T>; });
    Set(TIFFTAG_SAMPLESPERPIXEL, samples);
    Set(TIFFTAG_BITSPERSAMPLE, 8 * SampleBytes(info.type));
    Set(TIFFTAG_SAMPLEFORMAT, IsFloat(info.type) ? SAMPLEFORMAT_IEEEFP
                              : is_signed        ? SAMPLEFORMAT_INT
                                                 : SAMPLEFORMAT_UINT);
    Set(TIFFTAG_PHOTOMETRIC, colours == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    Set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
    if (!extras.empty()) Set(TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
    if (raster.role == Raster::Role::kLabels && raster.metadata.geometry.ground.is_located())
      SetColourTable(raster);
  }

  void SetMask() {
    Set(TIFFTAG_SUBFILETYPE, FILETYPE_MASK);
    Set(TIFFTAG_SAMPLESPERPIXEL, 1);
    Set(TIFFTAG_BITSPERSAMPLE, 1);
    Set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MASK);
    Set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
  }

  void Write(Strips& strips, int page) {
    Set(TIFFTAG_IMAGEWIDTH, strips.page.width);
    Set(TIFFTAG_IMAGELENGTH, strips.page.height);
    Set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    Set(TIFFTAG_ROWSPERSTRIP, strips.rows);
    for (int index = 0; index < strips.per_page; ++index) {
      ThrowIfCancelled();
      std::string strip = std::move(strips.deflated[page * strips.per_page + index]);
      tiff_.Check(TIFFWriteRawStrip(tiff_.get(), index, strip.data(), std::ssize(strip)) ==
                  std::ssize(strip));
    }
    tiff_.Check(TIFFWriteDirectory(tiff_.get()) != 0);
  }

  TiffFile& tiff() { return tiff_; }

 private:
  // The colours of an overlay. Where 0 is a label and not the lack of one, they start from it.
  void SetColourTable(const Raster& raster) {
    const int first = raster.metadata.photometric.no_data ? 1 : 0;
    std::array<std::vector<uint16_t>, 3> table;
    for (int label = 0; label < 1 << 8 * SampleBytes(raster.info.type); ++label) {
      const std::array<float, 3> colour =
          label < first ? std::array<float, 3>{} : ColourOfLabel(label + 1 - first);
      for (int part = 0; part < 3; ++part) table[part].push_back(257 * std::lround(colour[part]));
    }
    Set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_PALETTE);
    Set(TIFFTAG_COLORMAP, table[0].data(), table[1].data(), table[2].data());
  }

  TiffFile tiff_;
};

}  // namespace

std::string WriteTiff(Raster raster) {
  const StackConvention::Kind convention = ChooseConvention(raster);
  Rearrange(StoredOrder(raster, convention), raster.info, raster.samples);
  const int samples = raster.info.axes.back() == 'C' ? Axes(raster.info).channels : 1;
  Strips strips = CompressSamples(raster, samples);
  std::string().swap(raster.samples);
  const auto pages = static_cast<int>(strips.deflated.size() / strips.per_page);
  std::optional<Strips> mask;
  if (!raster.mask.empty() && pages == 1) mask = CompressMask(raster.mask);

  constexpr size_t kMetadataBytes = 3 * kMaxProfileBytes;
  const size_t most = strips.Bytes() + (mask ? mask->Bytes() : 0) +
                      (1024 + 6 * static_cast<size_t>(samples)) * pages;
  std::string file;
  ReserveLarge(file, most + raster.metadata.photometric.profile.size() + (1 << 20));
  {
    PageWriter writer(&file, most + kMetadataBytes > 4'000'000'000);
    writer.tiff().WriteMetadata(raster.metadata);
    if (convention != StackConvention::kNone)
      writer.Set(TIFFTAG_IMAGEDESCRIPTION,
                 DescribeStack(convention, raster.info, raster.metadata).c_str());
    for (int page = 0; page < pages; ++page) {
      writer.SetSamples(raster, samples);
      writer.Write(strips, page);
    }
    if (mask) {
      writer.SetMask();
      writer.Write(*mask, 0);
    }
  }
  return file;
}

}  // namespace gibbs::io
