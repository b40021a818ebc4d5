rocprofd_hip_object(example_object train.hip)
add_executable(rocprofd-example $<TARGET_OBJECTS:example_object>)
target_link_libraries(rocprofd-example PRIVATE example_object rocm-${ROCPROFD_SYSTEM_RUNTIME}::hip)
set_target_properties(rocprofd-example PROPERTIES LINKER_LANGUAGE CXX)
