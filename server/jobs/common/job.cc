#include "server/jobs/common/job.h"

#include <absl/strings/str_join.h>

#include <array>
#include <cmath>

#include "proto/fields.h"

namespace gibbs::jobs {
namespace {

struct JobKind {
  v1::Job::KindCase kind;
  absl::StatusOr<JobPlan> (*plan)(const v1::Job&, Intake&);
};

constexpr std::array kJobKinds = {
    JobKind{v1::Job::kDenoise, PlanDenoise},       JobKind{v1::Job::kMrf, PlanMrf},
    JobKind{v1::Job::kLabel, PlanLabel},           JobKind{v1::Job::kGrabcut, PlanGrabCut},
    JobKind{v1::Job::kDejpeg, PlanDejpeg},         JobKind{v1::Job::kDeblur, PlanDeblur},
    JobKind{v1::Job::kSuperres, PlanSuperres},     JobKind{v1::Job::kReconstruct, PlanReconstruct},
    JobKind{v1::Job::kStereo, PlanStereo},         JobKind{v1::Job::kFlow, PlanFlow},
    JobKind{v1::Job::kRegister, PlanRegistration},
};

// A newer client's value or field must not be taken for the default.
absl::Status CheckKnown(const google::protobuf::Message& message, const std::string& path) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  const google::protobuf::UnknownFieldSet& unknown = reflection.GetUnknownFields(message);
  GIBBS_REQUIRE(unknown.empty(), path, unknown.field(0).number(),
                ": this server has no field of that number");
  for (int index = 0; index < message.GetDescriptor()->field_count(); ++index) {
    const google::protobuf::FieldDescriptor* field = message.GetDescriptor()->field(index);
    if (field->enum_type() == nullptr || field->is_repeated()) continue;
    const int value = reflection.GetEnumValue(message, field);
    GIBBS_REQUIRE(field->enum_type()->FindValueByNumber(value) != nullptr, path, field->name(),
                  ": ", value, " is not a value of ", field->enum_type()->name());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<JobPlan> PlanJob(const v1::Job& job, Intake& intake) {
  const std::string prefix = api::KindName(job) + ".";
  const auto* row = std::ranges::find(kJobKinds, job.kind_case(), &JobKind::kind);
  GIBBS_ASSIGN_OR_RETURN(JobPlan plan, Prefixed(prefix, row->plan(job, intake)));
  GIBBS_RETURN_IF_ERROR(Prefixed(prefix, intake.CheckOptionsUsed()));
  plan.run = [prefix, run = std::move(plan.run), time = intake.time(),
              count = intake.main_axes().time_points.value_or(1)](JobRun& state) {
    return Prefixed(prefix, state.ForEachTimePoint(count, *time, run));
  };
  return plan;
}

std::vector<std::string> JobNames() {
  std::vector<std::string> names;
  names.reserve(kJobKinds.size());
  for (const JobKind& row : kJobKinds)
    names.emplace_back(v1::Job::descriptor()->FindFieldByNumber(row.kind)->name());
  return names;
}

absl::Status ValidateJob(v1::Job& job) {
  GIBBS_REQUIRE(job.kind_case() != v1::Job::KIND_NOT_SET, "kind: set one of ",
                absl::StrJoin(JobNames(), ", "));
  absl::Status known;
  api::ForEachMessage(job, "",
                      [&](const google::protobuf::Message& message, const std::string& path) {
                        known.Update(CheckKnown(message, path));
                      });
  GIBBS_RETURN_IF_ERROR(known);
  const v1::RunOptions& options = job.options();
  GIBBS_REQUIRE(!options.has_threads() || options.threads() >= 1,
                "options.threads: ", options.threads(), " is below 1");
  GIBBS_REQUIRE(!options.has_time_budget() || options.time_budget() > 0,
                "options.time_budget: ", options.time_budget(), " is not above 0");
  GIBBS_REQUIRE(options.preview_interval() >= 0,
                "options.preview_interval: ", options.preview_interval(), " is not at least 0");
  GIBBS_REQUIRE(!options.has_quality() || (options.quality() >= 1 && options.quality() <= 100),
                "options.quality: ", options.quality(), " is not from 1 to 100");
  GIBBS_REQUIRE(IsRequestId(options.request_id()),
                "options.request_id: it is not up to 128 visible ASCII characters");
  const v1::VoxelSize& voxel = options.voxel_size();
  GIBBS_REQUIRE(!options.has_voxel_size() || (voxel.x() > 0 && voxel.y() > 0 && voxel.z() > 0 &&
                                              std::isfinite(voxel.x() + voxel.y() + voxel.z())),
                "options.voxel_size: each of its three sizes must be above 0");
  return absl::OkStatus();
}

Effort EffortOf(const v1::Job& job) {
  if (job.options().effort() == v1::EFFORT_FAST) return Effort::kFast;
  return job.options().effort() == v1::EFFORT_BEST ? Effort::kBest : Effort::kDefault;
}

bool WantsOutput(const v1::Job& job, v1::OutputKind kind) {
  return std::ranges::any_of(job.outputs(),
                             [kind](const auto& request) { return request.kind() == kind; });
}

}  // namespace gibbs::jobs
