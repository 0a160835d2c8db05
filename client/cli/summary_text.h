#pragma once

#include <string>
#include <vector>

#include "client/cli/task.h"

namespace gibbs::cli {

// With escapes for control characters and for bytes that are not UTF-8, as a file's name may have.
std::string Printable(const std::string& text);

// That as a JSON string.
std::string Quoted(const std::string& text);

// "error": {"code": ..., "message": ...}, and that as an object.
std::string ErrorMember(const absl::Status& status);
inline std::string ErrorJson(const absl::Status& status) {
  return absl::StrCat("{", ErrorMember(status), "}");
}

// A message as one line of JSON for people's scripts: fields keep their proto names, enums have
// their command-line names, and the members of a oneof's message, of `limits` or of `scan`, join
// the top level. Messages nested deeper are CanonicalJson.
std::string FlatJson(const google::protobuf::Message& message);

// Protobuf's own JSON, which it can read back. Only the second style has the fields that are zero.
enum class JsonStyle { kIndented, kWholeOnOneLine };
std::string CanonicalJson(const google::protobuf::Message& message, JsonStyle style);

// FlatJson as `name: value` lines, without lists of messages other than a confusion matrix.
std::string PlainText(const google::protobuf::Message& message);

std::string TraceCsv(const std::vector<Attempt>& attempts);

using Table = std::vector<std::vector<std::string>>;

// A heading, and a row for each solver.
Table CompareAttempts(const std::vector<Attempt>& attempts);

}  // namespace gibbs::cli
