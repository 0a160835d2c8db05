#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <type_traits>
#include <vector>

#include "engine/mrf/message_scale.h"

namespace gibbs::mrf {

enum class MessageKernel { kPotts, kTwoScans, kBand, kLowerEnvelope, kCheapEntries };

template <class T>
struct CheapEntry {
  int label;
  int level;  // The index of `cost` in ScaledMatrix::levels.
  T cost;
};

// For each receiving label, the sending labels that cost less than the cap.
template <class T>
using SparseColumns = std::vector<std::vector<CheapEntry<T>>>;

// A scaled cost as a lane's value. Costs are at least zero, so conversion rounds integers down.
template <class T>
T ToLane(double scaled, double limit) {
  return static_cast<T>(std::min(scaled, limit));
}

// A label matrix in the units and form that the message kernels use.
template <class T>
struct ScaledMatrix {
  ScaledMatrix(const LabelMatrix& matrix, const MessageScale& scale)
      : labels(matrix.labels()),
        slope(ScaleEntry(matrix.slope(), scale)),
        cap(ScaleEntry(matrix.cap(), scale)),
        edge_limit(static_cast<T>(scale.edge_limit)),
        has_forbidden(matrix.has_forbidden()) {
    // Beyond this radius the scalar envelope beats the vector band.
    constexpr int kMaxBandRadius = 48 * 8 / sizeof(T);
    if (matrix.shape() == LabelMatrix::Shape::kPotts) {
      kernel = MessageKernel::kPotts;
    } else if (matrix.shape() == LabelMatrix::Shape::kTruncatedLinear) {
      kernel = MessageKernel::kTwoScans;
    } else if (matrix.shape() == LabelMatrix::Shape::kTruncatedQuadratic) {
      while (radius + 1 < labels && 1.0 * slope * (radius + 1) * (radius + 1) < cap) ++radius;
      kernel = radius <= kMaxBandRadius ? MessageKernel::kBand : MessageKernel::kLowerEnvelope;
    }
    if (kernel == MessageKernel::kCheapEntries || scale.lane == LaneType::kFloat) {
      ListCheapEntries(matrix, scale);
    }
  }

  // An upper bound on the memory of the lists.
  static double Bytes(int labels) { return 2.0 * labels * labels * 2 * sizeof(CheapEntry<T>); }

  int labels;
  T slope;
  T cap;
  T edge_limit;
  bool has_forbidden;
  MessageKernel kernel = MessageKernel::kCheapEntries;
  int radius = 0;
  std::array<SparseColumns<T>, 2> cheap;  // As given, and transposed.
  std::vector<T> levels;  // For sum-product: the distinct cheap costs, if they are few.

 private:
  static T ScaleEntry(double entry, const MessageScale& scale) {
    // A whole multiple must not fall one short through the rounding of its scale.
    constexpr double kNudge = std::is_integral_v<T> ? 1 + 0x1p-50 : 1;
    return ToLane<T>(entry * scale.matrix_scale * kNudge, std::numeric_limits<T>::max());
  }

  void ListCheapEntries(const LabelMatrix& matrix, const MessageScale& scale) {
    const auto for_each_cheap = [&](auto use) {
      for (int a = 0; a < labels; ++a) {
        ThrowIfCancelled();
        for (int b = 0; b < labels; ++b) {
          if (matrix(a, b) == kForbidden) continue;
          const T cost = ScaleEntry(matrix(a, b) - matrix.minimum(), scale);
          if (cost < cap || has_forbidden) use(a, b, cost);
        }
      }
    };
    if (scale.lane == LaneType::kFloat) {
      constexpr size_t kMostLevels = 512;
      std::set<T> distinct;
      for_each_cheap([&](int /*a*/, int /*b*/, T cost) {
        if (distinct.size() <= kMostLevels) distinct.insert(cost);
      });
      if (distinct.size() <= kMostLevels) levels.assign(distinct.begin(), distinct.end());
    }
    cheap.fill(SparseColumns<T>(labels));
    for_each_cheap([&](int a, int b, T cost) {
      const auto level =
          static_cast<int>(std::lower_bound(levels.begin(), levels.end(), cost) - levels.begin());
      cheap[0][b].push_back({a, level, cost});
      cheap[1][a].push_back({b, level, cost});
    });
  }
};

}  // namespace gibbs::mrf
