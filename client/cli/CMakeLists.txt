add_executable(rocprofctl
  annotate.cc
  att_inspect.cc
  capture_actions.cc
  capture_commands.cc
  report_json.cc
  report_text.cc
  main.cc
  output.cc)
target_link_libraries(rocprofctl PRIVATE rocprofd_capture CLI11::CLI11)

find_package(nlohmann_json REQUIRED)
target_link_libraries(rocprofctl PRIVATE rocprofd_export nlohmann_json::nlohmann_json)

# The commands that start programs or talk to the daemon.
target_sources(rocprofctl PRIVATE
  agent_environment.cc
  capture_output.cc
  daemon_commands.cc
  doctor.cc
  group_witness.cc
  interrupts.cc
  launch.cc
  node_listing.cc
  private_daemon.cc
  sampling_options.cc
  session_control.cc
  session_flags.cc
  session_options.cc
  session_view.cc
  thread_trace_options.cc)
target_link_libraries(rocprofctl PRIVATE rocprofd_connection)
