#include "client/cli/field_flags.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/descriptor.pb.h>

#include "client/cli/files.h"
#include "proto/commented_descriptors.h"
#include "proto/fields.h"

namespace gibbs::cli {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::DescriptorPool;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Generated code drops comments; this pool has the same messages with them.
const DescriptorPool& CommentedPool() {
  static const DescriptorPool* const pool = [] {
    google::protobuf::FileDescriptorSet files;
    files.ParseFromArray(api::kCommentedDescriptors.data(),
                         static_cast<int>(api::kCommentedDescriptors.size()));
    auto* built = new DescriptorPool;
    for (const auto& file : files.file()) built->BuildFile(file);
    return built;
  }();
  return *pool;
}

template <class Item>
std::string LeadingComment(const Item& item) {
  google::protobuf::SourceLocation location;
  item.GetSourceLocation(&location);
  return absl::StrJoin(
      absl::StrSplit(location.leading_comments, absl::ByAnyChar(" \n"), absl::SkipEmpty()), " ");
}

// A message of plain numbers, such as a box, which is typed as one list.
bool IsTuple(const Descriptor* type) {
  if (type == nullptr) return false;
  for (int i = 0; i < type->field_count(); ++i) {
    if (type->field(i)->message_type() != nullptr || type->field(i)->is_repeated()) return false;
  }
  return true;
}

std::string Choices(const google::protobuf::EnumDescriptor& type, absl::string_view separator) {
  std::vector<std::string> names;
  for (int i = 1; i < type.value_count(); ++i) names.push_back(api::ShortName(*type.value(i)));
  return absl::StrJoin(names, separator);
}

void AddFlags(const FieldFlag& parent, std::vector<FieldFlag>& flags) {
  const Descriptor& type = *parent.path.back()->message_type();
  for (int i = 0; i < type.field_count(); ++i) {
    FieldFlag flag = parent;
    flag.path.push_back(type.field(i));
    const Descriptor* inner = type.field(i)->message_type();
    if (inner != nullptr && absl::EndsWith(inner->name(), "Options")) {
      AddFlags(flag, flags);
    } else if (type.field(i)->name() != "preview_interval") {  // The CLI shows no pictures.
      flags.push_back(std::move(flag));
    }
  }
}

absl::Status SetScalar(Message& message, const FieldDescriptor* field, absl::string_view text) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (const auto* type = field->enum_type()) {
    const std::string name = absl::StrReplaceAll(absl::AsciiStrToLower(text), {{"_", "-"}});
    for (int i = 1; i < type->value_count(); ++i) {
      if (api::ShortName(*type->value(i)) != name) continue;
      reflection.SetEnum(&message, field, type->value(i));
      return absl::OkStatus();
    }
    return Invalid("\"", text, "\" is not one of ", Choices(*type, ", "));
  }
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    GIBBS_REQUIRE(std::ranges::all_of(text, absl::ascii_isprint), "it takes plain ASCII text");
    reflection.SetString(&message, field, std::string(text));
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_BOOL) {
    bool value = false;
    GIBBS_REQUIRE(absl::SimpleAtob(text, &value), "\"", text, "\" is not true or false");
    reflection.SetBool(&message, field, value);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE) {
    double value = 0;
    GIBBS_REQUIRE(absl::SimpleAtod(text, &value), "\"", text, "\" is not a number");
    field->is_repeated() ? reflection.AddDouble(&message, field, value)
                         : reflection.SetDouble(&message, field, value);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_UINT64) {
    uint64_t value = 0;
    GIBBS_REQUIRE(absl::SimpleAtoi(text, &value), "\"", text, "\" is not a whole number from 0");
    reflection.SetUInt64(&message, field, value);
  } else {
    int value = 0;
    GIBBS_REQUIRE(absl::SimpleAtoi(text, &value), "\"", text,
                  "\" is not a whole number of 32 bits");
    reflection.SetInt32(&message, field, value);
  }
  return absl::OkStatus();
}

std::vector<absl::string_view> SplitList(const std::string& text) {
  return absl::StrSplit(text, absl::ByAnyChar(",: \t\r\n"), absl::SkipEmpty());
}

Message* ParentOf(const FieldFlag& flag, v1::Job& job) {
  Message* parent = &job;
  for (size_t i = 0; i + 1 < flag.path.size(); ++i)
    parent = parent->GetReflection()->MutableMessage(parent, flag.path[i]);
  return parent;
}

// An MRF's matrix may be typed as a word, and its weights as one number. Those have fields of their
// own.
const FieldDescriptor* FieldFor(const FieldDescriptor* field, const std::string& text) {
  const Descriptor* spec = field->containing_type();
  if (spec != v1::MrfSpec::descriptor()) return field;
  if (field->name() == "pairwise" && (text == "potts" || text == "linear" || text == "quadratic"))
    return spec->FindFieldByName("pairwise_shape");
  double number = 0;
  if (field->name() == "weights" && absl::SimpleAtod(text, &number))
    return spec->FindFieldByName("weight");
  return field;
}

}  // namespace

