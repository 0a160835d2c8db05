#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include <utility>

#define GIBBS_RETURN_IF_ERROR(expression)                               \
  do {                                                                  \
    if (absl::Status gibbs_status = (expression); !gibbs_status.ok()) { \
      return gibbs_status;                                              \
    }                                                                   \
  } while (false)

#define GIBBS_JOIN_TOKENS(first, second) first##second
#define GIBBS_JOIN(first, second) GIBBS_JOIN_TOKENS(first, second)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define GIBBS_ASSIGN_OR_RETURN(target, expression)   \
  auto GIBBS_JOIN(result_, __LINE__) = (expression); \
  if (!GIBBS_JOIN(result_, __LINE__).ok()) {         \
    return GIBBS_JOIN(result_, __LINE__).status();   \
  }                                                  \
  target = *std::move(GIBBS_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

// One line per constraint: returns INVALID_ARGUMENT with the joined message unless it holds.
#define GIBBS_REQUIRE(condition, ...)       \
  do {                                      \
    if (!(condition)) {                     \
      return ::gibbs::Invalid(__VA_ARGS__); \
    }                                       \
  } while (false)

namespace gibbs {

template <class... Pieces>
absl::Status Invalid(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

template <class... Pieces>
absl::Status Exhausted(const Pieces&... pieces) {
  return absl::ResourceExhaustedError(absl::StrCat(pieces...));
}

// Puts `prefix`, usually the name of a field, in front of an error's message.
inline absl::Status Prefixed(absl::string_view prefix, const absl::Status& status) {
  return status.ok() ? status : absl::Status(status.code(), absl::StrCat(prefix, status.message()));
}

template <class T>
absl::StatusOr<T> Prefixed(absl::string_view prefix, absl::StatusOr<T> result) {
  if (!result.ok()) return Prefixed(prefix, result.status());
  return result;
}

}  // namespace gibbs
