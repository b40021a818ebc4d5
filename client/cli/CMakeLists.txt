find_package(nlohmann_json REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

# The commands that read captures, without their flags.
add_library(rocprofd_capture_commands STATIC
  annotate.cc
  att_inspect.cc
  capture_actions.cc
  report_json.cc
  report_text.cc
  output.cc
  sampling_options.cc)
target_link_libraries(rocprofd_capture_commands PUBLIC rocprofd_export nlohmann_json::nlohmann_json)
rocprofd_fuzzer(capture_fuzzer.cc rocprofd_capture_commands PkgConfig::XXHASH)

add_executable(rocprofctl capture_commands.cc main.cc)
target_link_libraries(rocprofctl PRIVATE rocprofd_capture_commands CLI11::CLI11)

# The commands that start programs or talk to the daemon.
target_sources(rocprofctl PRIVATE
  agent_environment.cc
  capture_output.cc
  daemon_commands.cc
  doctor.cc
  group_witness.cc
  host_results.cc
  interrupts.cc
  launch.cc
  local_checks.cc
  node_listing.cc
  private_daemon.cc
  process_runner.cc
  recorder.cc
  relay.cc
  remote_command.cc
  session_control.cc
  session_flags.cc
  session_options.cc
  session_view.cc
  snapshot.cc
  thread_trace_options.cc)
target_link_libraries(rocprofctl PRIVATE rocprofd_merge)

# hang and top.
target_sources(rocprofctl PRIVATE
  activity_json.cc
  activity_source.cc
  hang.cc
  hang_text.cc
  terminal.cc
  top.cc
  top_text.cc)
target_link_libraries(rocprofctl PRIVATE rocprofd_activity)
