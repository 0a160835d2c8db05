# What gibbs::engine links. The installed package reads this file too.
find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)

# Debian ships OpenCV's CMake files only with all of its modules, so the few in use are found here.
if(NOT TARGET gibbs::opencv)
  find_path(OPENCV_HEADERS opencv2/core.hpp PATH_SUFFIXES opencv4 REQUIRED)
  add_library(gibbs::opencv INTERFACE IMPORTED)
  target_include_directories(gibbs::opencv INTERFACE ${OPENCV_HEADERS})
  foreach(module calib3d features2d imgproc core)
    find_library(OPENCV_${module} opencv_${module} REQUIRED)
    target_link_libraries(gibbs::opencv INTERFACE ${OPENCV_${module}})
  endforeach()
endif()
