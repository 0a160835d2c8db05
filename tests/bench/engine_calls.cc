// Measurements that need the engine in this process.
//   overhead F.npy LAMBDA ADDRESS   median seconds of the engine call, Process and Run
//   call REPEATS COMMAND...         a gibbs command's job through the C++ client: the median
//   seconds
//                                   of the call and of the engine, and the iterations
//   tv-memory F.npy LAMBDA          peak bytes a pixel, with the input and without
//   cut-memory U.npy W.npy          the same for a two-label Potts cut
#include <fstream>
#include <iostream>

#include "client/cli/invocation.h"
#include "client/client.h"
#include "engine/core/block_pool.h"
#include "engine/core/quantile.h"
#include "engine/mrf/solve.h"
#include "engine/problems/denoise.h"
#include "tests/bench/arrays.h"

namespace gibbs {
namespace {

constexpr double kTolerance = 1e-4;

void DenoiseInProcess(const Image& noisy, double lambda) {
  RunControl control;
  Denoise(noisy, {}, {{.lambda = lambda, .tolerance = kTolerance}}, control).value();
}

void CompareWithServer(const Image& noisy, double lambda, const Client& client) {
  v1::Job job;
  v1::DenoiseSpec& spec = *job.mutable_denoise();
  spec.set_lambda(lambda);
  spec.set_tolerance(kTolerance);
  v1::ArrayLayout& layout = *spec.mutable_image()->mutable_layout();
  layout.set_type(v1::SAMPLE_TYPE_FLOAT32);
  layout.add_shape(noisy.rows());
  layout.add_shape(noisy.width());
  io::AppendSamples(noisy, {}, io::SampleType::kFloat32, {}, *spec.mutable_image()->mutable_data());

  // Blocks of each in turn, so that both see the same machine and neither the other's idle threads.
  const std::vector<std::function<void(v1::Job)>> ways = {
      [&](const v1::Job& /*job*/) { DenoiseInProcess(noisy, lambda); },
      [&](v1::Job copy) { client.Process(std::move(copy)).value(); },
      [&](v1::Job copy) { client.Run(std::move(copy)).value(); }};
  std::vector<std::vector<double>> seconds(ways.size());
  constexpr size_t kCallsPerBlock = 30;
  for (size_t call = 0; call < 10 * kCallsPerBlock * ways.size(); ++call) {
    const size_t way = call / kCallsPerBlock % ways.size();
    v1::Job copy = job;
    seconds[way].push_back(Seconds([&] { ways[way](std::move(copy)); }));
  }
  for (std::vector<double>& times : seconds) std::cout << Quantile(times, 0.5) << "\n";
}

// The result is raw, as Python's is, unless the command names a file.
void TimeCommand(int repeats, int argc, char** argv) {
  cli::Invocation invocation = std::get<cli::Invocation>(cli::ParseCommandLine(argc, argv).value());
  cli::Task& task = invocation.task;
  if (!task.AddInputs(*invocation.command, invocation.inputs).ok()) std::abort();
  v1::OutputRequest& output = *task.job.add_outputs();
  output.set_rounded(true);
  for (const auto& [kind, path] : task.to.outputs)
    output.set_format(static_cast<v1::Format>(io::FormatOf(path).value()));
  const Client client = Client::Open(invocation.server).value();
  client.Info().value();
  std::vector<double> calls;
  std::vector<double> solves;
  v1::Summary summary;
  for (int call = 0; call < repeats; ++call) {
    v1::Job copy = task.job;
    calls.push_back(Seconds([&] { summary = client.Run(std::move(copy)).value().summary(); }));
    solves.push_back(summary.solve_seconds());
  }
  std::cout << Quantile(calls, 0.5) << " " << Quantile(solves, 0.5) << " " << summary.iterations()
            << "\n";
}

double StatusBytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word && word != key;) {
  }
  status >> kibibytes;
  return 1024 * kibibytes;
}

template <class Work>
void ReportPeak(double input_bytes, Extent extent, Work work) {
  std::ofstream("/proc/self/clear_refs") << 5;  // Resets the peak.
  const double before = StatusBytes("VmRSS:");
  work();
  const double added = StatusBytes("VmHWM:") - before;
  const auto pixels = static_cast<double>(extent.pixels());
  std::cout << (added + input_bytes) / pixels << " " << added / pixels << "\n";
}

void Main(const std::vector<std::string>& arguments) {
  Image first = LoadPlanes(arguments.at(1));
  const Extent extent = first.extent();
  if (arguments[0] == "overhead") {
    CompareWithServer(first, std::stod(arguments.at(2)), Client::Connect(arguments.at(3)));
  } else if (arguments[0] == "tv-memory") {
    ReportPeak(Image::Bytes(extent, 1), extent,
               [&] { DenoiseInProcess(first, std::stod(arguments.at(2))); });
  } else {
    ModelTerms terms{Costs(std::move(first)), LabelMatrix::Potts(2, 1), Topology::kGrid8,
                     Costs(LoadPlanes(arguments.at(2)))};
    ReportPeak(Image::Bytes(extent, 6), extent, [&] {
      RunControl control;
      SolveMrf(Model::Create(std::move(terms)).value(), {}, {}, control).value();
    });
  }
}

}  // namespace
}  // namespace gibbs

int main(int argc, char** argv) {
  gibbs::BlockPool blocks;  // As a server has.
  const gibbs::BlockPool::Scope memory(&blocks);
  if (argc > 3 && std::string_view(argv[1]) == "call") {
    gibbs::TimeCommand(std::stoi(argv[2]), argc - 2, argv + 2);
  } else {
    gibbs::Main({argv + 1, argv + argc});
  }
}
