// Every function of the HSA dispatch tables: X(id, name, result type, parameters).
//
// Each list is in the order of the newest table that we know. Ids are ours and last for ever; they
// are never slot numbers, which have moved between ROCm releases.
#pragma once

// clang-format off
#define ROCPROFD_HSA_CORE_FUNCTIONS(X) \
  X(1, hsa_init, "hsa_status_t", "") \
  X(2, hsa_shut_down, "hsa_status_t", "") \
  X(3, hsa_system_get_info, "hsa_status_t", "hsa_system_info_t attribute, void* value") \
  X(4, hsa_system_extension_supported, "hsa_status_t", \
    "uint16_t extension, uint16_t version_major, uint16_t version_minor, bool* result") \
  X(5, hsa_system_get_extension_table, "hsa_status_t", \
    "uint16_t extension, uint16_t version_major, uint16_t version_minor, void* table") \
  X(6, hsa_iterate_agents, "hsa_status_t", "function* callback, void* data") \
  X(7, hsa_agent_get_info, "hsa_status_t", \
    "hsa_agent_t agent, hsa_agent_info_t attribute, void* value") \
  X(8, hsa_queue_create, "hsa_status_t", \
    "hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type, function* callback, " \
    "void* data, uint32_t private_segment_size, uint32_t group_segment_size, " \
    "hsa_queue_t** queue") \
  X(9, hsa_soft_queue_create, "hsa_status_t", \
    "hsa_region_t region, uint32_t size, hsa_queue_type32_t type, uint32_t features, " \
    "hsa_signal_t doorbell_signal, hsa_queue_t** queue") \
  X(10, hsa_queue_destroy, "hsa_status_t", "hsa_queue_t* queue") \
  X(11, hsa_queue_inactivate, "hsa_status_t", "hsa_queue_t* queue") \
  X(12, hsa_queue_load_read_index_scacquire, "uint64_t", "const hsa_queue_t* queue") \
  X(13, hsa_queue_load_read_index_relaxed, "uint64_t", "const hsa_queue_t* queue") \
  X(14, hsa_queue_load_write_index_scacquire, "uint64_t", "const hsa_queue_t* queue") \
  X(15, hsa_queue_load_write_index_relaxed, "uint64_t", "const hsa_queue_t* queue") \
  X(16, hsa_queue_store_write_index_relaxed, "void", "const hsa_queue_t* queue, uint64_t value") \
  X(17, hsa_queue_store_write_index_screlease, "void", \
    "const hsa_queue_t* queue, uint64_t value") \
  X(18, hsa_queue_cas_write_index_scacq_screl, "uint64_t", \
    "const hsa_queue_t* queue, uint64_t expected, uint64_t value") \
  X(19, hsa_queue_cas_write_index_scacquire, "uint64_t", \
    "const hsa_queue_t* queue, uint64_t expected, uint64_t value") \
  X(20, hsa_queue_cas_write_index_relaxed, "uint64_t", \
    "const hsa_queue_t* queue, uint64_t expected, uint64_t value") \
  X(21, hsa_queue_cas_write_index_screlease, "uint64_t", \
    "const hsa_queue_t* queue, uint64_t expected, uint64_t value") \
  X(22, hsa_queue_add_write_index_scacq_screl, "uint64_t", \
    "const hsa_queue_t* queue, uint64_t value") \
  X(23, hsa_queue_add_write_index_scacquire, "uint64_t", \
    "const hsa_queue_t* queue, uint64_t value") \
  X(24, hsa_queue_add_write_index_relaxed, "uint64_t", \
    "const hsa_queue_t* queue, uint64_t value") \
  X(25, hsa_queue_add_write_index_screlease, "uint64_t", \
    "const hsa_queue_t* queue, uint64_t value") \
  X(26, hsa_queue_store_read_index_relaxed, "void", "const hsa_queue_t* queue, uint64_t value") \
  X(27, hsa_queue_store_read_index_screlease, "void", "const hsa_queue_t* queue, uint64_t value") \
  X(28, hsa_agent_iterate_regions, "hsa_status_t", \
    "hsa_agent_t agent, function* callback, void* data") \
  X(29, hsa_region_get_info, "hsa_status_t", \
    "hsa_region_t region, hsa_region_info_t attribute, void* value") \
  X(30, hsa_agent_get_exception_policies, "hsa_status_t", \
    "hsa_agent_t agent, hsa_profile_t profile, uint16_t* mask") \
  X(31, hsa_agent_extension_supported, "hsa_status_t", \
    "uint16_t extension, hsa_agent_t agent, uint16_t version_major, uint16_t version_minor, " \
    "bool* result") \
  X(32, hsa_memory_register, "hsa_status_t", "void* ptr, size_t size") \
  X(33, hsa_memory_deregister, "hsa_status_t", "void* ptr, size_t size") \
  X(34, hsa_memory_allocate, "hsa_status_t", "hsa_region_t region, size_t size, void** ptr") \
  X(35, hsa_memory_free, "hsa_status_t", "void* ptr") \
  X(36, hsa_memory_copy, "hsa_status_t", "void* dst, const void* src, size_t size") \
  X(37, hsa_memory_assign_agent, "hsa_status_t", \
    "void* ptr, hsa_agent_t agent, hsa_access_permission_t access") \
  X(38, hsa_signal_create, "hsa_status_t", \
    "hsa_signal_value_t initial_value, uint32_t num_consumers, const hsa_agent_t* consumers, " \
    "hsa_signal_t* signal") \
  X(39, hsa_signal_destroy, "hsa_status_t", "hsa_signal_t signal") \
  X(40, hsa_signal_load_relaxed, "hsa_signal_value_t", "hsa_signal_t signal") \
  X(41, hsa_signal_load_scacquire, "hsa_signal_value_t", "hsa_signal_t signal") \
  X(42, hsa_signal_store_relaxed, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(43, hsa_signal_store_screlease, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(44, hsa_signal_wait_relaxed, "hsa_signal_value_t", \
    "hsa_signal_t signal, hsa_signal_condition_t condition, hsa_signal_value_t compare_value, " \
    "uint64_t timeout_hint, hsa_wait_state_t wait_state_hint") \
  X(45, hsa_signal_wait_scacquire, "hsa_signal_value_t", \
    "hsa_signal_t signal, hsa_signal_condition_t condition, hsa_signal_value_t compare_value, " \
    "uint64_t timeout_hint, hsa_wait_state_t wait_state_hint") \
  X(46, hsa_signal_and_relaxed, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(47, hsa_signal_and_scacquire, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(48, hsa_signal_and_screlease, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(49, hsa_signal_and_scacq_screl, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(50, hsa_signal_or_relaxed, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(51, hsa_signal_or_scacquire, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(52, hsa_signal_or_screlease, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(53, hsa_signal_or_scacq_screl, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(54, hsa_signal_xor_relaxed, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(55, hsa_signal_xor_scacquire, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(56, hsa_signal_xor_screlease, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(57, hsa_signal_xor_scacq_screl, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(58, hsa_signal_exchange_relaxed, "hsa_signal_value_t", \
    "hsa_signal_t signal, hsa_signal_value_t value") \
  X(59, hsa_signal_exchange_scacquire, "hsa_signal_value_t", \
    "hsa_signal_t signal, hsa_signal_value_t value") \
  X(60, hsa_signal_exchange_screlease, "hsa_signal_value_t", \
    "hsa_signal_t signal, hsa_signal_value_t value") \
  X(61, hsa_signal_exchange_scacq_screl, "hsa_signal_value_t", \
    "hsa_signal_t signal, hsa_signal_value_t value") \
  X(62, hsa_signal_add_relaxed, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(63, hsa_signal_add_scacquire, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(64, hsa_signal_add_screlease, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(65, hsa_signal_add_scacq_screl, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(66, hsa_signal_subtract_relaxed, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(67, hsa_signal_subtract_scacquire, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(68, hsa_signal_subtract_screlease, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(69, hsa_signal_subtract_scacq_screl, "void", "hsa_signal_t signal, hsa_signal_value_t value") \
  X(70, hsa_signal_cas_relaxed, "hsa_signal_value_t", \
    "hsa_signal_t signal, hsa_signal_value_t expected, hsa_signal_value_t value") \
  X(71, hsa_signal_cas_scacquire, "hsa_signal_value_t", \
    "hsa_signal_t signal, hsa_signal_value_t expected, hsa_signal_value_t value") \
  X(72, hsa_signal_cas_screlease, "hsa_signal_value_t", \
    "hsa_signal_t signal, hsa_signal_value_t expected, hsa_signal_value_t value") \
  X(73, hsa_signal_cas_scacq_screl, "hsa_signal_value_t", \
    "hsa_signal_t signal, hsa_signal_value_t expected, hsa_signal_value_t value") \
  X(74, hsa_isa_from_name, "hsa_status_t", "const char* name, hsa_isa_t* isa") \
  X(75, hsa_isa_get_info, "hsa_status_t", \
    "hsa_isa_t isa, hsa_isa_info_t attribute, uint32_t index, void* value") \
  X(76, hsa_isa_compatible, "hsa_status_t", \
    "hsa_isa_t code_object_isa, hsa_isa_t agent_isa, bool* result") \
  X(77, hsa_code_object_serialize, "hsa_status_t", \
    "hsa_code_object_t code_object, function* alloc_callback, " \
    "hsa_callback_data_t callback_data, const char* options, void** serialized_code_object, " \
    "size_t* serialized_code_object_size") \
  X(78, hsa_code_object_deserialize, "hsa_status_t", \
    "void* serialized_code_object, size_t serialized_code_object_size, const char* options, " \
    "hsa_code_object_t* code_object") \
  X(79, hsa_code_object_destroy, "hsa_status_t", "hsa_code_object_t code_object") \
  X(80, hsa_code_object_get_info, "hsa_status_t", \
    "hsa_code_object_t code_object, hsa_code_object_info_t attribute, void* value") \
  X(81, hsa_code_object_get_symbol, "hsa_status_t", \
    "hsa_code_object_t code_object, const char* symbol_name, hsa_code_symbol_t* symbol") \
  X(82, hsa_code_symbol_get_info, "hsa_status_t", \
    "hsa_code_symbol_t code_symbol, hsa_code_symbol_info_t attribute, void* value") \
  X(83, hsa_code_object_iterate_symbols, "hsa_status_t", \
    "hsa_code_object_t code_object, function* callback, void* data") \
  X(84, hsa_executable_create, "hsa_status_t", \
    "hsa_profile_t profile, hsa_executable_state_t executable_state, const char* options, " \
    "hsa_executable_t* executable") \
  X(85, hsa_executable_destroy, "hsa_status_t", "hsa_executable_t executable") \
  X(86, hsa_executable_load_code_object, "hsa_status_t", \
    "hsa_executable_t executable, hsa_agent_t agent, hsa_code_object_t code_object, " \
    "const char* options") \
  X(87, hsa_executable_freeze, "hsa_status_t", \
    "hsa_executable_t executable, const char* options") \
  X(88, hsa_executable_get_info, "hsa_status_t", \
    "hsa_executable_t executable, hsa_executable_info_t attribute, void* value") \
  X(89, hsa_executable_global_variable_define, "hsa_status_t", \
    "hsa_executable_t executable, const char* variable_name, void* address") \
  X(90, hsa_executable_agent_global_variable_define, "hsa_status_t", \
    "hsa_executable_t executable, hsa_agent_t agent, const char* variable_name, void* address") \
  X(91, hsa_executable_readonly_variable_define, "hsa_status_t", \
    "hsa_executable_t executable, hsa_agent_t agent, const char* variable_name, void* address") \
  X(92, hsa_executable_validate, "hsa_status_t", "hsa_executable_t executable, uint32_t* result") \
  X(93, hsa_executable_get_symbol, "hsa_status_t", \
    "hsa_executable_t executable, const char* module_name, const char* symbol_name, " \
    "hsa_agent_t agent, int32_t call_convention, hsa_executable_symbol_t* symbol") \
  X(94, hsa_executable_symbol_get_info, "hsa_status_t", \
    "hsa_executable_symbol_t executable_symbol, hsa_executable_symbol_info_t attribute, " \
    "void* value") \
  X(95, hsa_executable_iterate_symbols, "hsa_status_t", \
    "hsa_executable_t executable, function* callback, void* data") \
  X(96, hsa_status_string, "hsa_status_t", "hsa_status_t status, const char** status_string") \
  X(97, hsa_extension_get_name, "hsa_status_t", "uint16_t extension, const char** name") \
  X(98, hsa_system_major_extension_supported, "hsa_status_t", \
    "uint16_t extension, uint16_t version_major, uint16_t* version_minor, bool* result") \
  X(99, hsa_system_get_major_extension_table, "hsa_status_t", \
    "uint16_t extension, uint16_t version_major, size_t table_length, void* table") \
  X(100, hsa_agent_major_extension_supported, "hsa_status_t", \
    "uint16_t extension, hsa_agent_t agent, uint16_t version_major, uint16_t* version_minor, " \
    "bool* result") \
  X(101, hsa_cache_get_info, "hsa_status_t", \
    "hsa_cache_t cache, hsa_cache_info_t attribute, void* value") \
  X(102, hsa_agent_iterate_caches, "hsa_status_t", \
    "hsa_agent_t agent, function* callback, void* data") \
  X(103, hsa_signal_silent_store_relaxed, "void", \
    "hsa_signal_t signal, hsa_signal_value_t value") \
  X(104, hsa_signal_silent_store_screlease, "void", \
    "hsa_signal_t signal, hsa_signal_value_t value") \
  X(105, hsa_signal_group_create, "hsa_status_t", \
    "uint32_t num_signals, const hsa_signal_t* signals, uint32_t num_consumers, " \
    "const hsa_agent_t* consumers, hsa_signal_group_t* signal_group") \
  X(106, hsa_signal_group_destroy, "hsa_status_t", "hsa_signal_group_t signal_group") \
  X(107, hsa_signal_group_wait_any_scacquire, "hsa_status_t", \
    "hsa_signal_group_t signal_group, const hsa_signal_condition_t* conditions, " \
    "const hsa_signal_value_t* compare_values, hsa_wait_state_t wait_state_hint, " \
    "hsa_signal_t* signal, hsa_signal_value_t* value") \
  X(108, hsa_signal_group_wait_any_relaxed, "hsa_status_t", \
    "hsa_signal_group_t signal_group, const hsa_signal_condition_t* conditions, " \
    "const hsa_signal_value_t* compare_values, hsa_wait_state_t wait_state_hint, " \
    "hsa_signal_t* signal, hsa_signal_value_t* value") \
  X(109, hsa_agent_iterate_isas, "hsa_status_t", \
    "hsa_agent_t agent, function* callback, void* data") \
  X(110, hsa_isa_get_info_alt, "hsa_status_t", \
    "hsa_isa_t isa, hsa_isa_info_t attribute, void* value") \
  X(111, hsa_isa_get_exception_policies, "hsa_status_t", \
    "hsa_isa_t isa, hsa_profile_t profile, uint16_t* mask") \
  X(112, hsa_isa_get_round_method, "hsa_status_t", \
    "hsa_isa_t isa, hsa_fp_type_t fp_type, hsa_flush_mode_t flush_mode, " \
    "hsa_round_method_t* round_method") \
  X(113, hsa_wavefront_get_info, "hsa_status_t", \
    "hsa_wavefront_t wavefront, hsa_wavefront_info_t attribute, void* value") \
  X(114, hsa_isa_iterate_wavefronts, "hsa_status_t", \
    "hsa_isa_t isa, function* callback, void* data") \
  X(115, hsa_code_object_get_symbol_from_name, "hsa_status_t", \
    "hsa_code_object_t code_object, const char* module_name, const char* symbol_name, " \
    "hsa_code_symbol_t* symbol") \
  X(116, hsa_code_object_reader_create_from_file, "hsa_status_t", \
    "hsa_file_t file, hsa_code_object_reader_t* code_object_reader") \
  X(117, hsa_code_object_reader_create_from_memory, "hsa_status_t", \
    "const void* code_object, size_t size, hsa_code_object_reader_t* code_object_reader") \
  X(118, hsa_code_object_reader_destroy, "hsa_status_t", \
    "hsa_code_object_reader_t code_object_reader") \
  X(119, hsa_executable_create_alt, "hsa_status_t", \
    "hsa_profile_t profile, hsa_default_float_rounding_mode_t default_float_rounding_mode, " \
    "const char* options, hsa_executable_t* executable") \
  X(120, hsa_executable_load_program_code_object, "hsa_status_t", \
    "hsa_executable_t executable, hsa_code_object_reader_t code_object_reader, " \
    "const char* options, hsa_loaded_code_object_t* loaded_code_object") \
  X(121, hsa_executable_load_agent_code_object, "hsa_status_t", \
    "hsa_executable_t executable, hsa_agent_t agent, " \
    "hsa_code_object_reader_t code_object_reader, const char* options, " \
    "hsa_loaded_code_object_t* loaded_code_object") \
  X(122, hsa_executable_validate_alt, "hsa_status_t", \
    "hsa_executable_t executable, const char* options, uint32_t* result") \
  X(123, hsa_executable_get_symbol_by_name, "hsa_status_t", \
    "hsa_executable_t executable, const char* symbol_name, const hsa_agent_t* agent, " \
    "hsa_executable_symbol_t* symbol") \
  X(124, hsa_executable_iterate_agent_symbols, "hsa_status_t", \
    "hsa_executable_t executable, hsa_agent_t agent, function* callback, void* data") \
  X(125, hsa_executable_iterate_program_symbols, "hsa_status_t", \
    "hsa_executable_t executable, function* callback, void* data")

#define ROCPROFD_HSA_AMD_FUNCTIONS(X) \
  X(200, hsa_amd_coherency_get_type, "hsa_status_t", \
    "hsa_agent_t agent, hsa_amd_coherency_type_t* type") \
  X(201, hsa_amd_coherency_set_type, "hsa_status_t", \
    "hsa_agent_t agent, hsa_amd_coherency_type_t type") \
  X(202, hsa_amd_profiling_set_profiler_enabled, "hsa_status_t", \
    "hsa_queue_t* queue, int enable") \
  X(203, hsa_amd_profiling_async_copy_enable, "hsa_status_t", "bool enable") \
  X(204, hsa_amd_profiling_get_dispatch_time, "hsa_status_t", \
    "hsa_agent_t agent, hsa_signal_t signal, hsa_amd_profiling_dispatch_time_t* time") \
  X(205, hsa_amd_profiling_get_async_copy_time, "hsa_status_t", \
    "hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t* time") \
  X(206, hsa_amd_profiling_convert_tick_to_system_domain, "hsa_status_t", \
    "hsa_agent_t agent, uint64_t agent_tick, uint64_t* system_tick") \
  X(207, hsa_amd_signal_async_handler, "hsa_status_t", \
    "hsa_signal_t signal, hsa_signal_condition_t cond, hsa_signal_value_t value, " \
    "hsa_amd_signal_handler handler, void* arg") \
  X(208, hsa_amd_async_function, "hsa_status_t", "function* callback, void* arg") \
  X(209, hsa_amd_signal_wait_any, "uint32_t", \
    "uint32_t signal_count, hsa_signal_t* signals, hsa_signal_condition_t* conds, " \
    "hsa_signal_value_t* values, uint64_t timeout_hint, hsa_wait_state_t wait_hint, " \
    "hsa_signal_value_t* satisfying_value") \
  X(210, hsa_amd_queue_cu_set_mask, "hsa_status_t", \
    "const hsa_queue_t* queue, uint32_t num_cu_mask_count, const uint32_t* cu_mask") \
  X(211, hsa_amd_memory_pool_get_info, "hsa_status_t", \
    "hsa_amd_memory_pool_t memory_pool, hsa_amd_memory_pool_info_t attribute, void* value") \
  X(212, hsa_amd_agent_iterate_memory_pools, "hsa_status_t", \
    "hsa_agent_t agent, function* callback, void* data") \
  X(213, hsa_amd_memory_pool_allocate, "hsa_status_t", \
    "hsa_amd_memory_pool_t memory_pool, size_t size, uint32_t flags, void** ptr") \
  X(214, hsa_amd_memory_pool_free, "hsa_status_t", "void* ptr") \
  X(215, hsa_amd_memory_async_copy, "hsa_status_t", \
    "void* dst, hsa_agent_t dst_agent, const void* src, hsa_agent_t src_agent, size_t size, " \
    "uint32_t num_dep_signals, const hsa_signal_t* dep_signals, hsa_signal_t completion_signal") \
  X(216, hsa_amd_memory_async_copy_on_engine, "hsa_status_t", \
    "void* dst, hsa_agent_t dst_agent, const void* src, hsa_agent_t src_agent, size_t size, " \
    "uint32_t num_dep_signals, const hsa_signal_t* dep_signals, " \
    "hsa_signal_t completion_signal, hsa_amd_sdma_engine_id_t engine_id, " \
    "bool force_copy_on_sdma") \
  X(217, hsa_amd_memory_copy_engine_status, "hsa_status_t", \
    "hsa_agent_t dst_agent, hsa_agent_t src_agent, uint32_t* engine_ids_mask") \
  X(218, hsa_amd_agent_memory_pool_get_info, "hsa_status_t", \
    "hsa_agent_t agent, hsa_amd_memory_pool_t memory_pool, " \
    "hsa_amd_agent_memory_pool_info_t attribute, void* value") \
  X(219, hsa_amd_agents_allow_access, "hsa_status_t", \
    "uint32_t num_agents, const hsa_agent_t* agents, const uint32_t* flags, const void* ptr") \
  X(220, hsa_amd_memory_pool_can_migrate, "hsa_status_t", \
    "hsa_amd_memory_pool_t src_memory_pool, hsa_amd_memory_pool_t dst_memory_pool, " \
    "bool* result") \
  X(221, hsa_amd_memory_migrate, "hsa_status_t", \
    "const void* ptr, hsa_amd_memory_pool_t memory_pool, uint32_t flags") \
  X(222, hsa_amd_memory_lock, "hsa_status_t", \
    "void* host_ptr, size_t size, hsa_agent_t* agents, int num_agent, void** agent_ptr") \
  X(223, hsa_amd_memory_unlock, "hsa_status_t", "void* host_ptr") \
  X(224, hsa_amd_memory_fill, "hsa_status_t", "void* ptr, uint32_t value, size_t count") \
  X(225, hsa_amd_interop_map_buffer, "hsa_status_t", \
    "uint32_t num_agents, hsa_agent_t* agents, int interop_handle, uint32_t flags, " \
    "size_t* size, void** ptr, size_t* metadata_size, const void** metadata") \
  X(226, hsa_amd_interop_unmap_buffer, "hsa_status_t", "void* ptr") \
  X(227, hsa_amd_image_create, "hsa_status_t", \
    "hsa_agent_t agent, const hsa_ext_image_descriptor_t* image_descriptor, " \
    "const hsa_amd_image_descriptor_t* image_layout, const void* image_data, " \
    "hsa_access_permission_t access_permission, hsa_ext_image_t* image") \
  X(228, hsa_amd_pointer_info, "hsa_status_t", \
    "const void* ptr, hsa_amd_pointer_info_t* info, function* alloc, " \
    "uint32_t* num_agents_accessible, hsa_agent_t** accessible") \
  X(229, hsa_amd_pointer_info_set_userdata, "hsa_status_t", "const void* ptr, void* userdata") \
  X(230, hsa_amd_ipc_memory_create, "hsa_status_t", \
    "void* ptr, size_t len, hsa_amd_ipc_memory_t* handle") \
  X(231, hsa_amd_ipc_memory_attach, "hsa_status_t", \
    "const hsa_amd_ipc_memory_t* handle, size_t len, uint32_t num_agents, " \
    "const hsa_agent_t* mapping_agents, void** mapped_ptr") \
  X(232, hsa_amd_ipc_memory_detach, "hsa_status_t", "void* mapped_ptr") \
  X(233, hsa_amd_signal_create, "hsa_status_t", \
    "hsa_signal_value_t initial_value, uint32_t num_consumers, const hsa_agent_t* consumers, " \
    "uint64_t attributes, hsa_signal_t* signal") \
  X(234, hsa_amd_ipc_signal_create, "hsa_status_t", \
    "hsa_signal_t signal, hsa_amd_ipc_signal_t* handle") \
  X(235, hsa_amd_ipc_signal_attach, "hsa_status_t", \
    "const hsa_amd_ipc_signal_t* handle, hsa_signal_t* signal") \
  X(236, hsa_amd_register_system_event_handler, "hsa_status_t", \
    "hsa_amd_system_event_callback_t callback, void* data") \
  X(237, hsa_amd_queue_intercept_create, "hsa_status_t", \
    "hsa_agent_t agent_handle, uint32_t size, hsa_queue_type32_t type, function* callback, " \
    "void* data, uint32_t private_segment_size, uint32_t group_segment_size, " \
    "hsa_queue_t** queue") \
  X(238, hsa_amd_queue_intercept_register, "hsa_status_t", \
    "hsa_queue_t* queue, hsa_amd_queue_intercept_handler callback, void* user_data") \
  X(239, hsa_amd_queue_set_priority, "hsa_status_t", \
    "hsa_queue_t* queue, hsa_amd_queue_priority_t priority") \
  X(240, hsa_amd_memory_async_copy_rect, "hsa_status_t", \
    "const hsa_pitched_ptr_t* dst, const hsa_dim3_t* dst_offset, " \
    "const hsa_pitched_ptr_t* src, const hsa_dim3_t* src_offset, const hsa_dim3_t* range, " \
    "hsa_agent_t copy_agent, hsa_amd_copy_direction_t dir, uint32_t num_dep_signals, " \
    "const hsa_signal_t* dep_signals, hsa_signal_t completion_signal") \
  X(241, hsa_amd_runtime_queue_create_register, "hsa_status_t", \
    "hsa_amd_runtime_queue_notifier callback, void* user_data") \
  X(242, hsa_amd_memory_lock_to_pool, "hsa_status_t", \
    "void* host_ptr, size_t size, hsa_agent_t* agents, int num_agent, " \
    "hsa_amd_memory_pool_t pool, uint32_t flags, void** agent_ptr") \
  X(243, hsa_amd_register_deallocation_callback, "hsa_status_t", \
    "void* ptr, hsa_amd_deallocation_callback_t callback, void* user_data") \
  X(244, hsa_amd_deregister_deallocation_callback, "hsa_status_t", \
    "void* ptr, hsa_amd_deallocation_callback_t callback") \
  X(245, hsa_amd_signal_value_pointer, "hsa_status_t", \
    "hsa_signal_t signal, hsa_signal_value_t** value_ptr") \
  X(246, hsa_amd_svm_attributes_set, "hsa_status_t", \
    "void* ptr, size_t size, hsa_amd_svm_attribute_pair_t* attribute_list, " \
    "size_t attribute_count") \
  X(247, hsa_amd_svm_attributes_get, "hsa_status_t", \
    "void* ptr, size_t size, hsa_amd_svm_attribute_pair_t* attribute_list, " \
    "size_t attribute_count") \
  X(248, hsa_amd_svm_prefetch_async, "hsa_status_t", \
    "void* ptr, size_t size, hsa_agent_t agent, uint32_t num_dep_signals, " \
    "const hsa_signal_t* dep_signals, hsa_signal_t completion_signal") \
  X(249, hsa_amd_spm_acquire, "hsa_status_t", "hsa_agent_t preferred_agent") \
  X(250, hsa_amd_spm_release, "hsa_status_t", "hsa_agent_t preferred_agent") \
  X(251, hsa_amd_spm_set_dest_buffer, "hsa_status_t", \
    "hsa_agent_t preferred_agent, size_t size_in_bytes, uint32_t* timeout, " \
    "uint32_t* size_copied, void* dest, bool* is_data_loss") \
  X(252, hsa_amd_queue_cu_get_mask, "hsa_status_t", \
    "const hsa_queue_t* queue, uint32_t num_cu_mask_count, uint32_t* cu_mask") \
  X(253, hsa_amd_portable_export_dmabuf, "hsa_status_t", \
    "const void* ptr, size_t size, int* dmabuf, uint64_t* offset") \
  X(254, hsa_amd_portable_close_dmabuf, "hsa_status_t", "int dmabuf") \
  X(255, hsa_amd_vmem_address_reserve, "hsa_status_t", \
    "void** va, size_t size, uint64_t address, uint64_t flags") \
  X(256, hsa_amd_vmem_address_free, "hsa_status_t", "void* va, size_t size") \
  X(257, hsa_amd_vmem_handle_create, "hsa_status_t", \
    "hsa_amd_memory_pool_t pool, size_t size, hsa_amd_memory_type_t type, uint64_t flags, " \
    "hsa_amd_vmem_alloc_handle_t* memory_handle") \
  X(258, hsa_amd_vmem_handle_release, "hsa_status_t", \
    "hsa_amd_vmem_alloc_handle_t memory_handle") \
  X(259, hsa_amd_vmem_map, "hsa_status_t", \
    "void* va, size_t size, size_t in_offset, hsa_amd_vmem_alloc_handle_t memory_handle, " \
    "uint64_t flags") \
  X(260, hsa_amd_vmem_unmap, "hsa_status_t", "void* va, size_t size") \
  X(261, hsa_amd_vmem_set_access, "hsa_status_t", \
    "void* va, size_t size, const hsa_amd_memory_access_desc_t* desc, size_t desc_cnt") \
  X(262, hsa_amd_vmem_get_access, "hsa_status_t", \
    "void* va, hsa_access_permission_t* perms, hsa_agent_t agent_handle") \
  X(263, hsa_amd_vmem_export_shareable_handle, "hsa_status_t", \
    "int* dmabuf_fd, hsa_amd_vmem_alloc_handle_t handle, uint64_t flags") \
  X(264, hsa_amd_vmem_import_shareable_handle, "hsa_status_t", \
    "int dmabuf_fd, hsa_amd_vmem_alloc_handle_t* handle") \
  X(265, hsa_amd_vmem_retain_alloc_handle, "hsa_status_t", \
    "hsa_amd_vmem_alloc_handle_t* memory_handle, void* addr") \
  X(266, hsa_amd_vmem_get_alloc_properties_from_handle, "hsa_status_t", \
    "hsa_amd_vmem_alloc_handle_t memory_handle, hsa_amd_memory_pool_t* pool, " \
    "hsa_amd_memory_type_t* type") \
  X(267, hsa_amd_agent_set_async_scratch_limit, "hsa_status_t", \
    "hsa_agent_t agent, size_t threshold") \
  X(268, hsa_amd_queue_get_info, "hsa_status_t", \
    "hsa_queue_t* queue, hsa_queue_info_attribute_t attribute, void* value") \
  X(269, hsa_amd_vmem_address_reserve_align, "hsa_status_t", \
    "void** va, size_t size, uint64_t address, uint64_t alignment, uint64_t flags") \
  X(270, hsa_amd_enable_logging, "hsa_status_t", "uint8_t* flags, void* file") \
  X(271, hsa_amd_signal_wait_all, "uint32_t", \
    "uint32_t signal_count, hsa_signal_t* signals, hsa_signal_condition_t* conds, " \
    "hsa_signal_value_t* values, uint64_t timeout_hint, hsa_wait_state_t wait_hint, " \
    "hsa_signal_value_t* satisfying_values") \
  X(272, hsa_amd_memory_get_preferred_copy_engine, "hsa_status_t", \
    "hsa_agent_t dst_agent, hsa_agent_t src_agent, uint32_t* recommended_ids_mask") \
  X(273, hsa_amd_portable_export_dmabuf_v2, "hsa_status_t", \
    "const void* ptr, size_t size, int* dmabuf, uint64_t* offset, uint64_t flags") \
  X(274, hsa_amd_ais_file_write, "hsa_status_t", \
    "hsa_amd_ais_file_handle_t handle, void* devicePtr, uint64_t size, int64_t file_offset, " \
    "uint64_t* size_copied, int32_t* status") \
  X(275, hsa_amd_ais_file_read, "hsa_status_t", \
    "hsa_amd_ais_file_handle_t handle, void* devicePtr, uint64_t size, int64_t file_offset, " \
    "uint64_t* size_copied, int32_t* status") \
  X(276, hsa_amd_counted_queue_acquire, "hsa_status_t", \
    "hsa_agent_t agent, hsa_queue_type_t type, hsa_amd_queue_priority_t priority, " \
    "function* callback, void* data, uint64_t flags, hsa_queue_t** queue") \
  X(277, hsa_amd_counted_queue_release, "hsa_status_t", "hsa_queue_t* queue") \
  X(278, hsa_amd_memory_async_batch_copy, "hsa_status_t", \
    "const hsa_amd_memory_copy_op_t* copy_ops, uint32_t num_copy_ops, " \
    "uint32_t num_dep_signals, const hsa_signal_t* dep_signals") \
  X(279, hsa_amd_agent_preload, "hsa_status_t", "hsa_agent_t agent, uint64_t flags") \
  X(280, hsa_amd_svm_discard_batch_async, "hsa_status_t", \
    "void** ptrs, size_t* sizes, uint32_t count, uint32_t num_dep_signals, " \
    "const hsa_signal_t* dep_signals, hsa_signal_t completion_signal") \
  X(281, hsa_amd_signal_get_event_id, "hsa_status_t", "hsa_signal_t signal, uint32_t* event_id") \
  X(282, hsa_amd_external_semaphore_handle_open, "hsa_status_t", \
    "hsa_agent_t agent, const hsa_amd_external_semaphore_handle_descriptor_t* desc, " \
    "hsa_amd_external_semaphore_t* out_sem") \
  X(283, hsa_amd_external_semaphore_handle_close, "hsa_status_t", \
    "hsa_amd_external_semaphore_t sem") \
  X(284, hsa_amd_vmem_export_fabric_handle, "hsa_status_t", \
    "hsa_fabric_handle_t* fabric_handle, hsa_amd_vmem_alloc_handle_t handle, uint64_t flags") \
  X(285, hsa_amd_vmem_import_fabric_handle, "hsa_status_t", \
    "hsa_fabric_handle_t fabric_handle, hsa_amd_vmem_alloc_handle_t* handle") \
  X(286, hsa_amd_queue_create, "hsa_status_t", \
    "hsa_agent_t agent, hsa_amd_queue_create_desc_t* descs, uint32_t num_descs") \
  X(287, hsa_amd_queue_signal_external_semaphore, "hsa_status_t", \
    "hsa_queue_t* queue, hsa_amd_external_semaphore_t sem, uint64_t value") \
  X(288, hsa_amd_queue_wait_external_semaphore, "hsa_status_t", \
    "hsa_queue_t* queue, hsa_amd_external_semaphore_t sem, uint64_t value") \
  X(289, hsa_amd_image_create_v2, "hsa_status_t", \
    "hsa_agent_t agent, const hsa_ext_image_descriptor_v2_t* image_descriptor, " \
    "const hsa_amd_image_descriptor_t* image_layout, const void* image_data, " \
    "hsa_access_permission_t access_permission, hsa_ext_image_t* image") \
  X(290, hsa_amd_interop_map_buffer_with_size, "hsa_status_t", \
    "uint32_t num_agents, hsa_agent_t* agents, int interop_handle, uint32_t flags, " \
    "size_t size_hint, size_t* size, void** ptr, size_t* metadata_size, const void** metadata")

#define ROCPROFD_HSA_IMAGE_FUNCTIONS(X) \
  X(400, hsa_ext_image_get_capability, "hsa_status_t", \
    "hsa_agent_t agent, hsa_ext_image_geometry_t geometry, " \
    "const hsa_ext_image_format_t* image_format, uint32_t* capability_mask") \
  X(401, hsa_ext_image_data_get_info, "hsa_status_t", \
    "hsa_agent_t agent, const hsa_ext_image_descriptor_t* image_descriptor, " \
    "hsa_access_permission_t access_permission, hsa_ext_image_data_info_t* image_data_info") \
  X(402, hsa_ext_image_create, "hsa_status_t", \
    "hsa_agent_t agent, const hsa_ext_image_descriptor_t* image_descriptor, " \
    "const void* image_data, hsa_access_permission_t access_permission, hsa_ext_image_t* image") \
  X(403, hsa_ext_image_import, "hsa_status_t", \
    "hsa_agent_t agent, const void* src_memory, size_t src_row_pitch, size_t src_slice_pitch, " \
    "hsa_ext_image_t dst_image, const hsa_ext_image_region_t* image_region") \
  X(404, hsa_ext_image_export, "hsa_status_t", \
    "hsa_agent_t agent, hsa_ext_image_t src_image, void* dst_memory, size_t dst_row_pitch, " \
    "size_t dst_slice_pitch, const hsa_ext_image_region_t* image_region") \
  X(405, hsa_ext_image_copy, "hsa_status_t", \
    "hsa_agent_t agent, hsa_ext_image_t src_image, const hsa_dim3_t* src_offset, " \
    "hsa_ext_image_t dst_image, const hsa_dim3_t* dst_offset, const hsa_dim3_t* range") \
  X(406, hsa_ext_image_clear, "hsa_status_t", \
    "hsa_agent_t agent, hsa_ext_image_t image, const void* data, " \
    "const hsa_ext_image_region_t* image_region") \
  X(407, hsa_ext_image_destroy, "hsa_status_t", "hsa_agent_t agent, hsa_ext_image_t image") \
  X(408, hsa_ext_sampler_create, "hsa_status_t", \
    "hsa_agent_t agent, const hsa_ext_sampler_descriptor_t* sampler_descriptor, " \
    "hsa_ext_sampler_t* sampler") \
  X(409, hsa_ext_sampler_destroy, "hsa_status_t", "hsa_agent_t agent, hsa_ext_sampler_t sampler") \
  X(410, hsa_ext_image_get_capability_with_layout, "hsa_status_t", \
    "hsa_agent_t agent, hsa_ext_image_geometry_t geometry, " \
    "const hsa_ext_image_format_t* image_format, " \
    "hsa_ext_image_data_layout_t image_data_layout, uint32_t* capability_mask") \
  X(411, hsa_ext_image_data_get_info_with_layout, "hsa_status_t", \
    "hsa_agent_t agent, const hsa_ext_image_descriptor_t* image_descriptor, " \
    "hsa_access_permission_t access_permission, " \
    "hsa_ext_image_data_layout_t image_data_layout, size_t image_data_row_pitch, " \
    "size_t image_data_slice_pitch, hsa_ext_image_data_info_t* image_data_info") \
  X(412, hsa_ext_image_create_with_layout, "hsa_status_t", \
    "hsa_agent_t agent, const hsa_ext_image_descriptor_t* image_descriptor, " \
    "const void* image_data, hsa_access_permission_t access_permission, " \
    "hsa_ext_image_data_layout_t image_data_layout, size_t image_data_row_pitch, " \
    "size_t image_data_slice_pitch, hsa_ext_image_t* image") \
  X(413, hsa_ext_sampler_create_v2, "hsa_status_t", \
    "hsa_agent_t agent, const hsa_ext_sampler_descriptor_v2_t* sampler_descriptor, " \
    "hsa_ext_sampler_t* sampler")
// clang-format on
