#include "server/rpc/progress_pulse.h"

#include <gmock/gmock.h>

#include <vector>

namespace gibbs::server {
namespace {

TEST(ProgressPulse, RepeatsTheLastMeasurementWhileTheJobRuns) {
  std::vector<v1::Progress> sent;
  ProgressPulse pulse([&](const v1::Progress& progress) { sent.push_back(progress); });
  const auto at = [](double seconds) { return absl::UnixEpoch() + absl::Seconds(seconds); };
  pulse.Tick(at(0));
  pulse.Start(at(1));
  pulse.Tick(at(1.4));
  EXPECT_TRUE(sent.empty());
  pulse.Tick(at(1.6));
  ASSERT_EQ(sent.size(), 1);
  EXPECT_EQ(sent[0].stage(), "preparing");

  pulse.Advance(0, at(2));
  v1::Progress measured;
  measured.set_stage("trws");
  measured.set_energy(7);
  measured.set_seconds(0.25);
  pulse.Report(measured, at(2.25));
  pulse.Advance(0.5, at(2.5));
  pulse.Tick(at(2.6));
  pulse.Tick(at(3));
  pulse.Stop();
  pulse.Tick(at(9));
  ASSERT_EQ(sent.size(), 3);
  EXPECT_FALSE(sent[1].repeat());
  EXPECT_TRUE(sent[2].repeat());
  EXPECT_EQ(sent[2].energy(), 7);
  EXPECT_EQ(sent[2].seconds(), 1);
  EXPECT_EQ(sent[2].job_fraction(), 0.5);
}

}  // namespace
}  // namespace gibbs::server
