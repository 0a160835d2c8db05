#include "engine/motion/registration/map_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <optional>

#include "engine/core/parallel.h"
#include "engine/motion/first_guesses.h"
#include "engine/motion/registration/global_motion.h"
#include "engine/motion/registration/shift_search.h"

namespace gibbs::motion {
namespace {

constexpr int64_t kJudgedPixels = 80'000;
constexpr int64_t kJudgedVoxels = 400'000;
constexpr int64_t kSearchedPixels = 20'000;

int FinestWithin(const std::vector<Level>& levels, int64_t pixels) {
  int index = 0;
  while (index + 1 < std::ssize(levels) &&
         std::min(levels[index].fixed.grey.extent().pixels(),
                  levels[index].moving.grey.extent().pixels()) > pixels)
    ++index;
  return index;
}

// Every rotation that is a multiple of `step` up to `most` degrees either way, at each zoom.
std::vector<Pose> Poses(int step, int most, std::initializer_list<double> zooms) {
  std::vector<Pose> poses;
  for (const double zoom : zooms) {
    for (int degrees = -most; degrees <= most && degrees < 180; degrees += step)
      poses.push_back({1.0 * degrees, zoom});
  }
  return poses;
}

// Of the grey above its mean, in the original's pixels.
Eigen::Vector3d CentreOfMass(const Scan& scan) {
  const Extent extent = scan.grey.extent();
  Eigen::Vector4d sum = 1e-9 * Centre(extent).homogeneous();
  for (int row = 0; row < extent.rows(); ++row) {
    for (int x = 0; x < extent.width; ++x) {
      if (scan.grey.Row(row)[x] > 0)
        sum += Eigen::Vector4i(x, row % extent.height, row / extent.height, 1).cast<double>();
    }
  }
  return sum.hnormalized().cwiseProduct(scan.scale);
}

class MapSearch {
 public:
  MapSearch(const Scene& scene, MotionModel model, int judged, RunControl& control)
      : scene_(scene),
        model_(model),
        control_(control),
        stage_(control, "search"),
        judged_(judged),
        coarsest_(static_cast<int>(scene.levels.size()) - 1) {}

  FoundMap Run() && {
    const VoxelMap placed = scene_.moving_to_world.inverse() * scene_.fixed_to_world;
    best_ = Judged(placed, INFINITY);

    Report(0);
    Dimensions(scene_.levels[0].fixed.grey.extent()) == 2 ? SearchImages() : SearchVolumes(placed);
    if (best_.map == placed) best_ = Judged(placed, 0);
    Report(1);
    return best_;
  }

 private:
  void SearchImages() {
    const int searched = std::max(judged_, FinestWithin(scene_.levels, kSearchedPixels));
    const auto try_poses = [&](int level, const std::vector<Pose>& poses, int most) {
      if (!best_.verdict.IsCertain())
        Consider(SearchShifts(scene_.levels[level], poses, most), level);
    };
    Consider({{VoxelMap::Identity()}}, coarsest_);
    try_poses(searched, {Pose()}, 4);
    if (model_ == MotionModel::kTranslation || IsClear() || judged_ > scene_.JudgedLevel()) return;
    Report(0.1);
    try_poses(searched, Poses(4, 12, {1}), 4);
    if (IsClear()) return;
    const Level& level = scene_.levels[judged_];
    if (const std::optional<Homography> map =
            GuessFromFeatures(level.fixed.grey, level.moving.grey, model_))
      Consider(
          {{level.moving.ToOriginal() * AsVoxelMap(*map) * level.fixed.ToOriginal().inverse()}},
          judged_);
    if (IsClear()) return;
    Report(0.4);
    if (model_ != MotionModel::kRigid)
      try_poses(searched, Poses(4, 4, {0.8, 0.86, 0.93, 1.08, 1.16, 1.25}), 4);
    if (!IsClear()) try_poses(std::min(searched + 1, coarsest_), Poses(6, 180, {1}), 6);
  }

