#include "engine/io/formats/deflate.h"

#include <absl/cleanup/cleanup.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include <array>
#include <memory>

#include "engine/core/parallel.h"
#include "engine/io/codec.h"

namespace gibbs::io {
namespace {

constexpr size_t kPieceBytes = 1 << 18;

// The bytes must depend on the input alone. ISA-L 2.30 reads state that its own set-up leaves as it
// was, and at level 1 it hashes the state's address.
std::string DeflatePiece(uint8_t* bytes, size_t size, bool last) {
  const auto stream = std::make_unique<isal_zstream>();
  Buffer<uint8_t> tables(ISAL_DEF_LVL3_DEFAULT);
  Buffer<uint8_t> out(size + size / 64 + 1024);
  isal_deflate_stateless_init(stream.get());
  stream->level = 3;
  stream->level_buf = tables.data();
  stream->level_buf_size = tables.size();
  stream->next_in = bytes;
  stream->avail_in = size;
  stream->next_out = out.data();
  stream->avail_out = out.size();
  stream->flush = FULL_FLUSH;
  stream->end_of_stream = last ? 1 : 0;
  if (isal_deflate_stateless(stream.get()) != COMP_OK) throw CodecError("deflating failed");
  return {out.data(), stream->next_out};
}

}  // namespace

std::vector<std::string> Deflate(size_t total, Wrapper wrapper, FillBytes fill) {
  const bool gzip = wrapper == Wrapper::kGzip;
  const auto size_of = [total](size_t piece) {
    return std::min(kPieceBytes, total - piece * kPieceBytes);
  };
  std::vector<std::string> pieces(DivideRoundingUp(total, kPieceBytes));
  std::vector<uLong> sums(pieces.size());
  ParallelFor(static_cast<int>(pieces.size()), [&](int piece) {
    Buffer<uint8_t> plain(size_of(piece));
    fill(piece * kPieceBytes, plain.size(), plain.data());
    sums[piece] = gzip ? crc32_gzip_refl(0, plain.data(), plain.size())
                       : isal_adler32(1, plain.data(), plain.size());
    pieces[piece] = DeflatePiece(plain.data(), plain.size(), piece + 1 == std::ssize(pieces));
  });
  uLong sum = sums[0];
  for (size_t piece = 1; piece < pieces.size(); ++piece)
    sum = (gzip ? crc32_combine : adler32_combine)(sum, sums[piece],
                                                   static_cast<z_off_t>(size_of(piece)));
  if (gzip) {
    pieces.front().insert(0, "\x1f\x8b\x08\0\0\0\0\0\0\xff", 10);
    const std::array trailer = {static_cast<uint32_t>(sum), static_cast<uint32_t>(total)};
    pieces.back().append(reinterpret_cast<const char*>(trailer.data()), sizeof(trailer));
  } else {
    pieces.front().insert(0, "\x78\x01");
    for (const int shift : {24, 16, 8, 0}) pieces.back() += static_cast<char>(sum >> shift);
  }
  return pieces;
}

size_t Gunzip(std::string_view file, size_t skipped, uint8_t* to, size_t count, bool verify) {
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  constexpr size_t kStepBytes = 1 << 20;  // zlib counts in 32 bits, and the job may be cancelled.
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  const absl::Cleanup release = [&] { inflateEnd(&stream); };
  std::array<uint8_t, 4096> discarded;
  const size_t end = skipped + count;
  size_t done = 0;
  while (done < end + (verify ? kStepBytes : 0)) {
    ThrowIfCancelled();
    const bool kept = done >= skipped && done < end;
    const size_t room =
        kept ? std::min(kStepBytes, end - done)
             : std::min(discarded.size(), done < skipped ? skipped - done : SIZE_MAX);
    const size_t offered = std::min(kStepBytes, file.size());
    stream.next_out = kept ? to + (done - skipped) : discarded.data();
    stream.avail_out = room;
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(file.data()));
    stream.avail_in = offered;
    const int status = inflate(&stream, Z_NO_FLUSH);
    file.remove_prefix(offered - stream.avail_in);
    done += room - stream.avail_out;
    // A gzip file may be several, one after another.
    if (status == Z_BUF_ERROR ||
        (status == Z_STREAM_END && (done >= end || !file.starts_with("\x1f\x8b"))))
      break;
    if (status == Z_STREAM_END) {
      inflateReset(&stream);
    } else if (status != Z_OK) {
      if (verify) throw CodecError("its compressed data is damaged");
      break;
    }
  }
  return std::clamp(done, skipped, end) - skipped;
}

}  // namespace gibbs::io
