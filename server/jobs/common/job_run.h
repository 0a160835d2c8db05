#pragma once

#include <functional>
#include <optional>

#include "engine/core/driver.h"
#include "server/jobs/common/output.h"

namespace gibbs::jobs {

// Fills the energy fields that Progress and Summary have in common.
template <class Message>
void SetEnergy(const Measurement& measurement, Message& message) {
  message.set_energy(measurement.energy());
  message.set_data_energy(measurement.data_energy);
  message.set_prior_energy(measurement.prior_energy);
  if (measurement.lower_bound) message.set_lower_bound(*measurement.lower_bound);
}

// Memory in bytes, beyond the encoded inputs, their decoders and the encoders.
struct WorkingMemory {
  double planned = 0;
  double for_validity = 0;  // On top of that, once an input turns out to have invalid samples.
  double reserved = 0;
};

// What a running job decodes, solves and encodes through.
class JobRun {
 public:
  JobRun(RunControl::Options control, OutputSet outputs, WorkingMemory memory,
         std::function<void()> release_inputs)
      : options_(std::move(control)),
        outputs_(std::move(outputs)),
        memory_(memory),
        release_inputs_(std::move(release_inputs)) {}

  // For a job whose needs depend on what it decodes. If they exceed what is reserved, it gets an
  // error to return, and runs again once that much is free.
  absl::Status Reserve(double working_bytes);
  double reserved_bytes() const { return memory_.reserved; }

  // A main input, with its invalid samples and outliers concealed. It may call Reserve().
  absl::StatusOr<io::Picture> Read(const Input& input,
                                   std::optional<double> no_data = std::nullopt);

  // The solve's clock runs between these two: after decoding and before encoding. The encoded
  // inputs are freed when the last time point's starts, unless the solve goes on reading them.
  RunControl& StartSolve(bool reads_inputs = false);
  void EndSolve(const SolveSummary& solve);

  // Calls `run` for each time point, after setting `time` to it, and adds up their summaries.
  absl::Status ForEachTimePoint(int count, int& time,
                                const std::function<absl::Status(JobRun&)>& run);

  v1::Summary& summary() { return summary_; }
  OutputSet& outputs() { return outputs_; }

 private:
  RunControl::Options options_;
  std::optional<RunControl> control_;
  std::optional<JobShare> share_;
  OutputSet outputs_;
  WorkingMemory memory_;
  bool has_invalid_ = false;
  std::function<void()> release_inputs_;
  v1::Summary summary_;
  int points_left_ = 1;
  double start_seconds_ = 0;
  int start_iterations_ = 0;
};

}  // namespace gibbs::jobs
