#include "server/rpc/outbox.h"

#include <gtest/gtest.h>

#include "proto/fields.h"

namespace gibbs::server {
namespace {

TEST(Outbox, ThinsProgressForASlowReaderAndKeepsTheLast) {
  Outbox outbox;
  v1::RunResponse event;
  event.mutable_started();
  outbox.Push(event);
  for (int iteration = 1; iteration <= 5000; ++iteration) {
    event.mutable_preview()->set_chunked_size(iteration);
    outbox.Push(event);
    event.mutable_progress()->set_iteration(iteration);
    outbox.Push(event);
  }
  EXPECT_TRUE(outbox.Pop().value().has_started());
  std::vector<int> iterations;
  std::vector<int64_t> previews;
  while (const auto next = outbox.Pop()) {
    next->has_progress() ? iterations.push_back(next->progress().iteration())
                         : previews.push_back(next->preview().chunked_size());
  }
  EXPECT_LE(iterations.size(), Outbox::kMaxEvents);
  EXPECT_TRUE(std::ranges::is_sorted(iterations));
  EXPECT_EQ(iterations.back(), 5000);
  EXPECT_EQ(previews, std::vector<int64_t>{5000});
}

TEST(Outbox, SendsOutputsInPiecesAndThenTheSummary) {
  JobResult result{std::vector<v1::Output>(3)};
  const std::vector<std::string> sent = {std::string(2 * api::kChunkBytes, 'a'), "b",
                                         std::string(api::kChunkBytes, 'c') + "d"};
  for (int index = 0; index < 3; ++index) {
    result.outputs[index].set_index(index);
    result.outputs[index].set_data(sent[index]);
  }
  Outbox outbox;
  outbox.Close(std::move(result));
  std::vector<std::string> received(3);
  for (int piece = 0; piece < 5; ++piece) {
    const v1::Output output = outbox.Pop().value().output();
    EXPECT_LE(output.data().size(), api::kChunkBytes);
    received[output.index()] += output.data();
  }
  EXPECT_TRUE(received == sent);
  EXPECT_TRUE(outbox.Pop().value().has_summary());
  EXPECT_FALSE(outbox.Pop());
}

}  // namespace
}  // namespace gibbs::server
