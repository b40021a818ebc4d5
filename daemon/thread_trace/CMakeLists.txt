target_sources(rocprofd_core PRIVATE
  counter_names.cc
  gpu_checks.cc
  settings.cc
  thread_trace.cc
  trace_channel.cc
  trace_holders.cc
  traced_process.cc)

rocprofd_unittests(thread_trace_settings_unittests
  SOURCES settings_unittest.cc LIBRARIES rocprofd_core)
rocprofd_fuzzer(trace_channel_fuzzer.cc rocprofd_core)
rocprofd_fuzzer(traced_process_fuzzer.cc rocprofd_core)
