// Carries fresh messages between the steps, lanes and strips of a skewed grid during one pass.
#if defined(GIBBS_MRF_GRID_SWEEP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GIBBS_MRF_GRID_SWEEP_INL_H
#undef GIBBS_MRF_GRID_SWEEP_INL_H
#else
#define GIBBS_MRF_GRID_SWEEP_INL_H
#endif

#include "engine/core/cancellation.h"
#include "engine/core/pipeline.h"
#include "engine/mrf/messages-inl.h"
#include "engine/mrf/skewed_grid.h"

HWY_BEFORE_NAMESPACE();
namespace gibbs::mrf::HWY_NAMESPACE {

// The messages that reach the pixels of one step, and the tables for those that they send. An
// update reads all that it receives before it sends, because the two share their storage.
template <class T, Topology kTopology>
struct Mailbox {
  using L = Lanes<T>;
  static constexpr int kDirections = Offsets(kTopology).size();

  HWY_INLINE typename L::Vector Received(int direction, ptrdiff_t label) const {
    if (Offsets(kTopology)[direction].dy == 0) return L::Get(table[direction], label);
    // It was sent by the next lane over; the outermost lane hears from the neighbouring strip.
    return hn::IfThenElse(outer_lane, L::All(seam[direction][label]),
                          L::Get(table[direction] + lane_shift, label));
  }

  std::array<T*, kDirections> table;
  std::array<const T*, kDirections> seam;
  ptrdiff_t lane_shift;
  hn::Mask<typename L::Tag> outer_lane;
};

// A backward pass is a forward pass with strips, steps and lanes all reversed. Edges that leave the
// grid have no weight and so carry zeros: borders need no special case.
template <class T, Topology kTopology>
class GridSweep {
  using L = Lanes<T>;
  static constexpr int kDirections = Offsets(kTopology).size();
  static constexpr int kMaxDelay = 3;
  // Two seams alternate between strips; the third stays zero for the first strip of a slice.
  static constexpr int kSeams = 3;

 public:
  explicit GridSweep(const SkewedGrid& grid)
      : grid_(grid),
        table_size_(grid.labels * L::kCount),
        seams_(static_cast<size_t>(kSeams) * kDirections * grid.steps * grid.labels),
        between_slices_(kTopology == Topology::kVolume6
                            ? table_size_ * grid.strips_per_slice * grid.steps
                            : 0) {}

  // Calls `make_update(strip)` once a strip, and its result with (step, mailbox) for every step.
  template <class MakeUpdate>
  void Run(bool backward, MakeUpdate make_update) {
    RunPipeline(grid_.strips(), [&](int turn, PipelineStage& stage) HWY_ATTR {
      const int strip = backward ? grid_.strips() - 1 - turn : turn;
      auto update = make_update(strip);
      RunStrip(turn, backward, stage, update);
    });
  }

 private:
  static constexpr int Delay(int direction) {
    const Offset offset = Offsets(kTopology)[direction];
    return offset.dx + (kTopology == Topology::kGrid8 ? 2 : 1) * offset.dy;
  }

  T* Seam(int index, int direction, int time) {
    return &seams_[((static_cast<size_t>(index) * kDirections + direction) * grid_.steps + time) *
                   grid_.labels];
  }

  template <class Update>
  HWY_INLINE void RunStrip(int turn, bool backward, PipelineStage& stage, Update& update) {
    constexpr int kStepsPerSync = 16;
    const int turn_in_slice = turn % grid_.strips_per_slice;
    const int seam_in = turn_in_slice == 0 ? kSeams - 1 : (turn - 1) % 2;
    const int lag = grid_.skew * grid_.lanes;
    const ptrdiff_t exit_lane = backward ? 0 : L::kCount - 1;
    const int labels = grid_.labels;
    Buffer<T> in_flight(table_size_ * kDirections * kMaxDelay);

    Mailbox<T, kTopology> mail;
    mail.lane_shift = backward ? 1 : -1;
    mail.outer_lane = hn::Iota(typename L::Tag(), 0) == L::All(L::kCount - 1 - exit_lane);
    for (int time = 0; time < grid_.steps; ++time) {
      if (time % kStepsPerSync == 0) {
        stage.Publish(time);
        stage.Await(time + kStepsPerSync + lag + 1);
      }
      ThrowIfCancelled();
#pragma GCC unroll 4
      for (int direction = 0; direction < kDirections; ++direction) {
        mail.seam[direction] = Seam(seam_in, direction, time);
        mail.table[direction] =
            Delay(direction) == 0
                ? &between_slices_[table_size_ * (turn_in_slice * size_t{1} * grid_.steps + time)]
                : &in_flight[table_size_ *
                             (time % std::max(1, Delay(direction)) * kDirections + direction)];
      }
      update(backward ? grid_.steps - 1 - time : time, mail);
#pragma GCC unroll 4
      for (int direction = 0; direction < kDirections; ++direction) {
        const int arrival = time + Delay(direction) - lag;
        if (Offsets(kTopology)[direction].dy == 0 || arrival < 0 || arrival >= grid_.steps)
          continue;
        T* HWY_RESTRICT seam = Seam(turn % 2, direction, arrival);
        const T* HWY_RESTRICT leaving = mail.table[direction] + exit_lane;
        for (int label = 0; label < labels; ++label) seam[label] = leaving[label * L::kCount];
      }
    }
  }

  const SkewedGrid& grid_;
  size_t table_size_;
  Buffer<T> seams_;
  Buffer<T> between_slices_;
};

}  // namespace gibbs::mrf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
