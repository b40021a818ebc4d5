add_library(rocprofd-agent SHARED
  agent.cc
  core/background_thread.cc
  core/catalog.cc
  core/chunk_pool.cc
  core/code/code_file.cc
  core/code/code_object_uri.cc
  core/code/code_origin.cc
  core/code/code_sender.cc
  core/daemon_socket.cc
  core/environment.cc
  core/given_names.cc
  core/hip_ids.cc
  core/pauses.cc
  core/shared_region.cc
  core/thread_state.cc
  entry_points.cc
  hsa/allocation_map.cc
  hsa/allocations.cc
  hsa/app_signals.cc
  hsa/code_objects.cc
  hsa/copies/copies.cc
  hsa/copies/copy_kernels.cc
  hsa/copies/transfers.cc
  hsa/copy_kernel_names.cc
  hsa/devices.cc
  hsa/dispatch_table.cc
  hsa/gpu_faults.cc
  hsa/other_profilers.cc
  hsa/queues/dispatch_gate.cc
  hsa/queues/intercepted_queue.cc
  hsa/queues/packet_recorder.cc
  hsa/queues/plain_queue.cc
  hsa/queues/queue_hooks.cc
  hsa/queues/queue_watch.cc
  hsa/queues/queues.cc
  hsa/queues/ring_view.cc
  hsa/scratch.cc
  hsa/table_layout.cc
  hsa/ticket.cc
  hsa/work_tracker.cc
  libraries/early_markers.cc
  libraries/hidden_libraries.cc
  libraries/hip_calls.cc
  libraries/hsa_lifetime.cc
  libraries/loaded_object.cc
  libraries/markers.cc
  libraries/next_symbol.cc
  libraries/object_file.cc
  libraries/rccl/communicator.cc
  libraries/rccl/communicators.cc
  libraries/rccl_calls.cc
  libraries/redirections.cc
  probe_controller.cc
  queue_report.cc
  runtime.cc
  sources/counters/counter_passes.cc
  sources/counters/dispatch_counter.cc
  sources/driver_events/driver_events.cc
  sources/driver_events/smi_descriptor.cc
  sources/driver_events/smi_line.cc
  sources/driver_events/smi_stream.cc
  sources/lease/aqlprofile_library.cc
  sources/lease/chunk_writer.cc
  sources/lease/command_buffer.cc
  sources/lease/command_queue.cc
  sources/lease/hsa_resources.cc
  sources/lease/leased_gpu.cc
  sources/lease/leased_gpus.cc
  sources/lease/private_library.cc
  sources/lease/queue_pool.cc
  sources/pc_sampling/gpu_sampling.cc
  sources/pc_sampling/kfd_sampler.cc
  sources/pc_sampling/overrun_guard.cc
  sources/pc_sampling/sampling_api.cc
  sources/thread_trace/aqlprofile_programs.cc
  sources/thread_trace/builtin_programs.cc
  sources/thread_trace/gfx9_programs.cc
  sources/thread_trace/tracer.cc)
target_include_directories(rocprofd-agent SYSTEM PRIVATE ${HSA_INCLUDE_DIR})
target_compile_definitions(rocprofd-agent PRIVATE ROCPROFD_VERSION="${PROJECT_VERSION}")
# Lets the compiler round in one instruction, so that libm is not needed.
target_compile_options(rocprofd-agent PRIVATE -fno-math-errno)
rocprofd_make_guest_library(rocprofd-agent ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# A sanitizer must see the agent's memory and calls, and needs a recent C library anyway.
if(ROCPROFD_SANITIZE)
  string(SUBSTRING ${ROCPROFD_SANITIZE} 0 1 initial)
  target_compile_definitions(rocprofd-agent PRIVATE ROCPROFD_START_SANITIZER=__${initial}san_init)
else()
  target_sources(rocprofd-agent PRIVATE
    core/heap.cc core/portability/copying.cc core/portability/find_object.cc
    core/portability/new_in_glibc.cc)
  add_subdirectory(core/portability)
  target_link_libraries(rocprofd-agent PRIVATE old_libpthread old_libdl)
  # The stubs must never be found at run time.
  set_target_properties(rocprofd-agent PROPERTIES SKIP_BUILD_RPATH ON)
endif()

rocprofd_unittests(code_object_uri_unittests
  SOURCES core/code/code_object_uri.cc core/code/code_object_uri_unittest.cc)

rocprofd_unittests(gfx9_programs_unittests
  SOURCES sources/thread_trace/gfx9_programs.cc sources/thread_trace/gfx9_programs_unittest.cc)

add_library(smi_stream STATIC EXCLUDE_FROM_ALL
  sources/driver_events/smi_line.cc sources/driver_events/smi_stream.cc)
rocprofd_unittests(smi_stream_unittests
  SOURCES sources/driver_events/smi_stream_unittest.cc LIBRARIES smi_stream)
rocprofd_fuzzer(sources/driver_events/smi_stream_fuzzer.cc smi_stream)

function(rocprofd_table_test version headers)
  rocprofd_unittests(table_layout_unittests-${version}
    SOURCES hsa/table_layout.cc hsa/table_layout_unittest.cc LIBRARIES rocprofd_capture)
  # Through a link, since a prefix also has other libraries' headers.
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/rocm-${version})
  file(CREATE_LINK ${headers}/hsa ${CMAKE_CURRENT_BINARY_DIR}/rocm-${version}/hsa SYMBOLIC)
  target_include_directories(table_layout_unittests-${version}
    SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/rocm-${version})
endfunction()

if(ROCPROFD_TESTS)
  rocprofd_table_test(${ROCPROFD_SYSTEM_RUNTIME} ${HSA_INCLUDE_DIR})
  if(ROCPROFD_ROCM6_PREFIX)
    rocprofd_table_test(6.3.3 ${ROCPROFD_ROCM6_PREFIX}/include)
  endif()
  if(ROCPROFD_ROCM7_ROOT)
    rocprofd_table_test(7 ${ROCPROFD_ROCM7_ROOT}/usr/include)
  endif()
endif()

rocprofd_unittests(trap_sample_unittests SOURCES sources/pc_sampling/trap_sample_unittest.cc)
