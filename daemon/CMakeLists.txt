find_package(spdlog REQUIRED)
pkg_check_modules(DAEMON_LIBRARIES REQUIRED IMPORTED_TARGET re2 libxxhash)
pkg_check_modules(SERVICE_LIBRARIES REQUIRED IMPORTED_TARGET libcrypto libsystemd re2 tomlplusplus)
pkg_check_modules(PCIACCESS REQUIRED IMPORTED_TARGET pciaccess)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-pull)
find_library(CIVETWEB_CPP civetweb-cpp REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)

# rocprofd-cleanup uses this library without the rest.
add_library(rocprofd_cleanups STATIC host/children.cc host/cleanup.cc host/leftover.cc)
target_link_libraries(rocprofd_cleanups PUBLIC rocprofd_base)

# Everything but the configuration and the servers.
add_library(rocprofd_core STATIC
  api/metrics/dispatch_counters.cc
  api/metrics/dispatch_meter.cc
  api/metrics/gpu_time_counters.cc
  api/metrics/kernel_ranking.cc
  api/metrics/readings.cc
  api/metrics/workloads.cc
  host/audit.cc
  host/caller.cc
  host/gpu_processes.cc
  host/gpu_usage.cc
  host/host_monitor.cc
  host/host_threads.cc
  host/identity.cc
  host/inspector.cc
  host/job_numbers.cc
  host/kernel_files.cc
  host/ledger.cc
  host/loaded_libraries.cc
  host/metrics_table.cc
  host/node_limits.cc
  host/occupancy.cc
  host/peer_listener.cc
  host/placement.cc
  host/placement_doubts.cc
  host/placement_query.cc
  host/pod_names.cc
  host/process_memory.cc
  host/process_stat.cc
  host/process_state.cc
  host/process_watch.cc
  host/shared_reading.cc
  host/topology.cc
  ingest/agent_clock.cc
  ingest/communicator_states.cc
  ingest/pause_reader.cc
  ingest/pending_connections.cc
  ingest/producer.cc
  ingest/producer_rounds.cc
  ingest/queue_reading.cc
  ingest/sealed_memory.cc
  ingest/shared_rings.cc
  ingest/tenant_scheduler.cc
  jobs/gpu_time.cc
  jobs/job_book.cc
  jobs/job_record.cc
  jobs/job_sampler.cc
  jobs/job_store.cc
  jobs/process_sample.cc
  process/busy_time.cc
  process/catalog.cc
  process/flight_recorder.cc
  process/history_files.cc
  process/history_ring.cc
  process/losses.cc
  process/name.cc
  process/open_work.cc
  process/outside_reading.cc
  process/process.cc
  process/process_faults.cc
  process/process_life.cc
  process/process_model.cc
  process/processes.cc
  process/progress.cc
  process/queue_positions.cc
  process/work_summary.cc
  runtime/event_loop.cc
  runtime/listener.cc
  runtime/log.cc
  runtime/workers.cc
  sessions/buffer.cc
  sessions/code_collector.cc
  sessions/completeness.cc
  sessions/config.cc
  sessions/kernel_filter.cc
  sessions/process_output.cc
  sessions/reconcile.cc
  sessions/recording.cc
  sessions/regex.cc
  sessions/roster.cc
  sessions/selector.cc
  sessions/session.cc
  sessions/session_starter.cc
  sessions/session_store.cc
  sessions/sessions.cc
  sessions/stored_names.cc
  sources/agent_leases/agent_lease_source.cc
  sources/agent_leases/lease_channel.cc
  sources/agent_leases/lease_holders.cc
  sources/agent_leases/process_leases.cc
  sources/counters/counter_catalogs.cc
  sources/counters/counter_child.cc
  sources/counters/counter_monitor.cc
  sources/counters/counting_provider.cc
  sources/counters/counts_output.cc
  sources/counters/device_counters.cc
  sources/counters/device_counting.cc
  sources/counters/dispatch_counting.cc
  sources/gpu_leases.cc
  sources/lease_plan.cc
  sources/pc_sampling/bar_source.cc
  sources/pc_sampling/debugfs_source.cc
  sources/pc_sampling/outside_code.cc
  sources/pc_sampling/pasid_owners.cc
  sources/pc_sampling/pc_sampling.cc
  sources/pc_sampling/sampling_config.cc
  sources/pc_sampling/sampling_provider.cc
  sources/pc_sampling/sweep.cc
  sources/pc_sampling/wave_layout.cc
  sources/pc_sampling/wave_sampler.cc
  sources/snapshots/auto_snapshots.cc
  sources/snapshots/snapshot.cc
  sources/snapshots/snapshot_provider.cc
  sources/thread_trace/counter_names.cc
  sources/thread_trace/gpu_checks.cc
  sources/thread_trace/settings.cc
  sources/thread_trace/thread_trace.cc
  sources/thread_trace/trace_provider.cc
  storage/block_log.cc
  storage/fetch.cc
  storage/recovery.cc)
