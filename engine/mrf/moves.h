#pragma once

#include <memory>
#include <vector>

#include "engine/mrf/best_labeling.h"
#include "engine/mrf/move_cutter.h"

namespace gibbs::mrf {

// Alpha-expansion and alpha-beta swap (Boykov, Veksler and Zabih 2001); an iteration is one move.
// A move looks only at the rows that changed since it last ran, and at more only when its cut
// reaches their edge, so the result is that of cutting the whole image.
class MoveMaking final : public Solver {
 public:
  enum class Kind {
    kExpansion,
    kSwap,
    kSingleCut,  // One swap of a two-label submodular model: its global minimum.
  };

  // Starts from `best`, which must hold a labeling.
  MoveMaking(const Model& model, Kind kind, BestLabeling& best);

  static double Bytes(const ModelSize& size, Kind kind);
  int moves_per_cycle() const { return static_cast<int>(moves_.size()); }

  int Step(int most) override;
  bool MayAbandonSteps() const override { return true; }
  Measurement Measure() override;
  Measurement MeasureStart() override { return best_.measurement(); }
  Image Preview() const override { return LabelThumbnail(best_.labeling()); }

 private:
  struct ScheduledMove {
    Move move;
    int last_run = -1;  // On the clock.
  };

  void Expand(Move move, int last_run);
  void Swap(Move move, int last_run);
  void Cut(Move move, RowRange rows);
  bool CutTouches(RowRange rows) const;
  void Apply(Move move, RowRange rows);
  void FindLabelRows();

  const Model& model_;
  Kind kind_;
  BestLabeling& best_;
  CutScale scale_;
  std::unique_ptr<MoveCutter> cutter_;
  Labeling labeling_;
  std::vector<ScheduledMove> moves_;
  int clock_ = 0;                     // Moves made.
  int last_change_ = 0;               // The last of them to change a label.
  std::vector<int> row_changed_;      // The same for each row.
  std::vector<RowRange> label_rows_;  // For swaps: no node outside these has the label.
};

}  // namespace gibbs::mrf
