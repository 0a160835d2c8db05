#pragma once

#include <gtest/gtest.h>

#include <Eigen/LU>
#include <map>
#include <string>
#include <vector>

#include "engine/core/driver.h"
#include "engine/motion/exposure.h"
#include "engine/motion/homography.h"
#include "engine/motion/pyramid.h"
#include "tests/support/scenes.h"

namespace gibbs::motion {

// A texture, and the same moved so that the first's point p is the second's map(p).
inline PicturePair Moved(Extent extent, const Homography& map, int margin = 20) {
  const Interpolator texture(GaussianSmoothed(
      WhiteNoise({extent.width + 2 * margin, extent.height + 2 * margin}, 3, 1), 1.5));
  const Homography inward = Similarity(1, margin, margin);
  return {Resample(texture, inward, extent), Resample(texture, inward * map.inverse(), extent)};
}

inline PicturePair Moved(Extent extent, double u, double v) {
  return Moved(extent, Similarity(1, u, v));
}

inline Image Constant(Extent extent, std::vector<double> values) {
  return Fill<float>(extent, static_cast<int>(values.size()),
                     [&](int /*y*/, int /*x*/, int channel) { return values[channel]; });
}

// Runs a job that returns an image. Each stage must report its start and its end, and descend; the
// job's fraction must rise to 1; and watching must not change the result. Returns the stages'
// names.
template <class Job>
std::vector<std::string> CheckTrace(Job job) {
  std::map<int, std::vector<Progress>> stages;
  std::vector<std::string> names;
  double done = 0;
  RunControl watched({.observer = [&](const Progress& progress, auto preview) {
    if (!stages.contains(progress.stage_index)) names.emplace_back(progress.stage);
    stages[progress.stage_index].push_back(progress);
    EXPECT_GE(progress.job_fraction, done);
    EXPECT_FALSE(preview().empty());
    done = progress.job_fraction;
  }});
  RunControl quiet;
  EXPECT_EQ(RootMeanSquare(job(watched), job(quiet)), 0);
  EXPECT_NEAR(done, 1, 1e-9);
  for (const auto& [index, reports] : stages) {
    EXPECT_EQ(reports.front().fraction, 0);
    EXPECT_EQ(reports.back().fraction, 1);
    EXPECT_LE(reports.back().measurement.energy(), reports.front().measurement.energy())
        << "stage " << index;
  }
  return names;
}

}  // namespace gibbs::motion
