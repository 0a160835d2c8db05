#pragma once

#include <absl/strings/ascii.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/driver.h"
#include "engine/core/l_curve.h"
#include "gibbs/v1/job.pb.h"
#include "server/jobs/common/enums.h"
#include "server/jobs/common/job_run.h"

namespace gibbs::jobs {

// A job whose options and headers have been checked. Errors name fields within its own spec.
struct JobPlan {
  std::vector<OutputForm> outputs;  // The main result first.
  double working_bytes = 0;         // Beyond the encoded inputs, their decoders and the encoders.
  std::function<absl::Status(JobRun&)> run;  // For one time point.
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

// Plans a job of any kind, whose `run` goes through all time points. `job` must outlive the plan.
absl::StatusOr<JobPlan> PlanJob(const v1::Job& job, Intake& intake);
std::vector<std::string> JobNames();

// Checks what does not need the inputs: the kind, the common options and every enum.
absl::Status ValidateJob(v1::Job& job);

inline bool IsRequestId(const std::string& text) {
  return text.size() <= 128 && std::ranges::all_of(text, absl::ascii_isgraph);
}

Effort EffortOf(const v1::Job& job);
bool WantsOutput(const v1::Job& job, v1::OutputKind kind);

// An optional field of a message as a std::optional.
#define GIBBS_OPTIONAL(message, field) \
  ((message).has_##field() ? std::optional((message).field()) : std::nullopt)

template <class Summary>
void ReportLCurve(const std::vector<LCurvePoint>& curve, Summary& summary) {
  for (const auto& [weight, data_energy, prior_energy] : curve) {
    v1::LCurvePoint& point = *summary.add_l_curve();
    point.set_weight(weight);
    point.set_data_energy(data_energy);
    point.set_prior_energy(prior_energy);
  }
}

}  // namespace gibbs::jobs
