#pragma once

#include <string>
#include <vector>

#include "gibbs/v1/service.pb.h"

namespace gibbs {

// A message as one line of JSON for people's scripts: fields keep their proto names, enums have
// their command-line names, and the members of a oneof's message join the top level.
std::string FlatJson(const google::protobuf::Message& message);

// The same as `name: value` lines, without lists of messages.
std::string PlainText(const google::protobuf::Message& message);

std::string TraceCsv(const std::vector<v1::Progress>& trace);

}  // namespace gibbs
