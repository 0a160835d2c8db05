#pragma once

#include <absl/numeric/int128.h>

#include <array>
#include <cstdint>
#include <vector>

#include "engine/mrf/model.h"

namespace gibbs::mrf {

// A sum of integer terms in one or two binary variables, minimised by QPBO (Hammer, Hansen and
// Simeone 1984; Kolmogorov and Rother 2007).
//
// If every pair is submodular, that is one plain cut. Otherwise each variable gets a second node
// for its negation, and a pair that is not submodular joins one variable to the other's negation,
// which is. Where the two nodes disagree after the cut, the variable is settled: giving all settled
// variables their values never raises the energy of any assignment.
class BinaryEnergy {
 public:
  enum Value : uint8_t { kZero, kOne, kUnsettled };

  struct Solution {
    std::vector<Value> values;
    double bound = 0;  // The roof dual. It is the minimum if all variables are settled.
  };

  // With room for `pairs` calls of AddPair.
  BinaryEnergy(int variables, size_t pairs);

  static double Bytes(int variables, int64_t pairs);

  void AddUnary(int variable, int64_t at_zero, int64_t at_one);
  // `costs` is indexed by 2 * the first's value + the second's.
  void AddPair(Edge variables, std::array<int64_t, 4> costs);

  bool submodular() const { return submodular_; }
  Solution Minimize() const;

 private:
  struct Pair {
    Edge variables;
    int64_t forward;   // Paid if the first is 1 and the second 0,
    int64_t backward;  // and the other way round.
    bool negated;      // The second variable is.
  };

  // E = constant - sum of gain * value + the pairs.
  absl::int128 constant_ = 0;
  std::vector<int64_t> gains_;
  std::vector<Pair> pairs_;
  bool submodular_ = true;
};

}  // namespace gibbs::mrf
