#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <string>
#include <vector>

namespace gibbs::api {

struct NamedToken {
  std::string name;
  std::string token;
};

// A token file has TOKEN or NAME TOKEN on each line, apart from blank ones and # comments. Errors
// never quote it.
inline absl::StatusOr<std::vector<NamedToken>> ParseTokens(const std::string& file) {
  constexpr size_t kLeastLength = 16;
  std::vector<NamedToken> tokens;
  int line = 0;
  for (const absl::string_view text : absl::StrSplit(absl::StripPrefix(file, "\ufeff"), '\n')) {
    ++line;
    const std::vector<std::string> words =
        absl::StrSplit(text, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty() || words[0][0] == '#') continue;
    if (words.size() > 2 || words.back().size() < kLeastLength ||
        !std::ranges::all_of(words.back(), absl::ascii_isgraph)) {
      return absl::InvalidArgumentError(
          absl::StrCat("line ", line, " is not TOKEN or NAME TOKEN, with a token of at least ",
                       kLeastLength, " ASCII characters"));
    }
    tokens.push_back({words.size() == 2 ? words[0] : absl::StrCat("token ", line), words.back()});
  }
  if (tokens.empty()) return absl::InvalidArgumentError("it holds no token");
  return tokens;
}

}  // namespace gibbs::api
