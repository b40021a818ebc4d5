find_package(spdlog REQUIRED)
pkg_check_modules(DAEMON_LIBRARIES REQUIRED IMPORTED_TARGET re2 libxxhash)
pkg_check_modules(SERVICE_LIBRARIES REQUIRED IMPORTED_TARGET libcrypto libsystemd re2 tomlplusplus)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)

# Everything but the transport to clients.
add_library(rocprofd_core STATIC
  diagnosis.cc
  event_loop.cc
  listener.cc
  log.cc
  node/end_watch.cc
  node/gpu_processes.cc
  node/gpu_usage.cc
  node/identity.cc
  node/kernel_files.cc
  node/loaded_libraries.cc
  node/process_memory.cc
  node/process_stat.cc
  node/topology.cc
  producers/agent_clock.cc
  producers/live_catalog.cc
  producers/loop_share.cc
  producers/producer.cc
  producers/producers.cc
  producers/rota.cc
  producers/sealed_memory.cc
  producers/shared_rings.cc
  sessions/buffer.cc
  sessions/code_collector.cc
  sessions/completeness.cc
  sessions/config.cc
  sessions/kernel_filter.cc
  sessions/live_session.cc
  sessions/needed_gpus.cc
  sessions/open_work.cc
  sessions/reconcile.cc
  sessions/recording.cc
  sessions/regex.cc
  sessions/roster.cc
  sessions/selector.cc
  sessions/sessions.cc
  sessions/spending.cc
  storage/block_log.cc
  storage/fetch.cc
  storage/recovery.cc
  tenants/audit.cc
  tenants/caller.cc
  tenants/connection_rate.cc
  tenants/ledger.cc
  tenants/placement.cc
  tenants/pod_names.cc)
target_link_libraries(rocprofd_core
  PUBLIC rocprofd_capture rocprofd_leases
  PRIVATE spdlog::spdlog PkgConfig::DAEMON_LIBRARIES)
add_subdirectory(activity)
add_subdirectory(flight)
add_subdirectory(pc_sampling)
add_subdirectory(thread_trace)

add_executable(rocprofd
  config/address.cc
  config/config_file.cc
  config/flags.cc
  config/load.cc
  config/tls_files.cc
  daemon.cc
  main.cc
  rpc/clients.cc
  rpc/record_messages.cc
  rpc/record_stream.cc
  rpc/requests.cc
  rpc/service.cc
  service_manager.cc
  sockets.cc)
target_link_libraries(rocprofd PRIVATE rocprofd_core ${GRPC_REFLECTION} rocprofd_grpc CLI11::CLI11
  PkgConfig::SERVICE_LIBRARIES)
add_subdirectory(metrics)

rocprofd_unittests(daemon_unittests
  SOURCES node/process_memory_unittest.cc node/topology_unittest.cc patient_unittest.cc
          producers/agent_clock_unittest.cc producers/greeting_unittest.cc
          producers/rota_unittest.cc producers/shared_rings_unittest.cc sessions/id_map_unittest.cc
          sessions/kernel_filter_unittest.cc sessions/open_work_unittest.cc
          storage/fetch_unittest.cc tenants/placement_unittest.cc tenants/pod_names_unittest.cc
  LIBRARIES rocprofd_core)

rocprofd_unittests(buffer_properties SOURCES sessions/buffer_properties_unittest.cc
  LIBRARIES rocprofd_core rapidcheck)
rocprofd_fuzzer(node/sysfs_fuzzer.cc rocprofd_core)
rocprofd_fuzzer(producers/control_fuzzer.cc rocprofd_core)
rocprofd_fuzzer(producers/ring_fuzzer.cc rocprofd_core)
