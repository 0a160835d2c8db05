#include "engine/io/codec.h"

#include <utility>

#include "engine/core/parallel.h"

namespace gibbs::io {

void SwapBytePairs(std::string& samples) {
  constexpr size_t kPiece = 1 << 18;
  ParallelFor(static_cast<int>(DivideRoundingUp(samples.size(), kPiece)), [&](int piece) {
    char* start = samples.data() + piece * kPiece;
    const size_t count = std::min(kPiece, samples.size() - piece * kPiece);
    for (size_t at = 0; at + 1 < count; at += 2) std::swap(start[at], start[at + 1]);
  });
}

}  // namespace gibbs::io
