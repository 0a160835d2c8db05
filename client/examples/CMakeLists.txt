# Programs of your own. With -DGIBBS_URL=... they build Gibbs from git; else they use the installed one.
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

add_executable(files files.cc)
target_link_libraries(files gibbs::engine gibbs::io)

add_executable(own_operator own_operator.cc)
target_link_libraries(own_operator gibbs::engine)
