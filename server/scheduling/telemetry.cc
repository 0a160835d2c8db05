#include "server/scheduling/telemetry.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "server/jobs/common/job.h"

namespace gibbs::server {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;

struct Telemetry::Metrics {
  Family<Counter>& AddCounter(const char* name, const char* help) const {
    return prometheus::BuildCounter().Name(name).Help(help).Register(*registry);
  }
  Gauge& AddGauge(const char* name, const char* help) const {
    return prometheus::BuildGauge().Name(name).Help(help).Register(*registry).Add({});
  }
  Family<Histogram>& AddHistogram(const char* name, const char* help) const {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(*registry);
  }

  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  Histogram::BucketBoundaries seconds = {0.001, 0.003, 0.01, 0.03, 0.1, 0.3,
                                         1,     3,     10,   30,   100, 300};

  Family<Counter>& jobs = AddCounter("gibbs_jobs_total", "Finished jobs, by kind and gRPC code.");
  Family<Counter>& jobs_by_token =
      AddCounter("gibbs_token_jobs_total", "Finished jobs, by token name and gRPC code.");
  Family<Counter>& pixels = AddCounter("gibbs_pixels_total", "Pixels of successful jobs.");
  Counter& received = AddCounter("gibbs_received_bytes_total", "Bytes of inputs received.").Add({});
  Counter& sent =
      AddCounter("gibbs_sent_bytes_total", "Bytes of outputs of successful jobs.").Add({});
  Gauge& queue_depth = AddGauge("gibbs_queue_depth", "Jobs that are uploading or waiting.");
  Gauge& queued_bytes = AddGauge("gibbs_queued_bytes", "Bytes of input of those jobs.");
  Gauge& running = AddGauge("gibbs_running_jobs", "Jobs that are running.");
  Gauge& reserved = AddGauge("gibbs_reserved_memory_bytes", "Memory reserved for jobs.");
  Gauge& budget = AddGauge("gibbs_memory_budget_bytes", "The most memory that may be reserved.");
  Histogram& wait =
      AddHistogram("gibbs_queue_wait_seconds", "Time from complete inputs to the start.")
          .Add({}, seconds);
  Family<Histogram>& solve = AddHistogram("gibbs_solve_seconds", "Solve time of successful jobs.");
};

std::string LogLine(const std::string& event, const LogFields& fields) {
  google::protobuf::Struct object;
  auto& members = *object.mutable_fields();
  members["time"].set_string_value(
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()));
  members["event"].set_string_value(event);
  for (const auto& [name, value] : fields) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      members[name].set_string_value(*text);
    } else {
      members[name].set_number_value(std::get<double>(value));
    }
  }
  std::string line;
  google::protobuf::util::MessageToJsonString(object, &line);
  return line;
}

Telemetry::Telemetry(const Limits& limits, LogSink log)
    : metrics_(std::make_unique<Metrics>()), log_(std::move(log)) {
  metrics_->budget.Set(static_cast<double>(limits.memory_budget_bytes));
  // Alerts watch these. A counter that first appears at 1 shows no rate.
  for (const std::string& kind : jobs::JobNames()) {
    for (const char* code : {"INTERNAL", "RESOURCE_EXHAUSTED"})
      metrics_->jobs.Add({{"kind", kind}, {"code", code}});
  }
}

Telemetry::~Telemetry() = default;

std::shared_ptr<prometheus::Registry> Telemetry::registry() const { return metrics_->registry; }

void Telemetry::RecordLoad(const Scheduler::Load& load) {
  metrics_->queue_depth.Set(load.waiting);
  metrics_->queued_bytes.Set(static_cast<double>(load.waiting_bytes));
  metrics_->running.Set(load.running);
  metrics_->reserved.Set(static_cast<double>(load.reserved_bytes));
}

void Telemetry::CountJob(const JobRecord& job) {
  metrics_->received.Increment(static_cast<double>(job.bytes_in));
  if (job.queue_seconds) metrics_->wait.Observe(*job.queue_seconds);
  if (job.status.ok()) {
    metrics_->sent.Increment(static_cast<double>(job.bytes_out));
    metrics_->pixels.Add({{"kind", job.kind}}).Increment(static_cast<double>(job.pixels));
    metrics_->solve.Add({{"kind", job.kind}}, metrics_->seconds)
        .Observe(job.solve_seconds.value_or(0));
  }
  metrics_->jobs.Add({{"kind", job.kind}, {"code", absl::StatusCodeToString(job.status.code())}})
      .Increment();
  // Only tokens are few enough to be labels.
  if (job.has_token)
    metrics_->jobs_by_token
        .Add({{"token", job.caller}, {"code", absl::StatusCodeToString(job.status.code())}})
        .Increment();
}

void Telemetry::LogStart(const JobRecord& job) const {
  if (!log_) return;
  log_(LogLine("start", {{"request_id", job.request_id},
                         {"kind", job.kind},
                         {"peer", job.peer},
                         {"caller", job.caller},
                         {"pixels", static_cast<double>(job.pixels)}}));
}

void Telemetry::LogJob(const JobRecord& job) const {
  if (!log_) return;
  LogFields fields = {{"request_id", job.request_id},
                      {"kind", job.kind},
                      {"code", absl::StatusCodeToString(job.status.code())},
                      {"peer", job.peer},
                      {"caller", job.caller},
                      {"pixels", static_cast<double>(job.pixels)},
                      {"bytes_in", static_cast<double>(job.bytes_in)},
                      {"bytes_out", static_cast<double>(job.bytes_out)},
                      {"iterations", static_cast<double>(job.iterations)}};
  if (job.queue_seconds) fields.emplace_back("queue_seconds", *job.queue_seconds);
  if (job.solve_seconds) fields.emplace_back("solve_seconds", *job.solve_seconds);
  if (!job.status.ok()) fields.emplace_back("error", std::string(job.status.message()));
  log_(LogLine("job", fields));
}

}  // namespace gibbs::server
