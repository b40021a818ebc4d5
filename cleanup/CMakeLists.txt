add_executable(rocprofd-cleanup
  main.cc
  registers.cc
  switch_off.cc
  switch_off_program.cc
  ../agent-lib/sources/thread_trace/gfx9_programs.cc)
target_include_directories(rocprofd-cleanup SYSTEM PRIVATE ${HSA_INCLUDE_DIR})
target_link_libraries(rocprofd-cleanup PRIVATE rocprofd_cleanups ${CMAKE_DL_LIBS})
set_target_properties(rocprofd-cleanup PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
add_dependencies(rocprofd rocprofd-cleanup)
