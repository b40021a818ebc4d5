# The virtual GPU. It shares no code with the product, so the two cannot agree on a mistake.

# <linux/kfd_ioctl.h> includes <drm/drm.h>, which Debian ships as <libdrm/drm.h>.
find_path(LIBDRM_INCLUDE_DIR amdgpu.h PATH_SUFFIXES libdrm REQUIRED)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/include)
file(CREATE_LINK ${LIBDRM_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/include/drm SYMBOLIC)

add_library(vgpu_node STATIC
  counters/blocks.cc
  counters/counts_rule.cc
  device/fault.cc
  node/files.cc
  node/hardware.cc
  node/kernel_event.cc
  node/kernel_rules.cc
  node/life_lock.cc
  node/metrics_table.cc
  node/node.cc
  node/process_entry.cc
  node/queue_behaviour.cc
  node/topology.cc
  waves/gauges.cc
  waves/gfxoff.cc
  waves/pc_distribution.cc
  waves/register_files.cc
  waves/shader_array.cc
  waves/wave_registers.cc)
target_link_libraries(vgpu_node PUBLIC Threads::Threads)

add_library(vgpu_driver STATIC
  counters/counter_unit.cc
  device/address_space.cc
  device/aql_packet.cc
  device/aql_queue.cc
  device/aql_ring.cc
  device/code_object.cc
  device/dirty_pages.cc
  device/dispatch_log.cc
  device/engine.cc
  device/event_table.cc
  device/kernel_catalog.cc
  device/pm4_program.cc
  device/queue_incidents.cc
  device/rendezvous.cc
  device/runtime_kernels.cc
  device/sdma_queue.cc
  device/signals.cc
  device/smi_listeners.cc
  driver/buffer_objects.cc
  driver/driver.cc
  driver/memory_manager.cc
  driver/profiler_lock.cc
  driver/queue_manager.cc
  driver/sampling_manager.cc
  driver/shared_buffer.cc
  sqtt/token_buffer.cc
  sqtt/trace_log.cc
  sqtt/trace_unit.cc
  sqtt/wave_tokens.cc
  waves/issue_state.cc
  waves/wave_launcher.cc)
target_include_directories(vgpu_driver SYSTEM PUBLIC
  ${CMAKE_CURRENT_BINARY_DIR}/include ${LIBDRM_INCLUDE_DIR} ${HSA_INCLUDE_DIR})
target_link_libraries(vgpu_driver PUBLIC vgpu_node)

add_library(vgpu_preload SHARED
  preload/device_hooks.cc
  preload/drm_buffer_hooks.cc
  preload/drm_hooks.cc
  preload/file_hooks.cc
  preload/next_functions.cc
  preload/redirected_path.cc
  preload/register_hooks.cc
  preload/trapped_bar.cc)
target_link_libraries(vgpu_preload PRIVATE vgpu_driver)
set_target_properties(vgpu_preload PROPERTIES OUTPUT_NAME rocprofd-vgpu)
rocprofd_make_guest_library(vgpu_preload ${CMAKE_CURRENT_SOURCE_DIR}/preload/exports.map)

add_executable(rocprofd-vgpu launcher/command.cc launcher/main.cc)
target_link_libraries(rocprofd-vgpu PRIVATE vgpu_node CLI11::CLI11)
set_source_files_properties(launcher/main.cc PROPERTIES COMPILE_OPTIONS -O0)  # CLI11 builds slowly.
add_dependencies(rocprofd-vgpu vgpu_preload)

rocprofd_unittests(vgpu_unittests
  SOURCES
    device/address_space_unittest.cc
    device/dispatch_log_unittest.cc
    device/event_table_unittest.cc
    device/sdma_queue_unittest.cc
    node/kernel_rules_unittest.cc
    sqtt/trace_unit_unittest.cc
  LIBRARIES vgpu_driver)
