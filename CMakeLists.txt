cmake_minimum_required(VERSION 3.25)
project(Gibbs VERSION 0.3.0 LANGUAGES C CXX)

option(GIBBS_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(GIBBS_ENGINE_ONLY "Build only gibbs::engine and gibbs::io, which need no gRPC" OFF)
option(GIBBS_SANITIZE "With clang: AddressSanitizer, UBSan and the fuzz targets" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
elseif(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O3)  # Unoptimised kernels are of no use to the project that includes this one.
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
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -gline-tables-only)
  add_link_options(${sanitizers})
  set_source_files_properties(engine/core/buffer.cc PROPERTIES COMPILE_DEFINITIONS GIBBS_SANITIZE)
  # With every check, these unrolled kernels take longer to build than all the rest. They keep those of
  # bounds, freed memory and arithmetic.
  set_source_files_properties(
    engine/mrf/grid_flow.cc engine/mrf/grid_messages.cc engine/restoration/blocks/dct_frame.cc
    PROPERTIES COMPILE_OPTIONS
    "-fno-sanitize=pointer-overflow,alignment,null,object-size;-fno-sanitize-address-use-after-scope")
  # Instrumenting every instruction set takes too long. The widest vectors reach furthest.
  set(unused_targets "(HWY_SSSE3|HWY_SSE4|HWY_AVX2)")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # The kernels keep vectors in arrays, which SVE's have no size for. Those processors have NEON too.
  set(unused_targets "(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
  # Highway 1.0 marks NEON code as crypto, and GCC inlines it only into code that is too. No such
  # instruction is used, so the one target serves every processor.
  add_compile_options(-march=armv8-a+crypto -DHWY_COMPILE_ONLY_STATIC)
else()
  # Processors with SSSE3 but not SSE4 take the scalar kernels, which saves a fifth of the build.
  set(unused_targets HWY_SSSE3)
endif()

include(GNUInstallDirs)
include(cmake/engine-dependencies.cmake)

# gibbs_library(NAME FOLDER LIBRARY...): the sources in and below FOLDER as target gibbs_NAME, except
# main.cc and the inner folders that are targets or programs of their own.
function(gibbs_library name folder)
  cmake_path(ABSOLUTE_PATH folder NORMALIZE)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "^(main\\.cc$|(cli|daemon|examples|jobs)/)")
  list(TRANSFORM sources PREPEND ${folder}/)
  add_library(gibbs_${name} STATIC ${sources})
  target_include_directories(gibbs_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_features(gibbs_${name} PUBLIC cxx_std_20)
  target_link_libraries(gibbs_${name} PUBLIC ${ARGN})
endfunction()

gibbs_library(core engine/core absl::statusor absl::strings absl::function_ref absl::cleanup
              hwy::hwy TBB::tbb Threads::Threads gibbs::opencv)
target_compile_definitions(gibbs_core PUBLIC $<BUILD_INTERFACE:HWY_DISABLED_TARGETS=${unused_targets}>)
gibbs_library(io engine/io gibbs_core gibbs::formats absl::str_format)
add_library(gibbs::io ALIAS gibbs_io)
# stb_image has functions that go unused.
set_source_files_properties(engine/io/formats/bmp.cc PROPERTIES COMPILE_OPTIONS -Wno-unused-function)
gibbs_library(mrf engine/mrf gibbs_core)
gibbs_library(variational engine/variational gibbs_core Eigen3::Eigen)
gibbs_library(labeling engine/labeling gibbs_mrf Eigen3::Eigen)
gibbs_library(motion engine/motion gibbs_mrf gibbs_variational)
gibbs_library(restoration engine/restoration gibbs_motion)
set(weights_folder ${PROJECT_SOURCE_DIR}/engine/restoration/learnt)
file(GLOB weights ${weights_folder}/*.f16)
set_source_files_properties(engine/restoration/learnt/weights.cc PROPERTIES OBJECT_DEPENDS "${weights}"
                            COMPILE_DEFINITIONS GIBBS_WEIGHTS_FOLDER="${weights_folder}")
gibbs_library(stereo engine/stereo gibbs_motion)
gibbs_library(tomography engine/tomography gibbs_restoration)
gibbs_library(problems engine/problems gibbs_labeling gibbs_stereo gibbs_tomography)
add_library(gibbs_engine INTERFACE)
target_link_libraries(gibbs_engine INTERFACE gibbs_problems)
add_library(gibbs::engine ALIAS gibbs_engine)

if(GIBBS_BUILD_TESTS)
  enable_testing()
endif()
if(GIBBS_ENGINE_ONLY)
  if(GIBBS_BUILD_TESTS)
    add_subdirectory(tests)
  endif()
  return()
endif()

find_package(PkgConfig REQUIRED)
include(cmake/rpc-dependencies.cmake)
find_package(prometheus-cpp CONFIG REQUIRED)
pkg_check_modules(event REQUIRED IMPORTED_TARGET libevent_extra libevent_core libevent_pthreads)
find_package(spdlog CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

add_subdirectory(proto)

gibbs_library(jobs server/jobs gibbs_problems gibbs_io gibbs_proto)
gibbs_library(server server gibbs_jobs gibbs_rpc prometheus-cpp::core absl::time
              absl::synchronization absl::random_random OpenSSL::SSL)
file(GLOB daemon CONFIGURE_DEPENDS server/daemon/*.cc)
add_executable(gibbsd ${daemon})
target_link_libraries(gibbsd gibbs_server gRPC::grpc++_reflection PkgConfig::event
                      spdlog::spdlog absl::flags_parse)

gibbs_library(client client gibbs_rpc absl::statusor absl::cleanup absl::random_random absl::time
              OpenSSL::SSL)
add_library(gibbs::client ALIAS gibbs_client)
gibbs_library(cli client/cli gibbs_client gibbs_io CLI11::CLI11 OpenSSL::Crypto)
# Parsing a command line is never hot, and CLI11 is slow to optimise.
target_compile_options(gibbs_cli PRIVATE $<$<CONFIG:Release>:-O1>)
add_executable(gibbs client/cli/main.cc)
target_link_libraries(gibbs gibbs_cli gibbs_server)

include(cmake/packaging.cmake)

if(GIBBS_BUILD_TESTS)
  add_subdirectory(tests)
endif()
