# find_package(Gibbs) gives gibbs::engine, gibbs::io and gibbs::client.
enable_language(C)  # gRPC's package looks for C libraries.
include(${CMAKE_CURRENT_LIST_DIR}/engine-dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/rpc-dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/GibbsTargets.cmake)
