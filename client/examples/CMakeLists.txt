# A program of your own. With -DGIBBS_URL=... it builds Gibbs from git; else it uses the installed one.
cmake_minimum_required(VERSION 3.25)
project(Example CXX)

if(GIBBS_URL)
  include(FetchContent)
  FetchContent_Declare(Gibbs GIT_REPOSITORY ${GIBBS_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Gibbs)
else()
  find_package(Gibbs REQUIRED)
endif()

add_executable(denoise denoise.cc)
target_link_libraries(denoise gibbs::engine gibbs::client)
