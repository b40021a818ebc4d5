#include "capture/schema.h"

#include <array>
#include <cstddef>

namespace rocprofd::capture {
namespace {

#define FIELD(type, name) \
  Field { #name, offsetof(type, name), sizeof(type::name) }
#define DETAIL(type, name) \
  Field { #name, offsetof(type, name), sizeof(type::name), /*is_detail=*/true }
#define WORK_FIELDS                                              \
  FIELD(rocprofd_work_t, id), FIELD(rocprofd_work_t, submit_ns), \
      DETAIL(rocprofd_work_t, hip_correlation_id), DETAIL(rocprofd_work_t, hip_stream)

constexpr Field kDispatch[] = {
    WORK_FIELDS,
    FIELD(rocprofd_dispatch_t, gpu_id),
    FIELD(rocprofd_dispatch_t, queue_id),
    FIELD(rocprofd_dispatch_t, kernel_id),
    DETAIL(rocprofd_dispatch_t, grid_x),
    DETAIL(rocprofd_dispatch_t, grid_y),
    DETAIL(rocprofd_dispatch_t, grid_z),
    DETAIL(rocprofd_dispatch_t, workgroup_x),
    DETAIL(rocprofd_dispatch_t, workgroup_y),
    DETAIL(rocprofd_dispatch_t, workgroup_z),
    DETAIL(rocprofd_dispatch_t, lds_bytes),
    DETAIL(rocprofd_dispatch_t, scratch_bytes),
};

constexpr Field kCopy[] = {
    WORK_FIELDS,
    FIELD(rocprofd_copy_t, bytes),
    FIELD(rocprofd_copy_t, source_gpu_id),
    FIELD(rocprofd_copy_t, destination_gpu_id),
    FIELD(rocprofd_copy_t, dispatch_id),
};

constexpr Field kAllocation[] = {
    FIELD(rocprofd_allocation_t, hip_correlation_id),
    FIELD(rocprofd_allocation_t, address),
    FIELD(rocprofd_allocation_t, bytes),
    FIELD(rocprofd_allocation_t, gpu_id),
};

constexpr Field kMarker[] = {
    FIELD(rocprofd_marker_t, id),
    FIELD(rocprofd_marker_t, depth),
    FIELD(rocprofd_marker_t, end_thread_id),
};

constexpr Field kShaderData[] = {
    FIELD(rocprofd_shader_data_t, trace_id),      FIELD(rocprofd_shader_data_t, dispatch_id),
    FIELD(rocprofd_shader_data_t, offset),        FIELD(rocprofd_shader_data_t, gpu_id),
    FIELD(rocprofd_shader_data_t, shader_engine), FIELD(rocprofd_shader_data_t, kernel_id),
    FIELD(rocprofd_shader_data_t, is_last),
};

constexpr Field kQueue[] = {
    FIELD(rocprofd_queue_t, queue_id),
    FIELD(rocprofd_queue_t, gpu_id),
    FIELD(rocprofd_queue_t, packets),
};

constexpr Field kCodeObject[] = {
    FIELD(rocprofd_code_object_t, code_object_id), FIELD(rocprofd_code_object_t, gpu_id),
    FIELD(rocprofd_code_object_t, load_base),      FIELD(rocprofd_code_object_t, load_size),
    FIELD(rocprofd_code_object_t, load_delta),
};

constexpr Field kKernelSymbol[] = {
    FIELD(rocprofd_kernel_symbol_t, kernel_id),     FIELD(rocprofd_kernel_symbol_t, code_object_id),
    FIELD(rocprofd_kernel_symbol_t, kernel_object), FIELD(rocprofd_kernel_symbol_t, kernarg_bytes),
    FIELD(rocprofd_kernel_symbol_t, lds_bytes),     FIELD(rocprofd_kernel_symbol_t, scratch_bytes),
    FIELD(rocprofd_kernel_symbol_t, sgprs),         FIELD(rocprofd_kernel_symbol_t, vgprs),
    FIELD(rocprofd_kernel_symbol_t, accum_vgprs),
};

constexpr Field kPcSample[] = {
    FIELD(rocprofd_pc_sample_t, pc),
    FIELD(rocprofd_pc_sample_t, exec_mask),
    FIELD(rocprofd_pc_sample_t, gpu_id),
    FIELD(rocprofd_pc_sample_t, hardware_id),
    FIELD(rocprofd_pc_sample_t, workgroup_x),
    FIELD(rocprofd_pc_sample_t, workgroup_y),
    FIELD(rocprofd_pc_sample_t, workgroup_z),
    FIELD(rocprofd_pc_sample_t, xcc),
    FIELD(rocprofd_pc_sample_t, wave_in_group),
    FIELD(rocprofd_pc_sample_t, issued),
    FIELD(rocprofd_pc_sample_t, instruction_type),
    FIELD(rocprofd_pc_sample_t, stall_reason),
    FIELD(rocprofd_pc_sample_t, wave_count),
};

constexpr Schema kSchemas[] = {
    {ROCPROFD_KIND_KERNEL_DISPATCH, "kernel dispatch", "kernel dispatches",
     sizeof(rocprofd_dispatch_t), true, kDispatch},
    {ROCPROFD_KIND_HSA_CALL, "HSA call", "HSA calls", sizeof(rocprofd_record_t), false, {}},
    {ROCPROFD_KIND_HIP_CALL, "HIP call", "HIP calls", sizeof(rocprofd_record_t), false, {}},
    {ROCPROFD_KIND_MEMORY_COPY, "memory copy", "memory copies", sizeof(rocprofd_copy_t), true,
     kCopy},
    {ROCPROFD_KIND_MEMORY_ALLOCATION, "allocation or free", "allocations and frees",
     sizeof(rocprofd_allocation_t), false, kAllocation},
    {ROCPROFD_KIND_MARKER, "marker", "markers", sizeof(rocprofd_marker_t), true, kMarker},
    {ROCPROFD_KIND_PC_SAMPLE, "PC sample", "PC samples", sizeof(rocprofd_pc_sample_t), false,
     kPcSample},
    {ROCPROFD_KIND_SHADER_DATA, "thread-trace chunk", "thread-trace chunks",
     sizeof(rocprofd_shader_data_t), false, kShaderData},
    {ROCPROFD_KIND_QUEUE, "queue", "queues", sizeof(rocprofd_queue_t), false, kQueue},
    {ROCPROFD_KIND_CODE_OBJECT, "code object", "code objects", sizeof(rocprofd_code_object_t),
     false, kCodeObject},
    {ROCPROFD_KIND_KERNEL_SYMBOL, "kernel symbol", "kernel symbols",
     sizeof(rocprofd_kernel_symbol_t), false, kKernelSymbol},
};

constexpr auto kByKind = [] {
  std::array<const Schema*, abi::kMaxKinds> by_kind{};
  for (const Schema& schema : kSchemas) by_kind[schema.kind] = &schema;
  return by_kind;
}();

}  // namespace

std::span<const Schema> AllSchemas() { return kSchemas; }

const Schema* FindSchema(unsigned kind) { return kind < kByKind.size() ? kByKind[kind] : nullptr; }

abi::KindSet EventKinds() {
  abi::KindSet kinds = 0;
  for (const Schema& schema : kSchemas) {
    if (abi::IsEventKind(schema.kind)) kinds |= abi::KindBit(schema.kind);
  }
  return kinds;
}

}  // namespace rocprofd::capture
