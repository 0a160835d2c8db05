#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/driver.h"
#include "engine/core/l_curve.h"
#include "gibbs/v1/job.pb.h"
#include "server/jobs/common/input.h"
#include "server/jobs/common/output.h"

namespace gibbs::jobs {

// What a running job decodes, solves and encodes through.
class JobRun {
 public:
  JobRun(RunControl::Options control, OutputSet outputs, double working_bytes,
         std::function<void()> release_inputs)
      : options_(std::move(control)),
        outputs_(std::move(outputs)),
        working_bytes_(working_bytes),
        release_inputs_(std::move(release_inputs)) {}

  // For a job whose needs depend on what it decodes. If they exceed the plan's, it gets an error to
  // return, and runs again once that much is free.
  absl::Status Reserve(double working_bytes) {
    if (working_bytes <= working_bytes_) return absl::OkStatus();
    working_bytes_ = working_bytes;
    return absl::AbortedError("the job needs more memory than was reserved");
  }
  double working_bytes() const { return working_bytes_; }

  // The solve's clock runs between these two: after decoding and before encoding. The encoded
  // inputs are freed when it starts.
  RunControl& StartSolve() {
    release_inputs_();
    return control_.emplace(options_);
  }
  void EndSolve(const SolveSummary& solve);

  v1::Summary& summary() { return summary_; }
  OutputSet& outputs() { return outputs_; }

 private:
  RunControl::Options options_;
  std::optional<RunControl> control_;
  OutputSet outputs_;
  double working_bytes_;
  std::function<void()> release_inputs_;
  v1::Summary summary_;
};

// A job whose options and headers have been checked. Errors name fields within its own spec.
struct JobPlan {
  std::vector<OutputForm> outputs;  // The main result first.
  double working_bytes = 0;         // Beyond the encoded inputs, their decoders and the encoders.
  std::function<absl::Status(JobRun&)> run;
};

absl::StatusOr<JobPlan> PlanDenoise(const v1::Job& job, Intake& intake);
absl::StatusOr<JobPlan> PlanDeblur(const v1::Job& job, Intake& intake);
absl::StatusOr<JobPlan> PlanDejpeg(const v1::Job& job, Intake& intake);
absl::StatusOr<JobPlan> PlanSuperres(const v1::Job& job, Intake& intake);
absl::StatusOr<JobPlan> PlanReconstruct(const v1::Job& job, Intake& intake);
absl::StatusOr<JobPlan> PlanStereo(const v1::Job& request, Intake& intake);
absl::StatusOr<JobPlan> PlanFlow(const v1::Job& job, Intake& intake);
absl::StatusOr<JobPlan> PlanRegistration(const v1::Job& job, Intake& intake);
absl::StatusOr<JobPlan> PlanMrf(const v1::Job& job, Intake& intake);
absl::StatusOr<JobPlan> PlanLabel(const v1::Job& request, Intake& intake);
absl::StatusOr<JobPlan> PlanGrabCut(const v1::Job& request, Intake& intake);

// Plans a job of any kind. `job` must outlive the plan.
absl::StatusOr<JobPlan> PlanJob(const v1::Job& job, Intake& intake);
std::vector<std::string> JobNames();

// Checks what does not need the inputs: the kind, the common options and every enum.
absl::Status ValidateJob(v1::Job& job);

Effort EffortOf(const v1::Job& job);
bool WantsOutput(const v1::Job& job, v1::OutputKind kind);

// An optional field of a message as a std::optional.
#define GIBBS_OPTIONAL(message, field) \
  ((message).has_##field() ? std::optional((message).field()) : std::nullopt)

// The engine's enum of the same numbering, or nothing for an unspecified value.
template <class Enum>
std::optional<Enum> OptionalEnum(int value) {
  return value == 0 ? std::nullopt : std::optional(static_cast<Enum>(value));
}

template <class Summary>
void ReportLCurve(const std::vector<LCurvePoint>& curve, Summary& summary) {
  for (const auto& [weight, data_energy, prior_energy] : curve) {
    v1::LCurvePoint& point = *summary.add_l_curve();
    point.set_weight(weight);
    point.set_data_energy(data_energy);
    point.set_prior_energy(prior_energy);
  }
}

// Fills the energy fields that Progress and Summary have in common.
template <class Message>
void SetEnergy(const Measurement& measurement, Message& message) {
  message.set_energy(measurement.energy());
  message.set_data_energy(measurement.data_energy);
  message.set_prior_energy(measurement.prior_energy);
  if (measurement.lower_bound) message.set_lower_bound(*measurement.lower_bound);
}

}  // namespace gibbs::jobs
