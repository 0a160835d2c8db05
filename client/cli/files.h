#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>
#include <vector>

#include "engine/core/status.h"

namespace gibbs::cli {

// For the system's error of this number. A full disk is RESOURCE_EXHAUSTED, and others
// INVALID_ARGUMENT.
absl::Status FileError(absl::string_view action, const std::string& path, int number);
bool IsDiskFull(const absl::Status& status);

absl::StatusOr<std::string> ReadFile(const std::string& path);

// Reads protobuf JSON, if the file starts with a brace, or else protobuf text.
absl::Status ReadMessage(const std::string& path, google::protobuf::Message& message);

// It is one, or ends in a slash.
bool NamesFolder(const std::string& path);

// Replaces each folder with its files, without hidden ones or inner folders.
absl::StatusOr<std::vector<std::string>> ListFiles(const std::vector<std::string>& inputs);

// Refuses destinations that cannot be written, repeat each other or are one of the inputs.
absl::Status CheckDestinations(const std::vector<std::string>& outputs,
                               const std::vector<std::string>& inputs);

struct FileContent {
  std::string path;
  std::string_view bytes;
};

// Writes and syncs all the files beside their destinations first, so a failure leaves none, whole
// or partial.
absl::Status WriteFiles(const std::vector<FileContent>& files);

}  // namespace gibbs::cli
