#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gibbs/v1/job.pb.h"

namespace gibbs::api {

// The most data in one piece of an input or output.
inline constexpr size_t kChunkBytes = size_t{1} << 20;

struct ImageField {
  std::string path;  // As InputChunk.field and error messages spell it.
  v1::Image* image;
};

// Every input that is set in a job.
std::vector<ImageField> ImageFields(v1::Job& job);

// The name of a job's kind, such as "denoise", or "unknown".
std::string KindName(const v1::Job& job);

// An enum value as people type it: PRIOR_TV_ANISOTROPIC is "tv-anisotropic".
std::string ShortName(const google::protobuf::EnumValueDescriptor& value);

template <class Enum>
std::string ShortName(Enum value) {
  return ShortName(*google::protobuf::GetEnumDescriptor<Enum>()->FindValueByNumber(value));
}

// Calls `visit(message, path)` for a message and all those set inside it; a path ends in a dot.
void ForEachMessage(
    google::protobuf::Message& message, const std::string& path,
    const std::function<void(google::protobuf::Message&, const std::string&)>& visit);

}  // namespace gibbs::api
