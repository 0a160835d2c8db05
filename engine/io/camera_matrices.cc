#include "engine/io/camera_matrices.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <opencv2/calib3d.hpp>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/opencv_view.h"

namespace gibbs::io {
namespace {

using Numbers = std::vector<double>;
using Names = std::initializer_list<absl::string_view>;

// KITTI's text and OpenCV's YAML, XML and JSON differ only in punctuation: numbers follow a name,
// or the word "data" if the name is that of an "opencv-matrix". OpenCV's own parser recurses
// without bound, so it is not given a client's file.
class Words {
 public:
  explicit Words(absl::string_view text) {
    for (const absl::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
      for (const absl::string_view word :
           absl::StrSplit(line.substr(0, line.find('#')), absl::ByAnyChar(" \t[]{},;:=\"'<>!"),
                          absl::SkipEmpty()))
        words_.push_back(absl::AsciiStrToLower(word));
    }
  }

  bool Has(Names names) const { return Find(names, words_.begin()) != words_.end(); }

  // The numbers of the one of these names that is there, which must be one of these counts.
  absl::StatusOr<Numbers> Read(Names names, std::initializer_list<size_t> counts) const {
    const auto name = Find(names, words_.begin());
    GIBBS_REQUIRE(name != words_.end(), "it has no matrix ", *names.begin());
    Numbers numbers = NumbersAfter(name);
    GIBBS_REQUIRE(std::ranges::count(counts, numbers.size()) > 0, *names.begin(), " has ",
                  numbers.size(), " finite numbers with a decimal point, not ", *counts.begin());
    for (auto again = Find(names, name + 1); again != words_.end(); again = Find(names, again + 1))
      GIBBS_REQUIRE(NumbersAfter(again) == numbers, *names.begin(),
                    " is given twice, with different values");
    return numbers;
  }

 private:
  using Place = std::vector<std::string>::const_iterator;

  Place Find(Names names, Place from) const {
    return std::find_first_of(from, words_.end(), names.begin(), names.end(),
                              [](const std::string& word, absl::string_view name) {
                                return absl::EqualsIgnoreCase(word, name);
                              });
  }

  Numbers NumbersAfter(Place name) const {
    Place at = name + 1;
    if (at != words_.end() && (*at == "type_id" || *at == "opencv-matrix"))
      at = std::min(Find({"data"}, at), words_.end() - 1) + 1;
    Numbers numbers;
    for (double value = 0;
         at != words_.end() && absl::SimpleAtod(*at, &value) && std::abs(value) < 1e9; ++at)
      numbers.push_back(value);
    return numbers;
  }

