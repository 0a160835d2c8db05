#pragma once

#include <memory>

#include "engine/mrf/best_labeling.h"
#include "engine/mrf/site_sweeper.h"
#include "engine/mrf/solve.h"

namespace gibbs::mrf {

struct CoolingSchedule {
  Cooling cooling = Cooling::kGeometric;
  double start = 0;
  double end = 0;
  int sweeps = 0;

  // `start` at sweep 0, `end` at the last, and zero from then on.
  double Temperature(int sweep) const;
};

// Simulated annealing with a Gibbs sampler (Geman and Geman 1984) for as long as the schedule
// lasts, then iterated conditional modes (Besag 1986). An iteration is one sweep.
class LocalSearch final : public Solver {
 public:
  // Starts from `best`. Ends when a sweep at temperature 0 changes at most `change_rate` of the
  // labels.
  LocalSearch(const Model& model, CoolingSchedule schedule, double change_rate, uint64_t seed,
              BestLabeling& best);

  static double Bytes(const ModelSize& size);

  int Step(int most) override;
  Measurement Measure() override;
  Measurement MeasureStart() override { return best_.measurement(); }
  Image Preview() const override { return LabelThumbnail(best_.labeling()); }

 private:
  CoolingSchedule schedule_;
  double changes_at_rest_;
  RandomStream random_;
  BestLabeling& best_;
  std::unique_ptr<SiteSweeper> sweeper_;
  Labeling labeling_;
  int sweeps_ = 0;
  bool at_rest_ = false;
};

}  // namespace gibbs::mrf