target_link_libraries(rocprofd_core
  PUBLIC rocprofd_capture rocprofd_cleanups rocprofd_counters
  PRIVATE spdlog::spdlog PkgConfig::DAEMON_LIBRARIES PkgConfig::PCIACCESS)

add_executable(rocprofd
  api/activity_query.cc
  api/clients.cc
  api/diagnosis.cc
  api/inspection.cc
  api/metrics/collector.cc
  api/metrics/families.cc
  api/metrics/metrics_server.cc
  api/record_messages.cc
  api/record_stream.cc
  api/requests.cc
  api/service.cc
  config/address.cc
  config/config_file.cc
  config/flags.cc
  config/load.cc
  config/node_check.cc
  config/tls_files.cc
  daemon.cc
  main.cc
  reload.cc
  runtime/service_manager.cc
  runtime/sockets.cc)
target_link_libraries(rocprofd PRIVATE rocprofd_core ${GRPC_REFLECTION} rocprofd_grpc CLI11::CLI11
  PkgConfig::SERVICE_LIBRARIES PkgConfig::PROMETHEUS ${CIVETWEB_CPP})

rocprofd_unittests(daemon_unittests LIBRARIES rocprofd_core SOURCES
  api/metrics/kernel_ranking_unittest.cc
  api/metrics/workloads_unittest.cc
  host/ledger_unittest.cc
  host/metrics_table_unittest.cc
  host/placement_unittest.cc
  host/pod_names_unittest.cc
  host/process_memory_unittest.cc
  host/topology_unittest.cc
  ingest/agent_clock_unittest.cc
  ingest/shared_rings_unittest.cc
  ingest/tenant_scheduler_unittest.cc
  jobs/job_book_unittest.cc
  process/busy_time_unittest.cc
  process/history_unittest.cc
  process/id_map_unittest.cc
  process/open_work_unittest.cc
  process/processes_unittest.cc
  process/queue_positions_unittest.cc
  process/work_summary_unittest.cc
  runtime/timed_read_unittest.cc
  runtime/workers_unittest.cc
  sessions/kernel_filter_unittest.cc
  sessions/session_unittest.cc
  sources/gpu_leases_unittest.cc
  sources/pc_sampling/sweep_unittest.cc
  sources/snapshots/snapshot_unittest.cc
  sources/thread_trace/settings_unittest.cc
  storage/fetch_unittest.cc)
rocprofd_unittests(buffer_properties SOURCES sessions/buffer_properties_unittest.cc
  LIBRARIES rocprofd_core rapidcheck)

rocprofd_fuzzer(host/sysfs_fuzzer.cc rocprofd_core)
rocprofd_fuzzer(sessions/control_fuzzer.cc rocprofd_core)
rocprofd_fuzzer(sessions/ring_fuzzer.cc rocprofd_core)
rocprofd_fuzzer(sources/agent_leases/process_leases_fuzzer.cc rocprofd_core)
rocprofd_fuzzer(sources/agent_leases/lease_channel_fuzzer.cc rocprofd_core)
