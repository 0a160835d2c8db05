#include "client/cli/summary_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <google/protobuf/util/json_util.h>
#include <openssl/asn1.h>

#include <array>
#include <charconv>
#include <cmath>

#include "proto/fields.h"

namespace gibbs::cli {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// The fewest digits that read back exactly. Counts have no exponent.
std::string Exact(double value) {
  constexpr double kWholeBelow = 1e15;
  if (value == std::floor(value) && std::abs(value) < kWholeBelow)
    return absl::StrFormat("%.0f", value);
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

struct Member {
  const FieldDescriptor* field;
  std::string json;
};

// `index` is ignored for a singular field.
std::string ValueJson(const Message& message, const FieldDescriptor* field, int index) {
  const google::protobuf::Reflection& from = *message.GetReflection();
#define GIBBS_VALUE(Type)                                               \
  (field->is_repeated() ? from.GetRepeated##Type(message, field, index) \
                        : from.Get##Type(message, field))
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      if (field->message_type() == message.GetDescriptor()) return FlatJson(GIBBS_VALUE(Message));
      return CanonicalJson(GIBBS_VALUE(Message), JsonStyle::kWholeOnOneLine);
    case FieldDescriptor::CPPTYPE_ENUM:
      return Quoted(api::ShortName(*GIBBS_VALUE(Enum)));
    case FieldDescriptor::CPPTYPE_STRING:
      return Quoted(GIBBS_VALUE(String));
    case FieldDescriptor::CPPTYPE_BOOL:
      return GIBBS_VALUE(Bool) ? "true" : "false";
    case FieldDescriptor::CPPTYPE_INT32:
      return absl::StrCat(GIBBS_VALUE(Int32));
    case FieldDescriptor::CPPTYPE_INT64:
      return absl::StrCat(GIBBS_VALUE(Int64));
    default:
      return std::isfinite(GIBBS_VALUE(Double)) ? Exact(GIBBS_VALUE(Double)) : "null";
  }
#undef GIBBS_VALUE
}

void AddMembers(const Message& message, std::vector<Member>& members) {
  const google::protobuf::Reflection& from = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (field->is_repeated()) {
      std::vector<std::string> items(from.FieldSize(message, field));
      for (int index = 0; index < std::ssize(items); ++index)
        items[index] = ValueJson(message, field, index);
      members.push_back({field, absl::StrCat("[", absl::StrJoin(items, ", "), "]")});
    } else if (field->has_presence() && !from.HasField(message, field)) {
      if (field->message_type() == nullptr) members.push_back({field, "null"});
    } else if (field->message_type() != nullptr &&
               (field->real_containing_oneof() != nullptr || field->name() == "limits" ||
                field->name() == "scan")) {
      AddMembers(from.GetMessage(message, field), members);
    } else {
      members.push_back({field, ValueJson(message, field, 0)});
    }
  }
}

std::vector<Member> Members(const Message& message) {
  std::vector<Member> members;
  AddMembers(message, members);
  return members;
}

// A line for each true label, with the counts in columns.
std::string ConfusionLines(const v1::LabelSummary& summary) {
  const auto append = [](std::string* text, int64_t count) {
    absl::StrAppendFormat(text, "%9d", count);
  };
  std::string lines;
  for (int row = 0; row < std::min(summary.confusion_size(), summary.confusion_labels_size());
       ++row) {
    absl::StrAppendFormat(&lines, "confusion %3d: %s\n", summary.confusion_labels(row),
                          absl::StrJoin(summary.confusion(row).counts(), ",", append));
  }
  return lines;
}

}  // namespace

std::string Printable(const std::string& text) {
  const bool valid =
      ASN1_mbstring_copy(nullptr, reinterpret_cast<const unsigned char*>(text.data()),
                         static_cast<int>(text.size()), MBSTRING_UTF8, B_ASN1_UTF8STRING) > 0;
  std::string shown;
  for (const char letter : text) {
    const bool plain = absl::ascii_isprint(letter) || (valid && !absl::ascii_isascii(letter));
    shown += plain ? std::string(1, letter) : absl::CHexEscape({&letter, 1});
  }
  return shown;
}

std::string Quoted(const std::string& text) {
  return absl::StrCat("\"", absl::StrReplaceAll(Printable(text), {{"\\", "\\\\"}, {"\"", "\\\""}}),
                      "\"");
}

std::string ErrorMember(const absl::Status& status) {
  return absl::StrCat(R"("error": {"code": )", Quoted(absl::StatusCodeToString(status.code())),
                      R"(, "message": )", Quoted(std::string(status.message())), "}");
}

std::string FlatJson(const Message& message) {
  const auto append = [](std::string* text, const Member& member) {
    absl::StrAppend(text, Quoted(std::string(member.field->name())), ": ", member.json);
  };
  return absl::StrCat("{", absl::StrJoin(Members(message), ", ", append), "}");
}

std::string CanonicalJson(const Message& message, JsonStyle style) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = style == JsonStyle::kIndented;
#if GOOGLE_PROTOBUF_VERSION >= 5026000
  options.always_print_fields_with_no_presence = style == JsonStyle::kWholeOnOneLine;
#else
  options.always_print_primitive_fields = style == JsonStyle::kWholeOnOneLine;
#endif
  options.preserve_proto_field_names = true;
  std::string json;
  google::protobuf::util::MessageToJsonString(message, &json, options);
  return json;
}

std::string PlainText(const Message& message) {
  std::string text;
  for (auto& [field, json] : Members(message)) {
    if (json == "null" || json == "[]" || field->message_type() != nullptr) continue;
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE && !field->is_repeated() &&
        absl::StrContains(json, '.')) {
      json = absl::StrFormat("%.10g", std::stod(json));
    }
    std::erase_if(json,
                  [](char letter) { return letter == '"' || letter == '[' || letter == ']'; });
    absl::StrAppend(&text, field->name(), ": ", json, "\n");
  }
  const auto* summary = dynamic_cast<const v1::Summary*>(&message);
  return summary != nullptr ? text + ConfusionLines(summary->label()) : text;
}

std::string TraceCsv(const std::vector<Attempt>& attempts) {
  const bool named = !attempts.front().solver.empty();
  std::string csv =
      absl::StrCat("iteration,seconds,energy,data_energy,prior_energy,lower_bound,stage",
                   named ? ",solver" : "", ",stage_index,job_fraction\n");
  for (const Attempt& attempt : attempts) {
    for (const v1::Progress& point : attempt.trace) {
      absl::StrAppendFormat(
          &csv, "%d,%.6f,%s,%s,%s,%s,%s%s,%d,%.6f\n", point.iteration(), point.seconds(),
          Exact(point.energy()), Exact(point.data_energy()), Exact(point.prior_energy()),
          point.has_lower_bound() ? Exact(point.lower_bound()) : "", point.stage(),
          named ? "," + attempt.solver : "", point.stage_index(), point.job_fraction());
    }
  }
  return csv;
}

Table CompareAttempts(const std::vector<Attempt>& attempts) {
  Table table = {{"solver", "energy", "lower_bound", "iterations", "solve_seconds", "stop_reason"}};
  for (const Attempt& attempt : attempts) {
    const v1::Summary& summary = attempt.response.summary();
    table.push_back(
        {attempt.solver, absl::StrFormat("%.10g", summary.energy()),
         summary.has_lower_bound() ? absl::StrFormat("%.10g", summary.lower_bound()) : "-",
         absl::StrCat(summary.iterations()), absl::StrFormat("%.4f", summary.solve_seconds()),
         api::ShortName(summary.stop_reason())});
  }
  return table;
}

}  // namespace gibbs::cli
