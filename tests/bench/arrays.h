#pragma once

#include <chrono>
#include <string>

#include "client/cli/files.h"
#include "engine/io/codec.h"
#include "engine/io/conversion.h"
#include "engine/io/formats.h"

namespace gibbs {

// An NPY file of rows x columns [x channels]. Throws if it cannot be read.
inline Image LoadPlanes(const std::string& path) {
  const std::string file = cli::ReadFile(path).value();
  const io::Array array = io::DecodeFile(file).value();
  const io::Axes axes(array.info.shape, 2);
  Image image(axes.extent, axes.channels);
  io::CopyToPlanes(array, axes, 0, axes.channels, image);
  return image;
}

template <class Work>
double Seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace gibbs
