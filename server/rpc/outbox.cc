#include "server/rpc/outbox.h"

#include "proto/fields.h"

namespace gibbs::server {

void Outbox::Push(v1::RunResponse event) {
  if (event.progress().repeat())
    std::erase_if(events_, [](const v1::RunResponse& old) { return old.progress().repeat(); });
  if (event.has_queued() || event.has_preview()) {
    std::erase_if(events_, [&](const v1::RunResponse& old) {
      return old.event_case() == event.event_case();
    });
  }
  // Every other measurement goes: of those within a stage if that makes room, and else of all.
  for (const bool ends_too : {false, true}) {
    if (events_.size() < (ends_too ? kMaxEvents - kMaxEvents / 8 : kMaxEvents)) break;
    int count = 0;
    std::erase_if(events_, [&](const v1::RunResponse& old) {
      const double fraction = old.progress().fraction();
      return old.has_progress() && (ends_too || (fraction > 0 && fraction < 1)) && ++count % 2 == 0;
    });
  }
  events_.push_back(std::move(event));
}

std::optional<v1::RunResponse> Outbox::Pop() {
  v1::RunResponse response;
  if (!events_.empty()) {
    response = std::move(events_.front());
    events_.pop_front();
  } else if (!result_) {
    return std::nullopt;
  } else if (output_ < result_->outputs.size()) {
    *response.mutable_output() = NextPiece();
  } else {
    *response.mutable_summary() = std::move(result_->summary);
    result_.reset();
  }
  return response;
}

v1::Output Outbox::NextPiece() {
  v1::Output& whole = result_->outputs[output_];
  if (whole.data().size() <= api::kChunkBytes) return std::move(result_->outputs[output_++]);
  std::string data = std::move(*whole.mutable_data());
  whole.clear_data();
  v1::Output piece = whole;
  piece.set_data(data.substr(offset_, api::kChunkBytes));
  offset_ += api::kChunkBytes;
  if (offset_ < data.size()) {
    whole.set_data(std::move(data));
  } else {
    ++output_;
    offset_ = 0;
  }
  return piece;
}

}  // namespace gibbs::server