std::string CommentOn(const FieldDescriptor& field) {
  return LeadingComment(*CommentedPool().FindFieldByName(field.full_name()));
}

std::string CommentOn(const google::protobuf::EnumValueDescriptor& value) {
  return LeadingComment(*CommentedPool().FindEnumValueByName(value.full_name()));
}

std::string FieldFlag::Name() const {
  return absl::StrReplaceAll(path.back()->name(), {{"_", "-"}});
}
std::string FieldFlag::Help() const { return CommentOn(*path.back()); }
bool FieldFlag::IsSwitch() const {
  return path.back()->cpp_type() == FieldDescriptor::CPPTYPE_BOOL;
}
bool FieldFlag::TakesManyFiles() const {
  return path.back()->is_repeated() && path.back()->message_type() != nullptr;
}

std::string FieldFlag::Placeholder() const {
  const FieldDescriptor& field = *path.back();
  if (field.enum_type() != nullptr) return Choices(*field.enum_type(), "|");
  const Descriptor* type = field.message_type();
  if (type == nullptr) {
    if (field.cpp_type() == FieldDescriptor::CPPTYPE_STRING) return "TEXT";
    if (field.is_repeated()) return "X,X...";
    return field.cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE ? "X" : "N";
  }
  if (!IsTuple(type)) return "FILE";
  std::vector<std::string> names(type->field_count());
  for (int i = 0; i < type->field_count(); ++i)
    names[i] = absl::AsciiStrToUpper(type->field(i)->name());
  return absl::StrJoin(names, absl::EndsWith(type->name(), "Range") ? ":" : ",");
}

std::vector<FieldFlag> FlagsOf(const std::string& job_field) {
  std::vector<FieldFlag> flags;
  AddFlags({{v1::Job::descriptor()->FindFieldByName(job_field)}}, flags);
  return flags;
}

std::optional<FieldFlag> FindFlag(const std::string& job_field, std::string name) {
  std::ranges::replace(name, '_', '-');
  const std::vector<FieldFlag> flags = FlagsOf(job_field);
  const auto found = std::ranges::find(flags, name, &FieldFlag::Name);
  return found != flags.end() ? std::optional(*found) : std::nullopt;
}

void ClearFlag(const FieldFlag& flag, v1::Job& job) {
  Message* parent = ParentOf(flag, job);
  parent->GetReflection()->ClearField(parent, flag.path.back());
}

absl::Status ApplyFlag(const FieldFlag& flag, const std::string& text, v1::Job& job,
                       SourceFiles& sources) {
  const FieldDescriptor* field = FieldFor(flag.path.back(), text);
  Message* parent = ParentOf(flag, job);
  std::string path;
  for (size_t i = 0; i + 1 < flag.path.size(); ++i)
    absl::StrAppend(&path, flag.path[i]->name(), ".");
  path += field->name();
  const std::string prefix = absl::StrCat("--", flag.Name(), ": ");
  const google::protobuf::Reflection& reflection = *parent->GetReflection();

  if (field->message_type() == nullptr) {
    for (const absl::string_view item :
         field->is_repeated() ? SplitList(text) : std::vector<absl::string_view>{text}) {
      GIBBS_RETURN_IF_ERROR(Prefixed(prefix, SetScalar(*parent, field, item)));
    }
    return absl::OkStatus();
  }
  if (field->is_repeated()) absl::StrAppend(&path, "[", reflection.FieldSize(*parent, field), "]");
  Message& message = *(field->is_repeated() ? reflection.AddMessage(parent, field)
                                            : reflection.MutableMessage(parent, field));
  message.Clear();
  if (IsTuple(field->message_type())) {
    const std::vector<absl::string_view> items = SplitList(text);
    GIBBS_REQUIRE(std::ssize(items) == field->message_type()->field_count(), prefix, "\"", text,
                  "\" is not ", flag.Placeholder());
    for (int i = 0; i < std::ssize(items); ++i) {
      GIBBS_RETURN_IF_ERROR(
          Prefixed(prefix, SetScalar(message, field->message_type()->field(i), items[i])));
    }
    return absl::OkStatus();
  }
  sources[path] = text;
  auto* image = dynamic_cast<v1::Image*>(&message);
  if (image == nullptr) return ReadMessage(text, message);
  GIBBS_ASSIGN_OR_RETURN(*image->mutable_data(), ReadFile(text));
  return absl::OkStatus();
}

}  // namespace gibbs::cli
