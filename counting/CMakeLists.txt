# It drives the counters with the agent's code, on a runtime that it loads itself.
set(agent ${PROJECT_SOURCE_DIR}/agent-lib)
add_library(rocprofd-counters_object OBJECT
  main.cc
  node_runtime.cc
  profiler_lock.cc
  ${agent}/hsa/devices.cc
  ${agent}/sources/counters/counter_passes.cc
  ${agent}/sources/lease/aqlprofile_library.cc
  ${agent}/sources/lease/command_buffer.cc
  ${agent}/sources/lease/command_queue.cc
  ${agent}/sources/lease/hsa_resources.cc
  ${agent}/sources/lease/private_library.cc
  ${agent}/sources/lease/queue_pool.cc)
target_include_directories(rocprofd-counters_object SYSTEM PRIVATE ${HSA_INCLUDE_DIR})

add_executable(rocprofd-counters $<TARGET_OBJECTS:rocprofd-counters_object>)
target_link_libraries(rocprofd-counters PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(rocprofd-counters PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
add_dependencies(rocprofd rocprofd-counters)

# The tests' ROCm 7, which alone has aqlprofile, needs its own dynamic loader.
if(ROCPROFD_TESTS AND ROCPROFD_ROCM7_ROOT)
  add_executable(rocprofd-counters-7 $<TARGET_OBJECTS:rocprofd-counters_object>)
  target_link_libraries(rocprofd-counters-7 PRIVATE ${CMAKE_DL_LIBS} rocm-7::loader)
  set_target_properties(rocprofd-counters-7 PROPERTIES OUTPUT_NAME rocprofd-counters
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/rocm-7)
endif()
