# The programs and libraries that the end-to-end tests run. Those that use ROCm are built for each
# runtime, as tests/rocm-VERSION/NAME. The others lie in tests/.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

rocprofd_code_object(kernels kernels.cl)
rocprofd_code_object(long_kernel long_kernel.cl)

add_library(hsa_helper STATIC hsa_helper.cc)
target_include_directories(hsa_helper SYSTEM PUBLIC ${HSA_INCLUDE_DIR})
# The benchmark's baseline must pay for no call between the helper's own functions.
target_compile_options(hsa_helper PRIVATE -fno-semantic-interposition)
target_link_libraries(hsa_helper PUBLIC Threads::Threads)
add_dependencies(hsa_helper kernels_hsaco)

foreach(name busy chaos contend cooperative copy dispatch fault fork habits hazard hold incident
    interactive lifecycle overflow producer rendezvous ring steady threads timestamps virtual_memory)
  rocprofd_hsa_program(hsa_${name} hsa_${name}.cc hsa_helper)
endforeach()
rocprofd_hsa_program(hsa_guest hsa_guest.cc hsa_helper idle_roctx)
rocprofd_hsa_program(hsa_stall hsa_stall.cc hsa_helper idle_roctx)
# zlib is named without its path: a ROCm prefix may bring its own, and either will do.
rocprofd_hsa_program(hsa_replay hsa_replay.cc hsa_helper z)

foreach(name cooperative exhaust fills graph incident sharing streams)
  rocprofd_hip_program(hip_${name} hip_${name}.hip)
endforeach()
rocprofd_hip_program(hip_copies hip_copies.hip idle_roctx)
rocprofd_hip_program(hip_identities hip_identities.hip roctx)

add_library(module_host_object OBJECT module_host.cc)
rocprofd_link_per_runtime(module_host loader)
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

add_library(roctx SHARED roctx.cc)
add_library(quiet_roctx SHARED ${PROJECT_SOURCE_DIR}/examples/hip/roctx.c)
add_library(other_tool SHARED other_tool.cc)
target_include_directories(other_tool SYSTEM PRIVATE ${HSA_INCLUDE_DIR})
# These three need no libstdc++, so that a ROCm prefix can bring its own.
foreach(target roctx quiet_roctx other_tool)
  target_link_options(${target} PRIVATE LINKER:--as-needed)
endforeach()

add_executable(bad_agent bad_agent.cc)
add_executable(list_sysfs list_sysfs.cc)
add_library(stepped_clock SHARED stepped_clock.cc)
add_library(file_calls MODULE file_calls.cc)
target_link_options(file_calls PRIVATE LINKER:-z,now)
