#include "proto/fields.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

namespace gibbs::api {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

void ForEachMessage(Message& message, const std::string& path,
                    const std::function<void(Message&, const std::string&)>& visit) {
  visit(message, path);
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      ForEachMessage(*reflection.MutableMessage(&message, field),
                     absl::StrCat(path, field->name(), "."), visit);
      continue;
    }
    for (int index = 0; index < reflection.FieldSize(message, field); ++index) {
      ForEachMessage(*reflection.MutableRepeatedMessage(&message, field, index),
                     absl::StrCat(path, field->name(), "[", index, "]."), visit);
    }
  }
}

std::vector<ImageField> ImageFields(v1::Job& job) {
  std::vector<ImageField> images;
  ForEachMessage(job, "", [&](Message& message, const std::string& path) {
    if (auto* image = dynamic_cast<v1::Image*>(&message)) {
      images.push_back({path.substr(0, path.size() - 1), image});
    }
  });
  return images;
}

std::string KindName(const v1::Job& job) {
  const FieldDescriptor* field = v1::Job::descriptor()->FindFieldByNumber(job.kind_case());
  return field != nullptr ? std::string(field->name()) : "unknown";
}

std::string ShortName(const google::protobuf::EnumValueDescriptor& value) {
  // Every enum's first value is its prefix followed by this.
  const size_t prefix = value.type()->value(0)->name().rfind("UNSPECIFIED");
  std::string name = absl::AsciiStrToLower(value.name().substr(prefix));
  std::replace(name.begin(), name.end(), '_', '-');
  return name;
}

}  // namespace gibbs::api
