#include "engine/io/formats/text_matrix.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

namespace gibbs::io {
namespace {

constexpr size_t kMaxTextBytes = size_t{4} << 20;

// A line without its comment, brackets, quotes and trailing separators.
std::string Clean(absl::string_view line) {
  size_t comment = line.find('#');
  // A spreadsheet's error is a bad number, not the start of a comment.
  for (const char* error : {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}) {
    if (line.find(error) == comment) comment = absl::string_view::npos;
  }
  if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "%")) comment = 0;
  std::string text = absl::StrReplaceAll(
      line.substr(0, comment),
      {{"[", " "}, {"]", " "}, {"\"", " "}, {"\u00a0", " "}, {"\u2212", "-"}, {"\u221e", "inf"}});
  text.erase(text.find_last_not_of(" \t,;") + 1);
  return text;
}

// `declared` is the separator that a spreadsheet's `sep=` line names, or 0.
std::vector<std::string> SplitCells(const std::string& text, char declared) {
  if (declared != 0 && declared != ' ')
    return absl::StrSplit(declared == ',' ? text : absl::StrReplaceAll(text, {{",", "."}}),
                          declared);
  // "1, 2,<tab>3" is separated by its commas; "0,5<tab>1,5" is not.
  const bool spaced_commas = absl::StrContains(text, ", ") || absl::StrContains(text, ",\t");
  for (const char separator : {';', '\t'}) {
    if (spaced_commas || !absl::StrContains(text, ',') ||
        !absl::StrContains(absl::StripAsciiWhitespace(text), separator)) {
      continue;
    }
    return absl::StrSplit(absl::StrReplaceAll(text, {{",", "."}}), separator);
  }
  for (const char separator : {',', ';'}) {
    if (absl::StrContains(text, separator)) return absl::StrSplit(text, separator);
  }
  return absl::StrSplit(text, absl::ByAnyChar(" \t"), absl::SkipEmpty());
}

// "1,000" in a line of tabs or semicolons may be one or a thousand.
void RefuseAmbiguousComma(const std::string& text, int line) {
  for (const absl::string_view cell : absl::StrSplit(text, absl::ByAnyChar(";\t"))) {
    if (cell.size() == text.size()) return;
    const absl::string_view value = absl::StripPrefix(absl::StripAsciiWhitespace(cell), "-");
    const size_t comma = value.find(',');
    if (comma >= 1 && comma <= 3 && value.size() == comma + 4 && value[0] != '0') {
      throw CodecError("line ", line, ": the comma in \"", absl::CEscape(value),
                       "\" may mark decimals or thousands; use a decimal point and no grouping");
    }
  }
}

// A line above the numbers that starts with a word. One that could as well be a row with a mistyped
// first number is no title.
struct Title {
  static std::optional<Title> Of(const std::vector<std::string>& cells, int line) {
    const auto is_word = [](const std::string& cell) {
      double number = 0;
      return !absl::SimpleAtod(cell, &number);
    };
    const absl::string_view first = absl::StripAsciiWhitespace(cells[0]);
    if (first.empty() || !is_word(cells[0]) || absl::StrContains("0123456789+-.#", first[0]))
      return std::nullopt;
    return Title{line, cells[0], cells.size(),
                 2 * std::ranges::count_if(cells, is_word) > std::ssize(cells)};
  }

  int line;
  std::string first_cell;
  size_t cells;
  bool mostly_words;
};

[[noreturn]] void RefuseCell(int line, const std::string& cell) {
  throw CodecError("line ", line, ": \"", absl::CEscape(cell.substr(0, 40)),
                   "\" is not a number; start a comment with #, and use a decimal point");
}

}  // namespace

Array ReadTextMatrix(std::string_view file) {
  if (file.size() > kMaxTextBytes) throw CodecError("it is over 4 MiB; send it as NPY");
  const absl::string_view text = absl::StripPrefix({file.data(), file.size()}, "\ufeff");
  if (absl::StrContains(text, '\0')) throw CodecError("it is not plain text; save it as UTF-8");

  std::vector<double> values;
  int64_t rows = 0;
  int line = 0;
  char separator = 0;
  std::vector<Title> titles;
  for (const absl::string_view raw :
       absl::StrSplit(text, absl::StrContains(text, '\n') ? '\n' : '\r')) {
    ++line;
    if (const size_t at = raw.find("sep="); rows == 0 && at <= 1 && raw.size() > at + 4) {
      separator = raw[at + 4];
      continue;
    }
    const std::string cleaned = Clean(absl::StripTrailingAsciiWhitespace(raw));
    if (cleaned.empty()) continue;
    const std::vector<std::string> cells = SplitCells(cleaned, separator);
    if (const std::optional<Title> title = rows == 0 ? Title::Of(cells, line) : std::nullopt) {
      titles.push_back(*title);
      continue;
    }
    for (const Title& title : std::exchange(titles, {})) {
      if (!title.mostly_words && title.cells == cells.size())
        RefuseCell(title.line, title.first_cell);
    }
    RefuseAmbiguousComma(cleaned, line);
    if (rows > 0 && cells.size() * rows != values.size()) {
      throw CodecError("line ", line, " has ", cells.size(), " numbers, but those before it have ",
                       values.size() / rows);
    }
    for (const std::string& cell : cells) {
      if (!absl::SimpleAtod(cell, &values.emplace_back())) RefuseCell(line, cell);
    }
    ++rows;
  }
  if (!titles.empty()) RefuseCell(titles[0].line, titles[0].first_cell);
  if (rows == 0) throw CodecError("it has no numbers");
  ArrayInfo info{SampleType::kFloat64, {rows, std::ssize(values) / rows}};
  info.decoder_bytes = 8 * info.Bytes() + 3.0 * static_cast<double>(file.size());
  Array array = Array::Allocate(std::move(info));
  std::memcpy(array.storage.data(), values.data(), array.storage.size());
  return array;
}

}  // namespace gibbs::io