  std::vector<std::string> words_;
};

// Of two rectified cameras' 3 x 4 matrices, whose last columns hold -focal times their positions.
absl::StatusOr<Calibration> FromProjections(const Numbers& left, const Numbers& right) {
  GIBBS_REQUIRE(std::min({left[0], left[5], right[0]}) > 0, "the focal lengths must be above 0");
  const double baseline = left[3] / left[0] - right[3] / right[0];
  GIBBS_REQUIRE(std::abs(baseline) > std::abs(left[7] - right[7]) / left[5],
                "the cameras must stand side by side, not above each other or in one place");
  GIBBS_REQUIRE(baseline > 0, "the second camera is the left one; swap the cameras and the images");
  return Calibration{.focal_x = left[0],
                     .focal_y = left[5],
                     .centre_x = left[2],
                     .centre_y = left[6],
                     .disparity_offset = right[2] - left[2],
                     .baseline = baseline};
}

absl::StatusOr<Calibration> ReadProjections(const Words& words, Names left, Names right) {
  GIBBS_ASSIGN_OR_RETURN(const Numbers first, words.Read(left, {12}));
  GIBBS_ASSIGN_OR_RETURN(const Numbers second, words.Read(right, {12}));
  return FromProjections(first, second);
}

absl::StatusOr<Rectification> ReadCamera(const Words& words, Names camera, Names distortion) {
  Rectification raw;
  GIBBS_ASSIGN_OR_RETURN(raw.camera, words.Read(camera, {9}));
  GIBBS_ASSIGN_OR_RETURN(raw.distortion, words.Read(distortion, {5, 4, 8, 12, 14}));
  GIBBS_REQUIRE(std::min(raw.camera[0], raw.camera[4]) >= 1, "the focal lengths of ",
                *camera.begin(), " must be at least 1 pixel");
  return raw;
}

absl::StatusOr<Calibration> ReadRawPair(const Words& words, Extent extent) {
  std::array<Rectification, 2> views;
  GIBBS_ASSIGN_OR_RETURN(views[0],
                         ReadCamera(words, {"M1", "K1", "cameraMatrix1"}, {"D1", "distCoeffs1"}));
  GIBBS_ASSIGN_OR_RETURN(views[1],
                         ReadCamera(words, {"M2", "K2", "cameraMatrix2"}, {"D2", "distCoeffs2"}));
  GIBBS_ASSIGN_OR_RETURN(const Numbers turn, words.Read({"R"}, {9, 3}));
  GIBBS_ASSIGN_OR_RETURN(const Numbers shift, words.Read({"T"}, {3}));
  cv::Matx33d rotation;
  turn.size() == 3 ? cv::Rodrigues(turn, rotation) : void(rotation = cv::Matx33d(turn.data()));
  GIBBS_REQUIRE(cv::norm(rotation * rotation.t() - cv::Matx33d::eye()) < 1e-2 &&
                    cv::determinant(rotation) > 0,
                "R is not a rotation");
  GIBBS_REQUIRE(cv::norm(shift) > 1e-9, "T is zero, but the cameras must stand apart");
  std::array<cv::Matx33d, 2> rotations;
  std::array<cv::Matx34d, 2> projections;
  // With alpha 0, every rectified pixel shows a part of the raw image.
  cv::stereoRectify(cv::Matx33d(views[0].camera.data()), views[0].distortion,
                    cv::Matx33d(views[1].camera.data()), views[1].distortion,
                    {extent.width, extent.height}, rotation, cv::Vec3d(shift.data()), rotations[0],
                    rotations[1], projections[0], projections[1], cv::noArray(),
                    cv::CALIB_ZERO_DISPARITY, 0);
  for (const int side : {0, 1}) {
    GIBBS_REQUIRE(cv::checkRange(projections[side], true, nullptr, -1e12, 1e12) &&
                      projections[side](0, 0) > 1e-3,
                  "its cameras cannot be rectified for images of this size");
    views[side].rotation.assign(std::begin(rotations[side].val), std::end(rotations[side].val));
    views[side].projection.assign(std::begin(projections[side].val),
                                  std::end(projections[side].val));
  }
  GIBBS_ASSIGN_OR_RETURN(Calibration calibration,
                         FromProjections(views[0].projection, views[1].projection));
  calibration.rectifications = std::move(views);
  return calibration;
}

absl::Status CheckSize(const Words& words, Extent extent, bool colour) {
  const auto check = [&](Names names, const Numbers& needed) -> absl::Status {
    if (!words.Has(names)) return absl::OkStatus();
    GIBBS_ASSIGN_OR_RETURN(const Numbers size, words.Read(names, {needed.size()}));
    GIBBS_REQUIRE(size == needed, "it is for images of another size than ", extent.height, " x ",
                  extent.width);
    return absl::OkStatus();
  };
  const Numbers size = {1.0 * extent.width, 1.0 * extent.height};
  GIBBS_RETURN_IF_ERROR(check({"image_width"}, {size[0]}));
  GIBBS_RETURN_IF_ERROR(check({"image_height"}, {size[1]}));
  return check({"imageSize", "image_size", colour ? "S_rect_02" : "S_rect_00"}, size);
}

}  // namespace

absl::StatusOr<Calibration> ReadCameraMatrices(absl::string_view text, Extent extent, bool colour) {
  const Words words(text);
  GIBBS_RETURN_IF_ERROR(CheckSize(words, extent, colour));
  if (words.Has({"M1", "K1", "cameraMatrix1", "R", "T"})) return ReadRawPair(words, extent);
  // KITTI counts its cameras from 0, and OpenCV from 1.
  const bool grey_pair = words.Has({"P0", "P_rect_00"});
  if (words.Has({"P3", "P_rect_03"}) && (colour || !grey_pair))
    return ReadProjections(words, {"P2", "P_rect_02"}, {"P3", "P_rect_03"});
  if (grey_pair) return ReadProjections(words, {"P0", "P_rect_00"}, {"P1", "P_rect_01"});
  GIBBS_REQUIRE(words.Has({"P1", "P2"}),
                "it has no line cam0=, as Middlebury's calib.txt has, nor KITTI's P0 and P1, nor "
                "OpenCV's M1, D1, M2, D2, R and T");
  return ReadProjections(words, {"P1"}, {"P2"});
}

Image Rectification::Flow(Extent extent) const {
  Image flow(extent, 2);
  cv::initUndistortRectifyMap(cv::Matx33d(camera.data()), distortion, cv::Matx33d(rotation.data()),
                              cv::Matx34d(projection.data()), {extent.width, extent.height},
                              CV_32FC1, AsMat(flow, 0), AsMat(flow, 1));
  for (int y = 0; y < extent.height; ++y) {
    for (int x = 0; x < extent.width; ++x) {
      flow.Row(y, 0)[x] -= static_cast<float>(x);
      flow.Row(y, 1)[x] -= static_cast<float>(y);
    }
  }
  return flow;
}

}  // namespace gibbs::io
