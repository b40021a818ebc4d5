# The programs that the end-to-end tests run, as tests/rocm-VERSION/NAME.

rocprofd_code_object(kernels kernels.cl)

add_library(hsa_helper STATIC hsa_helper.cc)
target_include_directories(hsa_helper SYSTEM PUBLIC ${HSA_INCLUDE_DIR})
target_link_libraries(hsa_helper PUBLIC Threads::Threads)
add_dependencies(hsa_helper kernels_hsaco)

foreach(name cooperative copy dispatch fault fork interactive lifecycle overflow rendezvous threads
    timestamps)
  rocprofd_hsa_program(hsa_${name} hsa_${name}.cc hsa_helper)
endforeach()

# zlib by name, not by path: a ROCm prefix may bring its own, and either will do.
rocprofd_hsa_program(hsa_replay hsa_replay.cc hsa_helper z)

rocprofd_hip_program(hip_graph hip_graph.hip)
rocprofd_hip_program(hip_streams hip_streams.hip)

add_executable(list_sysfs list_sysfs.cc)
set_target_properties(list_sysfs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
