#include "server/rpc/upload.h"

#include <absl/strings/escaping.h>

#include "engine/core/large_string.h"
#include "proto/fields.h"
#include "server/jobs/common/input.h"

namespace gibbs::server {

absl::StatusOr<Upload> Upload::Announce(v1::Job& job, const Limits& limits) {
  Upload upload;
  const std::vector<api::ImageField> inputs = api::ImageFields(job);
  if (std::ssize(inputs) > limits.max_frames)
    return Exhausted("the job has ", inputs.size(), " inputs, but max_frames is ",
                     limits.max_frames);
  for (const auto& [path, image] : inputs) {
    const int64_t announced = image->chunked_size();
    GIBBS_REQUIRE(announced >= 0, path, ": chunked_size is negative");
    GIBBS_REQUIRE(announced == 0 || image->data().empty(), path,
                  ": it has both data and chunked_size");
    const int64_t size = announced + std::ssize(image->data());
    if (size > limits.max_upload_bytes - upload.total_bytes_) {
      return Exhausted(path, ": its ", size, " bytes take the job past max_upload_bytes, which is ",
                       limits.max_upload_bytes);
    }
    if (image->has_layout())
      GIBBS_RETURN_IF_ERROR(
          Prefixed(path + ": ", jobs::ProbeLayout(image->layout(), size).status()));
    upload.total_bytes_ += size;
    upload.received_bytes_ += size - announced;
    if (announced > 0) upload.pending_[path] = image;
  }
  return upload;
}

absl::Status Upload::Add(const v1::InputChunk& chunk) {
  const auto found = pending_.find(chunk.field());
  GIBBS_REQUIRE(found != pending_.end(), "chunk.field: no input \"",
                absl::CEscape(chunk.field().substr(0, 80)), "\" is waiting for data",
                complete() ? "" : "; the next is " + pending_.begin()->first);
  const auto size = static_cast<size_t>(found->second->chunked_size());
  std::string& data = *found->second->mutable_data();
  GIBBS_REQUIRE(chunk.data().size() <= size - data.size(), found->first,
                ": more than its chunked_size of ", size, " bytes arrived");
  ReserveLarge(data, size);
  data += chunk.data();
  received_bytes_ += std::ssize(chunk.data());
  if (data.size() == size) pending_.erase(found);
  return absl::OkStatus();
}

absl::Status Upload::Incomplete() const {
  const auto& [path, image] = *pending_.begin();
  return Invalid(path, ": only ", image->data().size(), " of its ", image->chunked_size(),
                 " bytes arrived; chunks follow the job in a call to Run");
}

}  // namespace gibbs::server
