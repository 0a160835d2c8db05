#include "server/jobs/common/job_run.h"

#include <algorithm>

#include "engine/core/block_pool.h"
#include "server/jobs/common/enums.h"

namespace gibbs::jobs {
namespace {

static_assert(SameNumbers<StopReason>(
    v1::StopReason_MAX, {{StopReason::kConverged, v1::STOP_REASON_CONVERGED},
                         {StopReason::kStalled, v1::STOP_REASON_STALLED},
                         {StopReason::kIterationLimit, v1::STOP_REASON_ITERATION_LIMIT},
                         {StopReason::kTimeBudget, v1::STOP_REASON_TIME_BUDGET},
                         {StopReason::kFinishRequested, v1::STOP_REASON_FINISH_REQUESTED}}));

constexpr int kMostListedPoints = 4096;

void AddTimePoint(const v1::Summary& point, v1::Summary& total) {
  if (total.time_points().empty()) {
    total = point;
  } else {
    total.set_energy(total.energy() + point.energy());
    total.set_data_energy(total.data_energy() + point.data_energy());
    total.set_prior_energy(total.prior_energy() + point.prior_energy());
    total.has_lower_bound() && point.has_lower_bound()
        ? total.set_lower_bound(total.lower_bound() + point.lower_bound())
        : total.clear_lower_bound();
    total.set_iterations(total.iterations() + point.iterations());
    total.set_solve_seconds(total.solve_seconds() + point.solve_seconds());
    total.set_stop_reason(std::max(total.stop_reason(), point.stop_reason()));
  }
  if (total.time_points_size() < kMostListedPoints) *total.add_time_points() = point;
}

}  // namespace

absl::Status JobRun::Reserve(double working_bytes) {
  memory_.planned = std::max(memory_.planned, working_bytes);
  const double needed = memory_.planned + (has_invalid_ ? memory_.for_validity : 0);
  if (needed <= memory_.reserved) return absl::OkStatus();
  memory_.reserved = needed;
  return absl::AbortedError("the job needs more memory than was reserved");
}

absl::StatusOr<io::Picture> JobRun::Read(const Input& input, std::optional<double> no_data) {
  GIBBS_ASSIGN_OR_RETURN(io::Picture picture, input.ReadPicture(no_data));
  const auto reserve = [&] {
    has_invalid_ = has_invalid_ || !picture.validity.empty();
    return Reserve(0);
  };
  GIBBS_RETURN_IF_ERROR(reserve());
  picture.Conceal();
  GIBBS_RETURN_IF_ERROR(reserve());
  return picture;
}

RunControl& JobRun::StartSolve(bool reads_inputs) {
  if (points_left_ == 1 && !reads_inputs) release_inputs_();
  if (!control_) {
    control_.emplace(options_);
    if (options_.on_advance) options_.on_advance(0);
  }
  share_.emplace(*control_, 1.0 / points_left_);
  start_seconds_ = control_->seconds();
  start_iterations_ = control_->iterations();
  return *control_;
}

void JobRun::EndSolve(const SolveSummary& solve) {
  share_.reset();
  // Encoders take their memory from the heap.
  if (BlockPool* pool = BlockPool::Scope::Current(); pool != nullptr && points_left_ == 1)
    pool->Trim();
  summary_.set_solve_seconds(control_->seconds() - start_seconds_);
  summary_.set_iterations(control_->iterations() - start_iterations_);
  summary_.set_stop_reason(static_cast<v1::StopReason>(solve.stop_reason));
  SetEnergy(solve.measurement, summary_);
}

absl::Status JobRun::ForEachTimePoint(int count, int& time,
                                      const std::function<absl::Status(JobRun&)>& run) {
  time = 0;
  if (count == 1) return run(*this);
  v1::Summary total;
  for (; time < count; ++time) {
    points_left_ = count - time;
    summary_.Clear();
    const absl::Status status = run(*this);
    if (!status.ok())
      return {status.code(), absl::StrCat(status.message(), " (at time point ", time, ")")};
    AddTimePoint(summary_, total);
  }
  summary_ = std::move(total);
  return absl::OkStatus();
}

}  // namespace gibbs::jobs
