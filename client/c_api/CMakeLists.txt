add_library(rocprofd_c_api SHARED
  batch_builder.cc
  boundary.cc
  buffer.cc
  completeness.cc
  options.cc
  reading_api.cc
  session.cc
  session_api.cc
  thread_trace.cc)
add_library(rocprofd::rocprofd ALIAS rocprofd_c_api)
target_link_libraries(rocprofd_c_api PRIVATE rocprofd_connection)

# Never unloaded: gRPC's threads and protobuf's registry keep pointers into it.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(rocprofd_c_api PRIVATE
  LINKER:--version-script=${exports},--as-needed,-z,defs,-z,nodelete)
# The ABI only grows, so SOVERSION does not follow the project's version.
set_target_properties(rocprofd_c_api PROPERTIES
  OUTPUT_NAME rocprofd EXPORT_NAME rocprofd SOVERSION 1 VERSION 1.${PROJECT_VERSION}
  LINK_DEPENDS ${exports})

rocprofd_unittests(c_api_unittests SOURCES c_api_unittest.cc LIBRARIES rocprofd::rocprofd)
