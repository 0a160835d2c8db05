#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/status.h"
#include "gibbs/v1/job.pb.h"

namespace gibbs::cli {

// A command-line option that sets one field of a job. The API's fields and their comments are the
// only list of options: `max_iterations` is --max-iterations.
struct FieldFlag {
  std::vector<const google::protobuf::FieldDescriptor*> path;  // From Job.

  std::string Name() const;
  std::string Help() const;
  // What to type, such as "FILE" or "tv|tv-anisotropic".
  std::string Placeholder() const;
  bool IsSwitch() const;
  bool TakesManyFiles() const;
};

// The flags of a field of Job. Messages named ...Options are opened up into their own fields.
std::vector<FieldFlag> FlagsOf(const std::string& job_field);

// The flag of that name, with dashes or underscores.
std::optional<FieldFlag> FindFlag(const std::string& job_field, std::string name);

// The comment on a field or an enum value, on one line.
std::string CommentOn(const google::protobuf::FieldDescriptor& field);
std::string CommentOn(const google::protobuf::EnumValueDescriptor& value);

// The files that were read, by the path of the field that they filled.
using SourceFiles = std::map<std::string, std::string>;

// Sets the flag's field from its text, or appends to it. Files are read.
absl::Status ApplyFlag(const FieldFlag& flag, const std::string& text, v1::Job& job,
                       SourceFiles& sources);

void ClearFlag(const FieldFlag& flag, v1::Job& job);

}  // namespace gibbs::cli
