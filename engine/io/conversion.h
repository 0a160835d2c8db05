#pragma once

#include <string>

#include "engine/core/planes.h"
#include "engine/io/axes.h"

namespace gibbs::io {

// Copies `count` channels, from `first` on, into planes from channel `to_channel` and row `to_row`.
// Returns whether every sample was kept exactly.
template <class T>
bool CopyToPlanes(const Array& array, const Axes& axes, int first, int count, Planes<T>& planes,
                  int to_channel = 0, int to_row = 0);

// Sets to NaN the samples of that copy, from channel 0 on, which the array stores as `no_data`.
// They are compared in their own type.
void MarkNoData(const Array& array, const Axes& axes, long double no_data, Image& planes);

// `no_data` as samples of a type hold it, if they can. A float holds the nearest.
std::optional<long double> StoredAs(SampleType type, long double no_data);

// How real values become samples. For integers they are multiplied by `gain`, rounded and clamped.
// NaN becomes `no_data`, and a value that would become that takes its neighbour.
struct Rounding {
  double gain = 1;
  std::optional<long double> no_data;
  std::optional<int> greatest;  // Below that of the type.
};

// Appends planes as dense samples, channels last; `alpha`, unless empty, is one more channel.
// Returns how many were clamped.
template <class T>
int64_t AppendSamples(const Planes<T>& planes, const Planes<T>& alpha, SampleType type,
                      Rounding rounding, std::string& bytes);

}  // namespace gibbs::io
