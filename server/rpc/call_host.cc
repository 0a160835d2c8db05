#include "server/rpc/call_host.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "server/rpc/call.h"

namespace gibbs::server {

void CallHost::Accept() {
  AcceptJobCalls(*this);
  AcceptQueries(*this);
}

void CallHost::Poll() {
  void* tag = nullptr;
  bool ok = false;
  while (queue_.Next(&tag, &ok))
    (*std::unique_ptr<Call::Handler>(static_cast<Call::Handler*>(tag)))(ok);
}

std::vector<std::shared_ptr<Call>> CallHost::WatchedCalls() {
  std::vector<std::shared_ptr<Call>> calls;
  const std::scoped_lock lock(mutex_);
  for (const auto& [address, watched] : watched_) {
    if (std::shared_ptr<Call> call = watched.call.lock()) calls.push_back(std::move(call));
  }
  return calls;
}

void CallHost::Tick() {
  for (const std::shared_ptr<Call>& call : WatchedCalls()) call->Tick(absl::Now());
}

void CallHost::SetAccess(Access access) {
  const std::scoped_lock lock(mutex_);
  access_ = std::make_shared<const Access>(std::move(access));
}

std::shared_ptr<const Access> CallHost::access() {
  const std::scoped_lock lock(mutex_);
  return access_;
}

void CallHost::Drain() {
  draining_ = true;
  // No queued job may start in the place of one that is sent back.
  backend_.scheduler.StopStarting();
  for (const std::shared_ptr<Call>& call : WatchedCalls()) call->Drain();
}

void CallHost::Abandon() {
  for (const std::shared_ptr<Call>& call : WatchedCalls()) call->Abandon();
}

bool CallHost::WaitForJobs(absl::Duration most) {
  std::unique_lock lock(mutex_);
  return ended_.wait_for(lock, absl::ToChronoMilliseconds(most), [this] { return jobs_ == 0; });
}

void CallHost::WaitForCalls() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [this] { return calls_ == 0; });
}

void CallHost::CountCall() {
  const std::scoped_lock lock(mutex_);
  ++calls_;
}

void CallHost::Forget(const Call& call) {
  const std::scoped_lock lock(mutex_);
  if (const auto node = watched_.extract(&call); node && node.mapped().caller) {
    --jobs_;
    if (--jobs_by_caller_[*node.mapped().caller] == 0) jobs_by_caller_.erase(*node.mapped().caller);
  }
  --calls_;
  ended_.notify_all();
}

absl::Status CallHost::Admit(const std::shared_ptr<Call>& call, const std::string& caller) {
  const Limits& limits = backend_.limits;
  const std::scoped_lock lock(mutex_);
  if (draining_) return ShuttingDown();
  const auto own = jobs_by_caller_.find(caller);
  const int held = own != jobs_by_caller_.end() ? own->second : 0;
  const int64_t share = limits.ShareOf(limits.max_streams, jobs_ - held);
  if (jobs_ >= limits.max_streams || held >= share) {
    return Overloaded("too many calls are open: max_streams is ", limits.max_streams,
                      ", of which this caller may now have ", share);
  }
  ++jobs_;
  ++jobs_by_caller_[caller];
  watched_[call.get()] = {call, caller};
  return absl::OkStatus();
}

void CallHost::Watch(const std::shared_ptr<Call>& call) {
  const std::scoped_lock lock(mutex_);
  watched_[call.get()] = {call};
}

}  // namespace gibbs::server
