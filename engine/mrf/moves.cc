#include "engine/mrf/moves.h"

#include <bit>
#include <cmath>

#include "engine/mrf/row_bands.h"

namespace gibbs::mrf {
namespace {

constexpr int kMarginRows = 8;

RowRange Union(RowRange a, RowRange b) {
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

}  // namespace

MoveMaking::MoveMaking(const Model& model, Kind kind, BestLabeling& best)
    : model_(model),
      kind_(kind),
      best_(best),
      scale_(ChooseCutScale(model, 2)),
      cutter_(MakeMoveCutter(model, scale_, kind != Kind::kSingleCut)),
      labeling_(best.labeling().Clone()),
      row_changed_(model.extent().rows(), 0) {
  for (int first = 0; first < model.labels(); ++first) {
    const int end = kind == Kind::kExpansion ? first + 1 : model.labels();
    for (int second = kind == Kind::kExpansion ? first : first + 1; second < end; ++second) {
      moves_.push_back({{static_cast<Label>(first), static_cast<Label>(second)}});
    }
  }
}

double MoveMaking::Bytes(const ModelSize& size, Kind kind) {
  return MoveCutterBytes(size, kind != Kind::kSingleCut) + 2 * Labeling::Bytes(size.extent, 1) +
         1.0 * sizeof(ScheduledMove) * size.labels * size.labels + 4.0 * size.extent.rows();
}

int MoveMaking::Step(int /*most*/) {
  // Once every other move has followed the last change, none can help.
  if (clock_ >= last_change_ + moves_per_cycle()) return 0;
  ScheduledMove& next = moves_[clock_ % moves_.size()];
  if (kind_ == Kind::kExpansion) {
    Expand(next.move, next.last_run);
  } else if (kind_ == Kind::kSwap) {
    if (&next == moves_.data()) FindLabelRows();
    Swap(next.move, next.last_run);
  } else {
    Cut(next.move, {0, labeling_.rows()});
    Apply(next.move, {0, labeling_.rows()});
  }
  next.last_run = clock_++;
  return 1;
}

Measurement MoveMaking::Measure() {
  const Measurement energy = best_.Offer(labeling_);
  if (kind_ == Kind::kSingleCut && clock_ > 0 && std::isfinite(energy.energy())) {
    const double loss = scale_.exact ? 0 : RoundingLoss(model_, scale_, labeling_);
    best_.OfferBound(std::max(energy.constant, energy.energy() - loss));
  }
  return best_.measurement();
}

void MoveMaking::Expand(Move move, int last_run) {
  const int rows = labeling_.rows();
  const int reach = RowReach(model_.extent(), model_.topology());
  const int margin = std::max(kMarginRows, 2 * reach);
  const auto widen = [rows](RowRange range, int by) { return range.Widened(by).Within(rows); };
  for (int row = 0; row < rows; ++row) {
    if (row_changed_[row] <= last_run) continue;
    RowRange window = {row, row + 1};
    for (; row < std::min(rows, window.end + 4 * margin); ++row) {
      if (row_changed_[row] > last_run) window.end = row + 1;
    }
    for (int by = margin;; by *= 4) {
      window = widen(window, by);
      Cut(move, window);
      const bool top = window.begin > 0 && CutTouches({window.begin, window.begin + reach});
      const bool bottom = window.end < rows && CutTouches({window.end - reach, window.end});
      if (!top && !bottom) break;
    }
    Apply(move, window);
    row = window.end == rows ? rows : window.end - reach - 1;
  }
}

void MoveMaking::Swap(Move move, int last_run) {
  const RowRange rows = Union(label_rows_[move.first], label_rows_[move.second]);
  if (rows.begin >= rows.end) return;
  const int reach = RowReach(model_.extent(), model_.topology());
  const auto changes = row_changed_.begin();
  if (*std::max_element(changes + std::max(0, rows.begin - reach),
                        changes + std::min(labeling_.rows(), rows.end + reach)) <= last_run) {
    return;
  }
  Cut(move, rows);
  Apply(move, rows);
  for (int row = rows.begin; row < rows.end; ++row) {
    if (row_changed_[row] != clock_) continue;
    for (const Label label : {move.first, move.second})
      label_rows_[label] = Union(label_rows_[label], {row, row + 1});
  }
}

void MoveMaking::Cut(Move move, RowRange rows) {
  while (!cutter_->Cut(move, labeling_, rows)) {
    cutter_.reset();
    scale_ = ChooseCutScale(model_, 2 * scale_.capacity_bytes);
    cutter_ = MakeMoveCutter(model_, scale_, kind_ != Kind::kSingleCut);
  }
}

bool MoveMaking::CutTouches(RowRange rows) const {
  const int words = DivideRoundingUp(labeling_.width(), 64);
  for (int row = rows.begin; row < rows.end; ++row) {
    const uint64_t* side = cutter_->SourceSide(row);
    if (std::any_of(side, side + words, [](uint64_t bits) { return bits != 0; })) return true;
  }
  return false;
}

void MoveMaking::Apply(Move move, RowRange rows) {
  const int width = labeling_.width();
  ForEachRowIn(rows, labeling_.extent(), 1, [&](int row) {
    const uint64_t* side = cutter_->SourceSide(row);
    Label* labels = labeling_.Row(row);
    bool changed = false;
    for (int start = 0; start < width; start += 64) {
      const uint64_t bits = side[start / 64];
      uint64_t candidates = bits;
      if (!move.is_expansion()) {
        // Only where the side disagrees with the label.
        uint64_t has_second = 0;
        for (int i = 0; i < std::min(64, width - start); ++i)
          has_second |= uint64_t{labels[start + i] == move.second} << i;
        candidates ^= has_second;
      }
      for (; candidates != 0; candidates &= candidates - 1) {
        const int i = std::countr_zero(candidates);
        Label& label = labels[start + i];
        const Label chosen =
            ((bits >> i) & 1) != 0 ? move.SourceLabel(label) : move.SinkLabel(label);
        changed |= std::exchange(label, chosen) != chosen;
      }
    }
    if (changed) row_changed_[row] = clock_;
  });
  last_change_ = std::max(
      last_change_, *std::max_element(&row_changed_[rows.begin], &row_changed_[rows.end - 1] + 1));
}

void MoveMaking::FindLabelRows() {
  label_rows_.assign(model_.labels(), {labeling_.rows(), 0});
  for (int row = 0; row < labeling_.rows(); ++row) {
    ThrowIfCancelled();
    for (const Label label : std::span(labeling_.Row(row), labeling_.width())) {
      RowRange& rows = label_rows_[label];
      if (rows.end <= row) rows = Union(rows, {row, row + 1});
    }
  }
}

}  // namespace gibbs::mrf
