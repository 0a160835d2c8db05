find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)
file(GLOB api CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} gibbs/v1/*.proto)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

set(protos ${api} grpc/health/v1/health.proto)
list(TRANSFORM protos REPLACE "(.*)\\.proto" "${generated}/\\1.pb.cc" OUTPUT_VARIABLE messages)
list(TRANSFORM messages REPLACE "\\.cc$" ".h" OUTPUT_VARIABLE headers)
set(services ${generated}/gibbs/v1/service.grpc.pb.cc ${generated}/grpc/health/v1/health.grpc.pb.cc)
set(protoc protobuf::protoc -I${CMAKE_CURRENT_SOURCE_DIR} -I${GRPC_PROTO_DIR})

add_custom_command(
  OUTPUT ${messages} ${headers} ${services} ${generated}/commented_descriptors.cc
  COMMAND ${protoc} --cpp_out=${generated} ${protos}
  COMMAND ${protoc} --grpc_out=${generated} gibbs/v1/service.proto grpc/health/v1/health.proto
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
  COMMAND ${protoc} --descriptor_set_out=${generated}/api.binpb --include_source_info
          --include_imports gibbs/v1/service.proto
  COMMAND ${CMAKE_COMMAND} -DINPUT=${generated}/api.binpb
          -DOUTPUT=${generated}/commented_descriptors.cc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_descriptors.cmake
  DEPENDS ${api} embed_descriptors.cmake
  COMMENT "Generating the API's code")

gibbs_library(proto . protobuf::libprotobuf absl::strings)
target_sources(gibbs_proto PRIVATE ${messages} ${generated}/commented_descriptors.cc)
target_include_directories(gibbs_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)

add_library(gibbs_rpc STATIC ${services})
target_link_libraries(gibbs_rpc PUBLIC gibbs_proto gRPC::grpc++)
# Generated code only moves bytes, and builds in half the time this way.
target_compile_options(gibbs_proto PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_options(gibbs_rpc PRIVATE $<$<CONFIG:Release>:-O1>)
