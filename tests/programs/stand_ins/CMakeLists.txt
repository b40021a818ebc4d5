# HSA tools that play what Debian does not package, as tests/stand_ins/libNAME.so, and the programs
# that run on them. They are written from upstream's behaviour and share no header with the agent,
# so that a misreading in one shows against the other.

add_custom_target(stand_ins)

# stand_in(NAME SOURCE...). Like the agent, it must load beside any runtime's libraries.
function(stand_in name)
  add_library(${name} SHARED ${ARGN})
  target_include_directories(${name} SYSTEM PRIVATE ${HSA_INCLUDE_DIR})
  target_compile_definitions(${name} PRIVATE AMD_INTERNAL_BUILD)  # hsa_api_trace.h needs it.
  # Whoever shares a table gives its slots types of their own.
  set_property(SOURCE ${ARGN} PROPERTY COMPILE_OPTIONS
    -fno-strict-aliasing $<$<BOOL:${ROCPROFD_SANITIZE}>:-fno-sanitize=function>)
  rocprofd_make_guest_library(${name} ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_ins)
  add_dependencies(stand_ins ${name})
endfunction()

stand_in(rocm10 rocm10_table.cc rocm10_queues.cc rocm10_copies.cc)
stand_in(rocm10_queue_users rocm10_queue_users.cc)
target_link_libraries(rocm10_queue_users PRIVATE rocm10)

stand_in(rocprofiler-sdk sdk.cc sdk_copies.cc sdk_inline.cc sdk_legacy.cc)
set_target_properties(rocprofiler-sdk PROPERTIES SOVERSION 1)
stand_in(rocprofiler-sdk-tool sdk_tool.cc)
stand_in(rocprofiler-register register.cc)
set_target_properties(rocprofiler-register PROPERTIES SOVERSION 0)
target_link_libraries(rocprofiler-register PRIVATE rocprofiler-sdk)
stand_in(registering_runtime registering_runtime.cc)
target_link_libraries(registering_runtime PRIVATE rocprofiler-register)

# Like the real aqlprofile, it uses the process's C++ library.
add_library(rude_aqlprofile SHARED rude_aqlprofile.cc)
set_target_properties(rude_aqlprofile PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_ins)
target_compile_options(rude_aqlprofile PRIVATE -fno-sanitize=all)
add_dependencies(stand_ins rude_aqlprofile)

# The client loads the decoder.
add_library(rocprof-trace-decoder MODULE trace_decoder.cc)
set_target_properties(rocprof-trace-decoder PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_ins)
target_compile_options(rocprof-trace-decoder PRIVATE -fno-sanitize=all)
add_dependencies(stand_ins rocprof-trace-decoder)

rocprofd_hsa_program(hsa_long_batches hsa_long_batches.cc hsa_helper)
rocprofd_hsa_program(hsa_mixed_work hsa_mixed_work.cc hsa_helper)
rocprofd_hsa_program(hsa_rocm10_queues hsa_rocm10_queues.cc hsa_helper rocm10)
rocprofd_hsa_program(hsa_rocm10_copies hsa_rocm10_copies.cc hsa_helper rocm10)
add_dependencies(stand_ins hsa_long_batches hsa_mixed_work hsa_rocm10_queues hsa_rocm10_copies)
