add_executable(rocprofctl
  capture_commands.cc
  main.cc
  output.cc)
target_link_libraries(rocprofctl PRIVATE rocprofd_capture CLI11::CLI11)
