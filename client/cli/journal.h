#pragma once

#include <fstream>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

#include "gibbs/v1/job.pb.h"

namespace gibbs::cli {

// The file in a batch's folder that tells finished work: for each job, a SHA-256 of its options,
// inputs and results. If any of them changes, or the file is lost, the job is done again.
class Journal {
 public:
  explicit Journal(const std::string& folder);

  // Of all that decides a job's results, which its threads, priority and id do not.
  static std::string Digest(v1::Job& job);

  // Any thread may call these.
  bool Has(const std::string& digest, const std::vector<std::string>& results) const;
  void Add(const std::string& digest, const std::vector<std::string>& results);

 private:
  std::unordered_set<std::string> earlier_;
  std::mutex mutex_;
  std::ofstream file_;
};

}  // namespace gibbs::cli
