# What gibbs::engine and gibbs::io link. The installed package reads this file too.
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

if(NOT TARGET gibbs::formats)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(gibbs_formats REQUIRED IMPORTED_TARGET libisal libjpeg libpng libtiff-4
                    libwebp libwebpdemux libwebpmux pugixml zlib)
  # Debian's CMake files for libnifti name files that are not there.
  find_path(NIFTI_HEADERS nifti2_io.h PATH_SUFFIXES nifti REQUIRED)
  find_library(NIFTI_LIBRARY nifti2 REQUIRED)
  add_library(gibbs::formats INTERFACE IMPORTED)
  target_include_directories(gibbs::formats INTERFACE ${NIFTI_HEADERS})
  target_link_libraries(gibbs::formats INTERFACE PkgConfig::gibbs_formats ${NIFTI_LIBRARY})
endif()
