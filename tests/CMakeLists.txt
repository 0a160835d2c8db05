find_package(GTest CONFIG REQUIRED)
find_package(Boost CONFIG REQUIRED)
include(GoogleTest)

gibbs_library(test_support support gibbs_problems GTest::gmock_main)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS engine/*_test.cc)
add_executable(gibbs_tests ${sources})
target_link_libraries(gibbs_tests gibbs_test_support gibbs_io Boost::headers)
target_compile_options(gibbs_tests PRIVATE $<$<CONFIG:Release>:-O1>)
# Boost's edge iterator sets off a false warning.
set_source_files_properties(engine/mrf/cuts_test.cc engine/mrf/lifting_test.cc
                            PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
gtest_discover_tests(gibbs_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 900)
if(GIBBS_ENGINE_ONLY)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS server/*_test.cc)
target_sources(gibbs_tests PRIVATE ${sources})
target_link_libraries(gibbs_tests gibbs_server)

# Debian's interpreter is the one that sees Debian's Python packages.
find_program(GIBBS_PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB suites CONFIGURE_DEPENDS e2e/test_*.py)
foreach(suite ${suites})
  get_filename_component(name ${suite} NAME_WE)
  add_test(NAME e2e.${name} COMMAND ${GIBBS_PYTHON} -B -m pytest -q -p no:cacheprovider ${suite})
  set_tests_properties(e2e.${name} PROPERTIES
                       ENVIRONMENT GIBBS_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} TIMEOUT 600)
endforeach()

# All headers compile together, so no name is defined twice in one namespace.
file(GLOB_RECURSE headers RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
     ../engine/*.h ../proto/*.h ../server/*.h ../client/*.h)
list(FILTER headers EXCLUDE REGEX "-inl\\.h$|node_modules")
list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"\n")
string(JOIN "" includes ${headers})
file(CONFIGURE OUTPUT all_headers.cc CONTENT "${includes}")
add_library(gibbs_all_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.cc)
target_link_libraries(gibbs_all_headers gibbs_server gibbs_cli)

add_subdirectory(bench)
# So that the linter sees it. Its own project builds it in `make test-installed`.
add_executable(gibbs_example EXCLUDE_FROM_ALL ../client/examples/denoise.cc)
target_link_libraries(gibbs_example gibbs::engine gibbs::client)
add_executable(gibbs_files_example EXCLUDE_FROM_ALL ../client/examples/files.cc)
target_link_libraries(gibbs_files_example gibbs::engine gibbs::io)
add_executable(gibbs_own_operator ../client/examples/own_operator.cc)
target_link_libraries(gibbs_own_operator gibbs::engine)
add_test(NAME example.own_operator COMMAND gibbs_own_operator)
if(GIBBS_SANITIZE)
  add_subdirectory(fuzz)
endif()

# ThreadSanitizer cannot share a build with the others, and needs only the scheduler.
add_executable(gibbs_race_tests EXCLUDE_FROM_ALL server/scheduler_test.cc 
               ../server/scheduling/scheduler.cc)
target_include_directories(gibbs_race_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(gibbs_race_tests PRIVATE -fsanitize=thread -g)
target_link_options(gibbs_race_tests PRIVATE -fsanitize=thread)
target_link_libraries(gibbs_race_tests GTest::gmock_main absl::statusor absl::time)