  void SearchVolumes(const VoxelMap& placed) {
    constexpr double kTurn = 25 * std::numbers::pi / 180;
    constexpr size_t kRefined = 6;
    Consider({{placed, true}, {placed, false}}, coarsest_);
    if (IsClear()) return;
    Report(0.2);
    const Level& level = scene_.levels[coarsest_];
    const auto in_world = [](const VoxelMap& to_world, const Eigen::Vector3d& voxel) {
      return Eigen::Vector3d((to_world * voxel.homogeneous()).head<3>());
    };
    const Eigen::Vector3d from = in_world(scene_.fixed_to_world, CentreOfMass(level.fixed));
    const Eigen::Vector3d to = in_world(scene_.moving_to_world, CentreOfMass(level.moving));
    const double stride =
        2.5 * VoxelSize(scene_.fixed_to_world * level.fixed.ToOriginal()).minCoeff();
    const auto lattice = [](int index) {
      return Eigen::Vector3d(
          Eigen::Vector3i(index % 3 - 1, index / 3 % 3 - 1, index / 9 - 1).cast<double>());
    };
    std::vector<Guess> guesses(model_ == MotionModel::kTranslation ? 27 : 27 * 27);
    const Resampler source(level.moving.grey);
    ParallelFor(static_cast<int>(guesses.size()), [&](int index) {
      const Eigen::Vector3d turn = kTurn * lattice((index / 27 + 13) % 27);
      const Eigen::Affine3d motion =
          Eigen::Translation3d(to + stride * lattice(index % 27)) *
          Eigen::AngleAxisd(turn.norm(),
                            turn.isZero() ? Eigen::Vector3d::UnitX() : turn.normalized()) *
          Eigen::Translation3d(-from);
      const VoxelMap map =
          scene_.moving_to_world.inverse() * motion.matrix() * scene_.fixed_to_world;
      const VoxelMap local = level.Localized(map);
      Image domain;
      const Image warped = level.Overlay(
          source, [&](int /*row*/, Image& positions) { MapPositions(local, positions); }, domain);
      guesses[index] = {map, false,
                        -CorrelateLocally(level.fixed.grey, warped, domain, false).energy};
    });
    std::ranges::stable_sort(guesses, std::greater(), &Guess::score);
    guesses.resize(kRefined);
    Consider(guesses, coarsest_);
  }

  bool IsClear() const { return best_.verdict.IsBeyondDoubt(); }

  // Whether a guess at this level would only lead to the refined map that is the best so far.
  bool RepeatsBest(const Guess& guess, int level) const {
    const Level& own = scene_.levels[level];
    const Eigen::Vector4d centre = Centre(own.fixed.grey.extent()).homogeneous();
    return IsClear() && guess.like_sensors == best_.verdict.like_sensors &&
           ((own.Localized(guess.map) * centre).hnormalized() -
            (own.Localized(best_.map) * centre).hnormalized())
                   .norm() < 1;
  }

  FoundMap Judged(const VoxelMap& map, double merit_to_beat) const {
    const Level& level = scene_.levels[judged_];
    const VoxelMap local = level.Localized(map);
    return {map,
            Judge(
                level, [&](int /*row*/, Image& positions) { MapPositions(local, positions); },
                model_, merit_to_beat),
            judged_};
  }

  // Refines each guess from a level to the judged one, and keeps the best.
  void Consider(const std::vector<Guess>& guesses, int first_level) {
    constexpr double kLeastScoreShare = 0.4;
    constexpr int64_t kTinyPixels = 2000;  // So few fix only the simplest motions.
    for (const Guess& guess : guesses) {
      if (guess.score < kLeastScoreShare * guesses[0].score || RepeatsBest(guess, first_level))
        continue;
      VoxelMap map = guess.map;
      RunControl quiet;
      for (int index = std::max(first_level, judged_); index >= judged_; --index) {
        const Level& level = scene_.levels[index];
        const bool tiny = index > judged_ && level.fixed.grey.extent().pixels() < kTinyPixels;
        GlobalMotion motion(tiny ? std::min(model_, MotionModel::kRigid) : model_, map,
                            scene_.fixed_to_world, scene_.levels[0].fixed.grey.extent());
        Descend(level,
                {.like_sensors = guess.like_sensors,
                 .most_steps = index == judged_ ? 8 : 16,
                 .tolerance = 0.05},
                motion, "", quiet);
        map = motion.map();
      }
      control_.AddIterations(quiet.iterations());
      const FoundMap found = Judged(map, best_.verdict.merit);
      if (found.verdict.merit > best_.verdict.merit) best_ = found;
      if (best_.verdict.IsCertain()) return;
    }
  }

  void Report(double fraction) {
    stage_.Report(fraction, {.data_energy = -best_.verdict.merit}, [&] {
      const Level& level = scene_.levels[judged_];
      const VoxelMap local = level.Localized(best_.map);
      return Thumbnail(
          Resampler(level.moving.grey)
              .Sample(level.fixed.grey.extent(),
                      [&](int /*row*/, Image& positions) { MapPositions(local, positions); }),
          std::identity());
    });
  }

  const Scene& scene_;
  MotionModel model_;
  RunControl& control_;
  Stage stage_;
  int judged_;
  int coarsest_;
  FoundMap best_;
};

}  // namespace

int Scene::JudgedLevel() const {
  return FinestWithin(
      levels, Dimensions(levels[0].fixed.grey.extent()) == 2 ? kJudgedPixels : kJudgedVoxels);
}

FoundMap SearchMap(const Scene& scene, MotionModel model, RunControl& control) {
  std::optional<JobShare> share(std::in_place, control, 0.8);
  FoundMap found = MapSearch(scene, model, scene.JudgedLevel(), control).Run();
  share.reset();
  const int last = std::min(scene.JudgedLevel() + 2, static_cast<int>(scene.levels.size()) - 1);
  for (int level = found.level + 1; level <= last && !found.verdict.IsConvincing(); ++level) {
    FoundMap coarse = MapSearch(scene, model, level, control).Run();
    if (coarse.verdict.IsConvincing()) return coarse;
  }
  return found;
}

}  // namespace gibbs::motion
