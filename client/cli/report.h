#pragma once

#include <string>
#include <vector>

#include "gibbs/v1/service.pb.h"

namespace gibbs {

// A message as one line of JSON for people's scripts: fields keep their proto names, enums have
// their command-line names, and the members of a oneof's message, or of `limits`, join the top
// level. Messages nested deeper are CanonicalJson.
std::string FlatJson(const google::protobuf::Message& message);

// Protobuf's own JSON, which it can read back.
std::string CanonicalJson(const google::protobuf::Message& message, bool indented);

// FlatJson as `name: value` lines, without lists of messages.
std::string PlainText(const google::protobuf::Message& message);

std::string TraceCsv(const std::vector<v1::Progress>& trace);

}  // namespace gibbs
