#pragma once

#include <initializer_list>
#include <optional>
#include <utility>

namespace gibbs::jobs {

// The engine's enums are numbered as the API's are, so that a cast converts them.

// For a static assertion: whether the pairs, in order, are the API's values from 1 to its greatest.
template <class Engine, class Api>
constexpr bool SameNumbers(Api greatest, std::initializer_list<std::pair<Engine, Api>> pairs) {
  int number = 0;
  for (const auto& [ours, theirs] : pairs) {
    if (static_cast<int>(ours) != ++number || theirs != number) return false;
  }
  return number == greatest;
}

// Nothing for an unspecified value.
template <class Enum>
std::optional<Enum> OptionalEnum(int value) {
  return value == 0 ? std::nullopt : std::optional(static_cast<Enum>(value));
}

}  // namespace gibbs::jobs
