#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <string>

namespace gibbs {

// Reserves room, in huge pages if it is large: filling it then takes 512 times fewer page faults.
inline void ReserveLarge(std::string& bytes, size_t size) {
  constexpr size_t kPage = size_t{2} << 20;
  if (size <= bytes.capacity()) return;
  bytes.reserve(size);
  const size_t skipped = -reinterpret_cast<uintptr_t>(bytes.data()) % kPage;
  if (size >= 4 * kPage)
    madvise(bytes.data() + skipped, (size - skipped) / kPage * kPage, MADV_HUGEPAGE);
}

}  // namespace gibbs
