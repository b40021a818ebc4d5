find_package(nlohmann_json REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

# The commands that read captures, without their flags, so that the fuzzer can call them.
add_library(rocprofd_capture_commands STATIC
  captures/annotate.cc
  captures/annotate_json.cc
  captures/att_inspect.cc
  captures/capture_actions.cc
  captures/cost_columns.cc
  captures/counters_json.cc
  captures/diff_json.cc
  captures/diff_text.cc
  captures/export_output.cc
  captures/listing_text.cc
  captures/query.cc
  captures/report_json.cc
  captures/report_text.cc
  captures/stall_json.cc
  hints.cc
  interrupts.cc
  json.cc
  output.cc)
target_link_libraries(rocprofd_capture_commands PUBLIC rocprofd_export nlohmann_json::nlohmann_json)
rocprofd_fuzzer(captures/capture_fuzzer.cc rocprofd_capture_commands PkgConfig::XXHASH)

add_executable(rocprofctl
  activity/activity_json.cc
  activity/activity_source.cc
  activity/collective_text.cc
  activity/hang.cc
  activity/hang_inquiry.cc
  activity/hang_text.cc
  activity/host_text.cc
  activity/jobs.cc
  activity/jobs_view.cc
  activity/process_text.cc
  activity/terminal.cc
  activity/top.cc
  activity/top_text.cc
  capture_file.cc
  captures/merge.cc
  flags/capture_commands.cc
  flags/daemon_commands.cc
  flags/input_file.cc
  flags/rocprofv3_flags.cc
  flags/session_flags.cc
  flags/suggestions.cc
  flags/words.cc
  host_results.cc
  launch/early_save.cc
  launch/group_signal_detector.cc
  launch/launch.cc
  launch/process_runner.cc
  launch/relay.cc
  launch/remote_command.cc
  local/agent_environment.cc
  local/container_flags.cc
  local/private_daemon.cc
  nodes/counter_listing.cc
  nodes/doctor.cc
  nodes/local_checks.cc
  nodes/node_listing.cc
  sessions/capture_output.cc
  sessions/counting_options.cc
  sessions/destination.cc
  sessions/option_parsing.cc
  sessions/recorder.cc
  sessions/sampling_options.cc
  sessions/session_control.cc
  sessions/session_options.cc
  sessions/session_view.cc
  sessions/snapshot.cc
  sessions/thread_trace_options.cc)
target_link_libraries(rocprofctl
  PRIVATE rocprofd_activity rocprofd_capture_commands rocprofd_merge CLI11::CLI11)
