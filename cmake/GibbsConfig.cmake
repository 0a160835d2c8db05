# find_package(Gibbs) gives gibbs::engine, gibbs::io and gibbs::client.
enable_language(C)  # gRPC's package looks for C libraries.
include(${CMAKE_CURRENT_LIST_DIR}/engine-dependencies.cmake)
find_package(Protobuf MODULE REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(gRPC CONFIG REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/GibbsTargets.cmake)
