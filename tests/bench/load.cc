#include <absl/strings/match.h>
#include <iostream>
#include <thread>

#include <algorithm>
#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "client/client.h"
#include "engine/core/parallel.h"
#include "engine/core/quantile.h"
#include "engine/core/random.h"
#include "engine/problems/denoise.h"

namespace gibbs {
namespace {

constexpr int kSmallSide = 256;
constexpr int kClients = 64;

using Clock = std::chrono::steady_clock;

double Since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::string NoisyBytes(int side) {
  std::string bytes(static_cast<size_t>(side) * side, 0);
  const RandomStream random(1);
  for (size_t at = 0; at < bytes.size(); ++at)
    bytes[at] = static_cast<char>(at % side / 40 % 2 * 60 + random.Bits(at) % 50);
  return bytes;
}

void SetPicture(int side, v1::Image& image) {
  image.mutable_layout()->set_type(v1::SAMPLE_TYPE_UINT8);
  for (int axis = 0; axis < 2; ++axis) image.mutable_layout()->add_shape(side);
  image.set_data(NoisyBytes(side));
}

v1::Job DenoiseJob(int side) {
  v1::Job job;
  SetPicture(side, *job.mutable_denoise()->mutable_image());
  job.add_outputs()->set_rounded(true);
  return job;
}

// Calls `work(index)` so many times in all, from so many threads. Returns the seconds taken.
template <class Work>
double Share(int threads, int count, Work work) {
  const Clock::time_point start = Clock::now();
  std::atomic<int> next = 0;
  std::vector<std::jthread> running(threads);
  for (std::jthread& thread : running) {
    thread = std::jthread([&] {
      for (int index = next++; index < count; index = next++) work(index);
    });
  }
  running.clear();
  return Since(start);
}

// Prints the jobs a second of the engine, one job to a thread, and of the server.
void Throughput(const Client& client) {
  constexpr int kJobs = 1500;
  const std::string bytes = NoisyBytes(kSmallSide);
  Image noisy({kSmallSide, kSmallSide}, 1);
  for (int row = 0; row < kSmallSide; ++row)
    std::copy_n(bytes.data() + row * kSmallSide, kSmallSide, noisy.Row(row));
  std::cout << kJobs / Share(client.Info().value().threads(), kJobs,
                             [&](int /*index*/) {
                               WithThreads(1, [&] {
                                 RunControl control;
                                 Denoise(noisy, {}, {}, control).value();
                               });
                             })
            << "\n";
  const v1::Job job = DenoiseJob(kSmallSide);
  std::cout << kJobs / Share(kClients, kJobs, [&](int /*index*/) { client.Process(job).value(); })
            << "\n";
}

// Prints the 99th percentile of a small urgent job's seconds, on the idle server and beside long
// jobs.
void Latency(const Client& client) {
  v1::Job small = DenoiseJob(kSmallSide);
  small.mutable_options()->set_priority(v1::PRIORITY_HIGH);
  const auto measure = [&] {
    std::vector<double> seconds(500);
    for (double& each : seconds)
      each = Share(1, 1, [&](int /*index*/) { client.Process(small).value(); });
    std::cout << Quantile(seconds, 0.99) << "\n";
  };
  measure();
  v1::Job endless = DenoiseJob(1500);
  endless.mutable_denoise()->set_lambda(1e9);
  endless.mutable_denoise()->set_tolerance(1e-6);
  endless.mutable_denoise()->set_max_iterations(1 << 30);
  std::vector<Interrupter> stops(client.Info().value().threads() + 2);
  std::jthread background([&] {
    Share(static_cast<int>(stops.size()), static_cast<int>(stops.size()),
          [&](int index) { client.Run(endless, nullptr, &stops[index]).IgnoreError(); });
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  measure();
  for (Interrupter& stop : stops) stop.Cancel();
}

// Prints how many calls, all made at once, gave a result, a refusal for want of resources, or
// neither.
void Flood(const std::string& address, int calls, int side) {
  v1::Job job = DenoiseJob(side);
  // With the default prior, the memory budget would refuse every one of the largest.
  if (side > 4096) job.mutable_denoise()->set_prior(v1::PRIOR_TV);
  const Client client = Client::Open({.address = address, .retry_seconds = 0}).value();
  std::array<std::atomic<int>, 3> counts{};
  Share(calls, calls, [&](int /*index*/) {
    const absl::Status status = client.Run(job).status();
    ++counts[status.ok() ? 0 : absl::IsResourceExhausted(status) ? 1 : 2];
  });
  for (const std::atomic<int>& count : counts) std::cout << count << "\n";
}

// Jobs of several kinds, a tenth cancelled and a tenth malformed. Prints how many ended
// unexpectedly.
void Mix(const Client& client, int count) {
  std::vector<v1::Job> jobs = {DenoiseJob(48), DenoiseJob(96), DenoiseJob(32), {}, {}, {}};
  jobs[1].mutable_denoise()->set_prior(v1::PRIOR_TV);
  jobs[2].mutable_denoise()->set_prior(v1::PRIOR_HUBER);
  SetPicture(48, *jobs[3].mutable_label()->add_bands());
  jobs[3].mutable_label()->set_classes(2);
  v1::StereoSpec& stereo = *jobs[4].mutable_stereo();
  v1::FlowSpec& flow = *jobs[5].mutable_flow();
  for (v1::Image* image :
       {stereo.mutable_left(), stereo.mutable_right(), flow.mutable_first(), flow.mutable_second()})
    SetPicture(32, *image);
  v1::Job malformed;
  malformed.mutable_denoise()->mutable_image()->set_data("\x89PNG" + NoisyBytes(30));
  std::atomic<int> surprises = 0;
  Share(8, count, [&](int index) {
    Interrupter stop;
    const auto cancel = [&](const v1::RunResponse& /*event*/) {
      if (index % 10 == 0) stop.Cancel();
    };
    const absl::Status status =
        client.Run(index % 10 == 5 ? malformed : jobs[index / 10 % jobs.size()], cancel, &stop)
            .status();
    const bool expected = index % 10 == 5
                              ? absl::IsInvalidArgument(status)
                              : status.ok() || (index % 10 == 0 && absl::IsCancelled(status));
    surprises += expected ? 0 : 1;
  });
  std::cout << surprises << "\n";
}

int Main(const std::vector<std::string>& arguments) {
  if (!absl::StartsWith(arguments.at(1), "127.0.0.1:")) {
    std::cerr << "The load tool is for servers on 127.0.0.1 only.\n";
    return 2;
  }
  const Client client = Client::Connect(arguments[1]);
  const auto number = [&](size_t at, int most) {
    return std::min(most, std::stoi(arguments.at(at)));
  };
  if (arguments[0] == "throughput") Throughput(client);
  if (arguments[0] == "latency") Latency(client);
  if (arguments[0] == "flood") Flood(arguments[1], number(2, 2000), number(3, 10000));
  if (arguments[0] == "mix") Mix(client, number(2, 100000));
  return 0;
}

}  // namespace

}  // namespace gibbs

// gibbs_bench_load throughput|latency|flood|mix ADDRESS [COUNT [SIDE]]
int main(int argc, char** argv) { return gibbs::Main({argv + 1, argv + argc}); }
