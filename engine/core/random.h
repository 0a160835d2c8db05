#pragma once

#include <cstdint>

namespace gibbs {

// Counter-based random numbers: a draw depends on the key and its counter alone, never on the
// order of draws or the thread. The mixing function is SplitMix64's finaliser.
class RandomStream {
 public:
  explicit RandomStream(uint64_t seed) : key_(Mix(seed)) {}

  // An independent stream, such as that of one sweep.
  RandomStream Fork(uint64_t index) const { return RandomStream(Bits(index)); }

  uint64_t Bits(uint64_t counter) const { return Mix(key_ + (counter + 1) * 0x9e3779b97f4a7c15U); }

  // Uniform on [0, 1).
  double Uniform(uint64_t counter) const {
    return static_cast<double>(Bits(counter) >> 11) * 0x1p-53;
  }

 private:
  static uint64_t Mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
  }

  uint64_t key_;
};

}  // namespace gibbs
