#pragma once

#include <opencv2/core.hpp>

#include "engine/core/planes.h"

namespace gibbs {

// One channel as an OpenCV matrix that shares its memory.
template <class T>
cv::Mat AsMat(const Planes<T>& planes, int channel = 0) {
  return {planes.rows(), planes.width(), cv::DataType<T>::type,
          const_cast<T*>(planes.Row(0, channel)), sizeof(T) * planes.stride() * planes.channels()};
}

}  // namespace gibbs
