# The programs that the end-to-end tests run, as tests/rocm-VERSION/NAME.

rocprofd_code_object(kernels kernels.cl)
rocprofd_code_object(long_kernel long_kernel.cl)

add_library(hsa_helper STATIC hsa_helper.cc)
target_include_directories(hsa_helper SYSTEM PUBLIC ${HSA_INCLUDE_DIR})
# So that the benchmark's baseline pays for no call between the helper's own functions.
target_compile_options(hsa_helper PRIVATE -fno-semantic-interposition)
target_link_libraries(hsa_helper PUBLIC Threads::Threads)
add_dependencies(hsa_helper kernels_hsaco)

foreach(name busy cooperative copy dispatch fault fork interactive lifecycle overflow rendezvous
    threads timestamps)
  rocprofd_hsa_program(hsa_${name} hsa_${name}.cc hsa_helper)
endforeach()

# zlib by name, not by path: a ROCm prefix may bring its own, and either will do.
rocprofd_hsa_program(hsa_replay hsa_replay.cc hsa_helper z)

rocprofd_hsa_program(hsa_hazard hsa_hazard.cc hsa_helper)
rocprofd_hsa_program(hsa_incident hsa_incident.cc hsa_helper)

rocprofd_hsa_program(hsa_contend hsa_contend.cc hsa_helper)
rocprofd_hsa_program(hsa_hold hsa_hold.cc hsa_helper)
rocprofd_hsa_program(hsa_producer hsa_producer.cc hsa_helper)

rocprofd_hip_program(hip_cooperative hip_cooperative.hip)
rocprofd_hip_program(hip_copies hip_copies.hip idle_roctx)
rocprofd_hip_program(hip_exhaust hip_exhaust.hip)
rocprofd_hip_program(hip_graph hip_graph.hip)
rocprofd_hip_program(hip_identities hip_identities.hip roctx)
rocprofd_hip_program(hip_incident hip_incident.hip)
rocprofd_hip_program(hip_streams hip_streams.hip)

add_executable(list_sysfs list_sysfs.cc)
set_target_properties(list_sysfs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

rocprofd_hsa_program(hsa_habits hsa_habits.cc hsa_helper)
rocprofd_hsa_program(hsa_stall hsa_stall.cc hsa_helper idle_roctx)
rocprofd_hsa_program(hsa_guest hsa_guest.cc hsa_helper idle_roctx)

add_library(module_host_object OBJECT module_host.cc)
rocprofd_link_per_runtime(module_host loader)
add_library(roctx SHARED roctx.cc)
add_library(quiet_roctx SHARED ${PROJECT_SOURCE_DIR}/examples/hip/roctx.c)
add_library(other_tool SHARED other_tool.cc)
target_include_directories(other_tool SYSTEM PRIVATE ${HSA_INCLUDE_DIR})
# Left without libstdc++, so that a ROCm prefix can bring its own.
foreach(target roctx quiet_roctx other_tool)
  target_link_options(${target} PRIVATE LINKER:--as-needed)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

rocprofd_hip_object(marked_module_object marked_module.hip)
foreach(version ${ROCPROFD_RUNTIMES})
  add_library(marked_module-${version} MODULE $<TARGET_OBJECTS:marked_module_object>)
  add_dependencies(marked_module-${version} marked_module_object)
  target_link_libraries(marked_module-${version} PRIVATE rocm-${version}::hip
    $<IF:$<STREQUAL:${version},7>,${ROCPROFD_ROCM7_LIBRARIES}/libroctx64.so.4,roctx>)
  target_link_options(module_host-${version} PRIVATE LINKER:--as-needed)
  set_target_properties(marked_module-${version} PROPERTIES OUTPUT_NAME marked_module
    LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/rocm-${version})
endforeach()

rocprofd_hsa_program(hsa_chaos hsa_chaos.cc hsa_helper)
rocprofd_hsa_program(hsa_steady hsa_steady.cc hsa_helper)
add_executable(bad_agent bad_agent.cc)
add_library(stepped_clock SHARED stepped_clock.cc)
set_target_properties(bad_agent stepped_clock PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(file_calls MODULE file_calls.cc)
target_link_options(file_calls PRIVATE LINKER:-z,now)
set_target_properties(file_calls PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
rocprofd_hsa_program(hsa_ring hsa_ring.cc hsa_helper)
rocprofd_hsa_program(hsa_virtual_memory hsa_virtual_memory.cc hsa_helper)
rocprofd_hip_program(hip_fills hip_fills.hip)
rocprofd_hip_program(hip_sharing hip_sharing.hip)
