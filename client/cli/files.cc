#include "client/cli/files.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include "engine/core/large_string.h"

namespace gibbs::cli {
namespace {

namespace fs = std::filesystem;

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

constexpr const char* kDiskFullPayload = "gibbs/disk-full";

absl::Status SystemError(absl::string_view action, const std::string& path) {
  return FileError(action, path, errno);
}

class FirstError : public google::protobuf::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int /*column*/, absl::string_view message) override {
#else
  void AddError(int line, int /*column*/, const std::string& message) override {
#endif
    if (text.empty()) text = absl::StrCat("line ", line + 1, ": ", message);
  }
  std::string text;
};

// Follows links, so that writing replaces the file that a link names and not the link.
fs::path Resolve(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path) : resolved;
}

// The same through any link.
std::optional<std::pair<dev_t, ino_t>> Identity(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

}  // namespace

absl::Status FileError(absl::string_view action, const std::string& path, int number) {
  const std::string message =
      absl::StrCat("cannot ", action, " ", path, ": ", std::strerror(number));
  if (number != ENOSPC && number != EDQUOT) return Invalid(message);
  absl::Status status = Exhausted(message);
  status.SetPayload(kDiskFullPayload, absl::Cord());
  return status;
}

bool IsDiskFull(const absl::Status& status) {
  return status.GetPayload(kDiskFullPayload).has_value();
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) return SystemError("read", path);
  std::string bytes;
  std::error_code not_regular;
  if (const auto size = fs::file_size(path, not_regular); !not_regular) ReserveLarge(bytes, size);
  std::array<char, size_t{1} << 16> block;
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get()))
    bytes.append(block.data(), count);
  if (std::ferror(file.get()) != 0) return SystemError("read", path);
  return bytes;
}

absl::Status ReadMessage(const std::string& path, google::protobuf::Message& message) {
  GIBBS_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  GIBBS_REQUIRE(!absl::StrContains(bytes, '\0'), path, ": it is not plain text; save it as UTF-8");
  const std::string text =
      absl::StrReplaceAll(absl::StripPrefix(bytes, "\ufeff"), {{"\r\n", "\n"}, {"\r", "\n"}});
  if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(text), "{")) {
    const auto status = google::protobuf::util::JsonStringToMessage(text, &message);
    GIBBS_REQUIRE(status.ok(), path, ": ", std::string(status.message()));
    return absl::OkStatus();
  }
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  GIBBS_REQUIRE(parser.ParseFromString(text, &message), path, ": ", error.text);
  return absl::OkStatus();
}

bool NamesFolder(const std::string& path) {
  std::error_code missing;
  return path.ends_with('/') || fs::is_directory(path, missing);
}

absl::StatusOr<std::vector<std::string>> ListFiles(const std::vector<std::string>& inputs) {
  std::vector<std::string> files;
  for (const std::string& input : inputs) {
    std::error_code error;
    if (!fs::is_directory(input, error)) {
      files.push_back(input);
      continue;
    }
    const auto start = std::ssize(files);
    for (const fs::directory_entry& entry : fs::directory_iterator(input, error)) {
      std::error_code broken;
      if (!entry.is_directory(broken) && !entry.path().filename().string().starts_with('.'))
        files.push_back(entry.path());
    }
    GIBBS_REQUIRE(!error, "cannot read ", input, ": ", error.message());
    // Numbers count by value, so that frame 10 follows frame 9.
    std::sort(files.begin() + start, files.end(), [](const std::string& a, const std::string& b) {
      return strverscmp(a.c_str(), b.c_str()) < 0;
    });
  }
  return files;
}

absl::Status CheckDestinations(const std::vector<std::string>& outputs,
                               const std::vector<std::string>& inputs) {
  std::map<std::pair<dev_t, ino_t>, std::string> read;
  for (const std::string& input : inputs) {
    if (const auto identity = Identity(input)) read[*identity] = input;
  }
  std::set<fs::path> seen;
  for (const std::string& output : outputs) {
    const fs::path path = Resolve(output);
    std::error_code missing;
    GIBBS_REQUIRE(seen.insert(path).second, output, " is named for two outputs");
    GIBBS_REQUIRE(!fs::exists(path, missing) || fs::is_regular_file(path, missing), "cannot write ",
                  output, ": it is not a regular file");
    if (access((path.parent_path() / ".").c_str(), W_OK) != 0) return SystemError("write", output);
    const auto identity = Identity(output);
    GIBBS_REQUIRE(!identity || !read.contains(*identity), "will not write over the input ",
                  read[*identity]);
  }
  return absl::OkStatus();
}

absl::Status WriteFiles(const std::vector<FileContent>& files) {
  std::vector<fs::path> drafts;
  const absl::Cleanup remove_drafts = [&drafts] {
    for (const fs::path& draft : drafts) std::remove(draft.c_str());
  };
  for (const auto& [path, bytes] : files) {
    const fs::path target = Resolve(path);
    const fs::path draft =
        target.parent_path() / absl::StrCat(".gibbs-", gettid(), "-", drafts.size());
    File file(std::fopen(draft.c_str(), "wbx"), std::fclose);
    if (!file) return SystemError("write", path);
    drafts.push_back(draft);
    std::error_code missing;
    const fs::file_status replaced = fs::status(target, missing);
    if (!missing) fs::permissions(draft, replaced.permissions(), missing);
    if (std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
        std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0 ||
        std::fclose(file.release()) != 0) {
      return SystemError("write", path);
    }
  }
  for (size_t i = 0; i < files.size(); ++i) {
    if (std::rename(drafts[i].c_str(), Resolve(files[i].path).c_str()) != 0)
      return SystemError("write", files[i].path);
  }
  return absl::OkStatus();
}

}  // namespace gibbs::cli
