#include "client/cli/journal.h"

#include <absl/strings/escaping.h>
#include <openssl/sha.h>

#include <array>
#include <filesystem>

#include "client/cli/files.h"
#include "proto/fields.h"

namespace gibbs::cli {
namespace {

std::string Sha256(const std::string& bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> sum{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), sum.data());
  return absl::BytesToHexString({reinterpret_cast<const char*>(sum.data()), sum.size()});
}

// Empty if a result is missing.
std::string Line(std::string digest, const std::vector<std::string>& results) {
  for (const std::string& path : results) {
    const absl::StatusOr<std::string> bytes = ReadFile(path);
    if (!bytes.ok()) return "";
    digest += Sha256(*bytes);
  }
  return Sha256(digest);
}

}  // namespace

Journal::Journal(const std::string& folder) {
  const std::filesystem::path path = std::filesystem::path(folder) / ".gibbs-finished";
  std::ifstream lines(path);
  for (std::string line; lines >> line;) earlier_.insert(line);
  file_.open(path, std::ios::app);
}

std::string Journal::Digest(v1::Job& job) {
  // The inputs step aside, so that they are not copied.
  const std::vector<api::ImageField> inputs = api::ImageFields(job);
  std::vector<std::string> data;
  data.reserve(inputs.size());
  for (const api::ImageField& input : inputs) {
    data.push_back(std::move(*input.image->mutable_data()));
    input.image->set_data(Sha256(data.back()));
  }
  v1::Job light = job;
  for (size_t at = 0; at < inputs.size(); ++at) inputs[at].image->set_data(std::move(data[at]));
  light.mutable_options()->clear_threads();
  light.mutable_options()->clear_priority();
  light.mutable_options()->clear_request_id();
  return Sha256(light.SerializeAsString());
}

bool Journal::Has(const std::string& digest, const std::vector<std::string>& results) const {
  return !earlier_.empty() && earlier_.contains(Line(digest, results));
}

void Journal::Add(const std::string& digest, const std::vector<std::string>& results) {
  const std::string line = Line(digest, results);
  const std::scoped_lock lock(mutex_);
  file_ << '\n' << line << std::flush;  // A line that a crash cut short stays on its own.
}

}  // namespace gibbs::cli
