rocprofd_hip_object(example_object train.hip)
add_executable(rocprofd-example $<TARGET_OBJECTS:example_object>)
target_link_libraries(rocprofd-example PRIVATE example_object rocm-${ROCPROFD_SYSTEM_RUNTIME}::hip)
set_target_properties(rocprofd-example PROPERTIES LINKER_LANGUAGE CXX)

# A program that links this finds ROCTx with dlsym().
add_library(idle_roctx STATIC roctx.c)
target_link_options(idle_roctx
  INTERFACE LINKER:--undefined=roctxMarkA,--export-dynamic-symbol=roctx*)

rocprofd_hip_object(example_job_object job.hip)
add_executable(rocprofd-example-job $<TARGET_OBJECTS:example_job_object>)
target_link_libraries(rocprofd-example-job
  PRIVATE example_job_object idle_roctx rocm-${ROCPROFD_SYSTEM_RUNTIME}::hip)
set_target_properties(rocprofd-example-job PROPERTIES LINKER_LANGUAGE CXX)
if(ROCPROFD_TESTS)
  rocprofd_link_per_runtime(example_job hip idle_roctx)
endif()
