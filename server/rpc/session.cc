#include "server/rpc/session.h"

#include <absl/cleanup/cleanup.h>
#include <absl/random/random.h>

#include <new>

#include "engine/core/parallel.h"
#include "engine/io/conversion.h"
#include "proto/fields.h"

namespace gibbs::server {
namespace {

// Stacks, small tables, and large buffers rounded up to whole huge pages.
constexpr double kOverheadBytes = 24 * kMebibyte;

v1::Image RawImage(const Image& image) {
  v1::Image raw;
  raw.mutable_layout()->set_type(v1::SAMPLE_TYPE_FLOAT32);
  raw.mutable_layout()->add_shape(image.rows());
  raw.mutable_layout()->add_shape(image.width());
  if (image.channels() > 1) raw.mutable_layout()->add_shape(image.channels());
  io::AppendSamples(image, {}, io::SampleType::kFloat32, {}, *raw.mutable_data());
  return raw;
}

std::string RandomId() {
  thread_local absl::BitGen random;
  return absl::StrCat(absl::Hex(absl::Uniform<uint64_t>(random), absl::kZeroPad16));
}

// Reading the header of a large file may take seconds, as for a TIFF of many pages.
bool IsQuickToPlan(v1::Job& job) {
  constexpr size_t kMostFileBytes = 64 << 10;
  size_t bytes = 0;
  for (const api::ImageField& input : api::ImageFields(job))
    bytes += input.image->has_layout() ? 0 : input.image->data().size();
  return bytes <= kMostFileBytes;
}

// An exception fails its own job and no other.
template <class Work>
auto Guarded(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const Cancelled& error) {
    return absl::CancelledError(error.what());
  } catch (const std::bad_alloc&) {
    return Exhausted("the server ran out of memory");
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

}  // namespace

Session::Session(Backend& backend, JobRecord origin, Listener listener)
    : backend_(backend),
      listener_(std::move(listener)),
      pulse_([this](const v1::Progress& progress) {
        v1::RunResponse event;
        *event.mutable_progress() = progress;
        Notify(std::move(event));
      }),
      record_(std::move(origin)) {}

Session::~Session() {
  Record(absl::Status(record_.status));
  backend_.telemetry.LogJob(record_);
}

absl::Status Session::Receive(v1::RunRequest request) {
  return Guarded([&]() -> absl::Status {
    if (request.has_job()) {
      GIBBS_REQUIRE(!upload_, "job: a call carries only one");
      return Begin(std::move(*request.mutable_job()));
    }
    GIBBS_REQUIRE(upload_, "job: it must be the first message");
    if (request.has_finish_now()) {
      finish_now_ = true;
      return absl::OkStatus();
    }
    GIBBS_REQUIRE(request.has_chunk(), "request: the message is empty");
    GIBBS_RETURN_IF_ERROR(upload_->Add(request.chunk()));
    return SubmitIfComplete();
  });
}

absl::Status Session::EndOfRequests() {
  GIBBS_REQUIRE(upload_, "job: the call has no readable job");
  return upload_->complete() ? absl::OkStatus() : upload_->Incomplete();
}

absl::Status Session::Begin(v1::Job job) {
  job_ = std::make_unique<v1::Job>(std::move(job));
  {
    const std::scoped_lock lock(mutex_);
    record_.kind = api::KindName(*job_);
    const std::string& id = job_->options().request_id();
    record_.request_id = !id.empty() && jobs::IsRequestId(id) ? id : RandomId();
    GIBBS_RETURN_IF_ERROR(jobs::ValidateJob(*job_));
    GIBBS_ASSIGN_OR_RETURN(upload_, Upload::Announce(*job_, backend_.limits));
    GIBBS_ASSIGN_OR_RETURN(ticket_,
                           backend_.scheduler.Enter(record_.caller, upload_->total_bytes()));
  }
  return SubmitIfComplete();
}

absl::Status Session::SubmitIfComplete() {
  {
    const std::scoped_lock lock(mutex_);
    record_.bytes_in = upload_->received_bytes();
    if (!upload_->complete() || cancelled_) return absl::OkStatus();
    uploaded_ = true;
  }
  if (IsQuickToPlan(*job_)) return Plan();
  // This thread serves all other calls too.
  backend_.planners.Start([self = shared_from_this()] {
    const CancellationScope cancellation(&self->cancelled_);
    if (const absl::Status status = Guarded([&] { return self->Plan(); }); !status.ok())
      self->listener_.on_end(status);
  });
  return absl::OkStatus();
}

absl::Status Session::Plan() {
  const Limits& limits = backend_.limits;
  jobs::Intake intake({limits.max_pixels, {limits.max_labels}, limits.max_jpeg_scans},
                      job_->options());
  GIBBS_ASSIGN_OR_RETURN(plan_, jobs::PlanJob(*job_, intake));
  GIBBS_ASSIGN_OR_RETURN(outputs_,
                         jobs::OutputSet::Match(*job_, plan_.outputs, intake.main_axes()));
  memory_ = {plan_.working_bytes, intake.validity_bytes(), plan_.working_bytes};
  fixed_bytes_ = static_cast<double>(upload_->total_bytes()) + intake.decoder_bytes() +
                 outputs_.Bytes() + kOverheadBytes;
  if (job_->options().dry_run()) {
    JobResult estimate;
    estimate.summary.set_reserved_bytes(std::ceil(fixed_bytes_ + memory_.reserved));
    estimate.summary.set_request_id(request_id());
    listener_.on_end(std::move(estimate));
    return absl::OkStatus();
  }
  const std::scoped_lock lock(mutex_);
  record_.pixels = intake.pixels();
  return cancelled_ ? absl::OkStatus() : Submit();
}

absl::Status Session::Submit() {
  const v1::Priority priority = job_->options().priority();
  return ticket_->Submit(
      {.priority = priority == v1::PRIORITY_UNSPECIFIED ? v1::PRIORITY_NORMAL : priority,
       .memory_bytes = fixed_bytes_ + memory_.reserved,
       .urgent = priority == v1::PRIORITY_HIGH,
       .on_queued =
           [this](int position) {
             v1::RunResponse event;
             event.mutable_queued()->set_position(position);
             Notify(std::move(event));
           },
       .run = [self = shared_from_this()](absl::Duration waited,
                                          bool crowded) { self->Run(waited, crowded); }});
}

void Session::Run(absl::Duration waited, bool crowded) {
  const auto set_running = [this](std::optional<absl::Time> since) {
    const std::scoped_lock lock(mutex_);
    running_since_ = since;
  };
  set_running(absl::Now());
  v1::RunResponse started;
  {
    const std::scoped_lock lock(mutex_);
    backend_.telemetry.LogStart(record_);
    started.mutable_started()->set_request_id(record_.request_id);
  }
  Notify(std::move(started));

  pulse_.Start(absl::Now());
  absl::StatusOr<JobResult> result = Guarded([&] { return Execute(crowded); });
  pulse_.Stop();
  set_running(std::nullopt);
  if (absl::IsAborted(result.status())) {
    const std::scoped_lock lock(mutex_);
    const absl::Status status = cancelled_ ? absl::CancelledError() : Submit();
    if (status.ok()) return;
    result = status;
  }
  plan_ = {};
  job_.reset();
  {
    const std::scoped_lock lock(mutex_);
    record_.queue_seconds = absl::ToDoubleSeconds(waited);
    if (result.ok()) {
      result->summary.set_queue_seconds(*record_.queue_seconds);
      result->summary.set_request_id(record_.request_id);
      record_.solve_seconds = result->summary.solve_seconds();
      record_.iterations = result->summary.iterations();
      for (const v1::Output& output : result->outputs) record_.bytes_out += output.total_size();
    }
    ticket_->KeepOnly(record_.bytes_out);
  }
  listener_.on_end(std::move(result));
}

absl::StatusOr<JobResult> Session::Execute(bool crowded) {
  const v1::RunOptions& options = job_->options();
  const int threads = std::min(GIBBS_OPTIONAL(options, threads).value_or(kMaxThreads),
                               crowded ? 1 : backend_.limits.threads);
  jobs::JobRun run({GIBBS_OPTIONAL(options, time_budget), &finish_now_, MakeObserver(),
                    [this](double done) { pulse_.Advance(done, absl::Now()); }},
                   outputs_, memory_, [this] {
                     for (const api::ImageField& input : api::ImageFields(*job_))
                       std::string().swap(*input.image->mutable_data());
                   });
  absl::StatusOr<std::vector<v1::Output>> outputs;
  WithThreads(threads, [&] {
    const CancellationScope cancellation(&cancelled_);
    const BlockPool::Scope memory(&backend_.blocks);
    const absl::Cleanup trim = [this] { backend_.blocks.Trim(); };
    const absl::Status status = plan_.run(run);
    run.summary().set_clipped_samples(run.outputs().clipped());
    outputs = status.ok() ? std::move(run.outputs()).Finish() : status;
  });
  memory_.reserved = run.reserved_bytes();
  GIBBS_RETURN_IF_ERROR(outputs.status());
  run.summary().set_threads(threads);
  run.summary().set_reserved_bytes(std::ceil(fixed_bytes_ + memory_.reserved));
  return JobResult{*std::move(outputs), std::move(run.summary())};
}

RunControl::Observer Session::MakeObserver() {
  if (!listener_.on_event) return nullptr;
  return [this, interval = GIBBS_OPTIONAL(job_->options(), preview_interval), next_preview = 0.0](
             const Progress& progress, absl::FunctionRef<Image()> preview) mutable {
    v1::Progress message;
    message.set_stage(std::string(progress.stage));
    message.set_fraction(progress.fraction);
    message.set_stage_index(progress.stage_index);
    message.set_job_fraction(progress.job_fraction);
    message.set_iteration(progress.iteration);
    message.set_seconds(progress.seconds);
    jobs::SetEnergy(progress.measurement, message);
    pulse_.Report(message, absl::Now());
    if (!interval || progress.seconds < next_preview) return;
    next_preview = progress.seconds + *interval;
    v1::RunResponse picture;
    *picture.mutable_preview() = RawImage(preview());
    Notify(std::move(picture));
  };
}

void Session::Notify(v1::RunResponse event) const {
  if (listener_.on_event) listener_.on_event(std::move(event));
}

void Session::Cancel(const absl::Status& reason) {
  cancelled_ = true;
  const std::scoped_lock lock(mutex_);
  if (!recorded_) record_.status.Update(reason);
  if (ticket_) ticket_->Withdraw();
}

bool Session::Recall() {
  const std::scoped_lock lock(mutex_);
  if (uploaded_ && !ticket_->Withdraw()) return false;
  cancelled_ = true;
  return true;
}

std::string Session::request_id() {
  const std::scoped_lock lock(mutex_);
  return record_.request_id;
}

absl::Duration Session::RunningFor(absl::Time now) {
  const std::scoped_lock lock(mutex_);
  return now - running_since_.value_or(now);
}

void Session::Record(const absl::Status& status) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(recorded_, true)) return;
  record_.status = status;
  backend_.telemetry.CountJob(record_);
}

}  // namespace gibbs::server
