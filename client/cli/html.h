#pragma once

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <string>

namespace gibbs::cli {

// Text for an element or a quoted attribute, in HTML or SVG.
inline std::string Escaped(const std::string& text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

inline std::string LegendItem(const std::string& colour, const std::string& text) {
  return absl::StrCat(R"(<li><i style="background:)", colour, R"("></i>)", Escaped(text), "</li>");
}

}  // namespace gibbs::cli
