cmake_minimum_required(VERSION 3.25)
project(Gibbs VERSION 0.2.0 LANGUAGES C CXX)

option(GIBBS_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(GIBBS_SANITIZE "With clang: AddressSanitizer, UBSan and the fuzz targets" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Designated initialisers leave fields at their defaults on purpose. Without errno and traps, the
# compiler may vectorise loops that compare or take roots; values do not change.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-math-errno -fno-trapping-math)
add_compile_definitions(GIBBS_VERSION="${PROJECT_VERSION}")
add_link_options(-Wl,--as-needed)
if(GIBBS_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr,function
                 -fno-sanitize-recover=all)
  # Tracing every comparison would slow the kernels tenfold.
  add_compile_options(${sanitizers} -fno-sanitize-coverage=trace-cmp,stack-depth -O1 -gline-tables-only)
  add_link_options(${sanitizers})
  # Instrumented for every instruction set, this one file takes longer to build than the engine's rest.
  set_source_files_properties(engine/mrf/grid_messages.cc PROPERTIES
                              COMPILE_DEFINITIONS HWY_COMPILE_ONLY_SCALAR)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(Protobuf MODULE REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(civetweb CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
pkg_check_modules(exif REQUIRED IMPORTED_TARGET libexif)

# Debian ships OpenCV's CMake files only with all of its modules, so the few in use are found here.
find_path(OPENCV_HEADERS opencv2/core.hpp PATH_SUFFIXES opencv4 REQUIRED)
add_library(gibbs_opencv INTERFACE)
target_include_directories(gibbs_opencv SYSTEM INTERFACE ${OPENCV_HEADERS})
foreach(module calib3d features2d imgproc core)
  find_library(OPENCV_${module} opencv_${module} REQUIRED)
  target_link_libraries(gibbs_opencv INTERFACE ${OPENCV_${module}})
endforeach()

# gibbs_library(NAME FOLDER LIBRARY...): the sources in FOLDER, except main.cc, as target gibbs_NAME.
function(gibbs_library name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(gibbs_${name} STATIC ${sources})
  target_include_directories(gibbs_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(gibbs_${name} PUBLIC ${ARGN})
endfunction()

gibbs_library(core engine/core absl::statusor absl::strings absl::function_ref absl::cleanup
              hwy::hwy TBB::tbb Threads::Threads gibbs_opencv)
# Processors with SSSE3 but not SSE4 take the scalar kernels, which saves a fifth of the build.
target_compile_definitions(gibbs_core PUBLIC HWY_DISABLED_TARGETS=HWY_SSSE3)
gibbs_library(mrf engine/mrf gibbs_core)
gibbs_library(variational engine/variational gibbs_core Eigen3::Eigen)
gibbs_library(learning engine/learning gibbs_mrf Eigen3::Eigen)
gibbs_library(restoration engine/restoration gibbs_mrf gibbs_variational)
gibbs_library(motion engine/motion gibbs_mrf gibbs_variational)
gibbs_library(stereo engine/stereo gibbs_motion)
gibbs_library(problems engine/problems gibbs_learning gibbs_restoration gibbs_stereo)

add_subdirectory(proto)

gibbs_library(codecs server/codecs gibbs_core JPEG::JPEG PNG::PNG PkgConfig::exif)
gibbs_library(jobs server/jobs gibbs_problems gibbs_codecs gibbs_proto)
gibbs_library(server server gibbs_jobs gibbs_rpc prometheus-cpp::core absl::time OpenSSL::Crypto)
add_executable(gibbsd server/daemon/main.cc server/daemon/flags.cc server/daemon/status_port.cc)
target_link_libraries(gibbsd gibbs_server gRPC::grpc++_reflection civetweb::civetweb-cpp
                      spdlog::spdlog absl::flags_parse)

gibbs_library(client client gibbs_rpc absl::statusor absl::cleanup absl::random_random absl::time)
gibbs_library(cli client/cli gibbs_client CLI11::CLI11 absl::str_format)
# Parsing a command line is never hot, and CLI11 is slow to optimise.
target_compile_options(gibbs_cli PRIVATE $<$<CONFIG:Release>:-O1>)
add_executable(gibbs client/cli/main.cc)
target_link_libraries(gibbs gibbs_cli gibbs_server)

if(GIBBS_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
