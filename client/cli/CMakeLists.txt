find_package(nlohmann_json REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

# The commands that read captures, without their flags.
add_library(rocprofd_capture_commands STATIC
  captures/annotate.cc
  captures/att_inspect.cc
  captures/capture_actions.cc
  captures/report_json.cc
  captures/report_text.cc
  json.cc
  output.cc
  sessions/sampling_options.cc)
target_link_libraries(rocprofd_capture_commands PUBLIC rocprofd_export nlohmann_json::nlohmann_json)
rocprofd_fuzzer(captures/capture_fuzzer.cc rocprofd_capture_commands PkgConfig::XXHASH)

add_executable(rocprofctl flags/capture_commands.cc main.cc)
target_link_libraries(rocprofctl PRIVATE rocprofd_capture_commands CLI11::CLI11)

# The commands that start programs or talk to the daemon.
target_sources(rocprofctl PRIVATE
  launch/agent_environment.cc
  sessions/capture_output.cc
  flags/daemon_commands.cc
  nodes/doctor.cc
  launch/group_witness.cc
  host_results.cc
  sessions/interrupts.cc
  launch/launch.cc
  nodes/local_checks.cc
  nodes/node_listing.cc
  launch/private_daemon.cc
  launch/process_runner.cc
  sessions/recorder.cc
  launch/relay.cc
  launch/remote_command.cc
  sessions/session_control.cc
  flags/session_flags.cc
  sessions/session_options.cc
  sessions/session_view.cc
  sessions/snapshot.cc
  sessions/thread_trace_options.cc)
target_link_libraries(rocprofctl PRIVATE rocprofd_merge)

# hang and top.
target_sources(rocprofctl PRIVATE
  activity/activity_json.cc
  activity/activity_source.cc
  activity/hang.cc
  activity/hang_text.cc
  activity/terminal.cc
  activity/top.cc
  activity/top_text.cc)
target_link_libraries(rocprofctl PRIVATE rocprofd_activity)
