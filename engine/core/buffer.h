#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

namespace gibbs {

// The widest vector that any kernel loads, and the size of a cache line.
inline constexpr size_t kVectorBytes = 64;

template <class T>
constexpr T DivideRoundingUp(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T RoundUp(T value, T multiple) {
  return DivideRoundingUp(value, multiple) * multiple;
}

struct ReleaseZeroed {
  size_t bytes = 0;
  void operator()(void* memory) const;
};
using ZeroedMemory = std::unique_ptr<void, ReleaseZeroed>;

// Aligned zeros with a readable margin of one vector on either side. Throws std::bad_alloc.
ZeroedMemory AllocateZeroed(size_t bytes);

// On all threads, if there are many.
void CopyBytes(const void* from, size_t bytes, void* to);

// A fixed-size, zero-filled, vector-aligned array that moves but never copies.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(size_t size) : memory_(AllocateZeroed(size * sizeof(T))), size_(size) {}

  size_t size() const { return size_; }
  T* data() { return static_cast<T*>(memory_.get()); }
  const T* data() const { return static_cast<const T*>(memory_.get()); }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }

 private:
  ZeroedMemory memory_;
  size_t size_ = 0;
};

}  // namespace gibbs
