find_package(Protobuf REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/rocprofd/v1)
set(protos collectives node counters session records state activity jobs job_state profiler)
list(TRANSFORM protos REPLACE ".+" "${generated}/\\0.pb.cc" OUTPUT_VARIABLE message_sources)
list(TRANSFORM protos REPLACE ".+" "${generated}/\\0.pb.h" OUTPUT_VARIABLE message_headers)
list(TRANSFORM protos REPLACE ".+" "rocprofd/v1/\\0.proto")

add_custom_command(
  OUTPUT ${message_sources} ${message_headers}
         ${generated}/profiler.grpc.pb.cc ${generated}/profiler.grpc.pb.h
  COMMAND protobuf::protoc --cpp_out=${CMAKE_CURRENT_BINARY_DIR} ${protos}
  COMMAND protobuf::protoc --grpc_out=${CMAKE_CURRENT_BINARY_DIR}
          --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} rocprofd/v1/profiler.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${protos})

add_library(rocprofd_messages STATIC ${message_sources})
target_include_directories(rocprofd_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(rocprofd_messages PUBLIC protobuf::libprotobuf)

add_library(rocprofd_grpc STATIC ${generated}/profiler.grpc.pb.cc)
target_link_libraries(rocprofd_grpc PUBLIC rocprofd_messages PkgConfig::GRPC)
