# What gibbs::client links. The installed package reads this file too.
# From version 22 on, only Protobuf's own CMake files know what it links. Debian 12 has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(OpenSSL REQUIRED)
find_package(gRPC CONFIG REQUIRED)
