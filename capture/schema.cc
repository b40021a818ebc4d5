#include "capture/schema.h"

#include <array>
#include <cstddef>

namespace rocprofd::capture {
namespace {

#define FIELD(type, name) \
  Field { #name, offsetof(type, name), sizeof(type::name) }
#define DETAIL(type, name) \
  Field { #name, offsetof(type, name), sizeof(type::name), /*is_detail=*/true }
#define WITH_ROLE(type, name, role) \
  Field { #name, offsetof(type, name), sizeof(type::name), /*is_detail=*/false, Role::role }
#define WORK_FIELDS                                                         \
  FIELD(rocprofd_work_t, id), WITH_ROLE(rocprofd_work_t, submit_ns, kTime), \
      DETAIL(rocprofd_work_t, hip_correlation_id), DETAIL(rocprofd_work_t, hip_stream)

constexpr Field kDispatch[] = {
    WORK_FIELDS,
    WITH_ROLE(rocprofd_dispatch_t, gpu_id, kGpu),
    FIELD(rocprofd_dispatch_t, queue_id),
    WITH_ROLE(rocprofd_dispatch_t, kernel_id, kKernel),
    DETAIL(rocprofd_dispatch_t, grid_x),
    DETAIL(rocprofd_dispatch_t, grid_y),
    DETAIL(rocprofd_dispatch_t, grid_z),
    DETAIL(rocprofd_dispatch_t, workgroup_x),
    DETAIL(rocprofd_dispatch_t, workgroup_y),
    DETAIL(rocprofd_dispatch_t, workgroup_z),
    FIELD(rocprofd_dispatch_t, graph_node),
    DETAIL(rocprofd_dispatch_t, lds_bytes),
    DETAIL(rocprofd_dispatch_t, scratch_bytes),
    DETAIL(rocprofd_dispatch_t, stream_id),
    FIELD(rocprofd_dispatch_t, graph_id),
};

constexpr Field kCopy[] = {
    WORK_FIELDS,
    FIELD(rocprofd_copy_t, bytes),
    WITH_ROLE(rocprofd_copy_t, source_gpu_id, kGpu),
    WITH_ROLE(rocprofd_copy_t, destination_gpu_id, kGpu),
    FIELD(rocprofd_copy_t, dispatch_id),
    DETAIL(rocprofd_copy_t, stream_id),
    FIELD(rocprofd_copy_t, graph_id),
    FIELD(rocprofd_copy_t, graph_node),
};

constexpr Field kAllocation[] = {
    FIELD(rocprofd_allocation_t, hip_correlation_id),
    FIELD(rocprofd_allocation_t, address),
    FIELD(rocprofd_allocation_t, bytes),
    WITH_ROLE(rocprofd_allocation_t, gpu_id, kGpu),
};

constexpr Field kMarker[] = {
    FIELD(rocprofd_marker_t, id),
    FIELD(rocprofd_marker_t, depth),
    FIELD(rocprofd_marker_t, end_thread_id),
};

constexpr Field kShaderData[] = {
    FIELD(rocprofd_shader_data_t, trace_id),
    FIELD(rocprofd_shader_data_t, dispatch_id),
    FIELD(rocprofd_shader_data_t, offset),
    WITH_ROLE(rocprofd_shader_data_t, gpu_id, kGpu),
    FIELD(rocprofd_shader_data_t, shader_engine),
    WITH_ROLE(rocprofd_shader_data_t, kernel_id, kKernel),
    FIELD(rocprofd_shader_data_t, is_last),
};

constexpr Field kQueue[] = {
    FIELD(rocprofd_queue_t, queue_id),
    WITH_ROLE(rocprofd_queue_t, gpu_id, kGpu),
    FIELD(rocprofd_queue_t, packets),
};

constexpr Field kCodeObject[] = {
    FIELD(rocprofd_code_object_t, code_object_id), WITH_ROLE(rocprofd_code_object_t, gpu_id, kGpu),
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

constexpr Field kName[] = {
    FIELD(rocprofd_name_t, name_id),
    FIELD(rocprofd_name_t, subject),
    FIELD(rocprofd_name_t, stream_id),
    WITH_ROLE(rocprofd_name_t, gpu_id, kGpu),
};

constexpr Field kPcSample[] = {
    WITH_ROLE(rocprofd_pc_sample_t, pc, kCodeAddress), FIELD(rocprofd_pc_sample_t, exec_mask),
    WITH_ROLE(rocprofd_pc_sample_t, gpu_id, kGpu),     FIELD(rocprofd_pc_sample_t, hardware_id),
    FIELD(rocprofd_pc_sample_t, workgroup_x),          FIELD(rocprofd_pc_sample_t, workgroup_y),
    FIELD(rocprofd_pc_sample_t, workgroup_z),          FIELD(rocprofd_pc_sample_t, xcc),
    FIELD(rocprofd_pc_sample_t, wave_in_group),        FIELD(rocprofd_pc_sample_t, issued),
    FIELD(rocprofd_pc_sample_t, instruction_type),     FIELD(rocprofd_pc_sample_t, stall_reason),
    FIELD(rocprofd_pc_sample_t, wave_count),
};

constexpr Schema kSchemas[] = {
    {.kind = ROCPROFD_KIND_KERNEL_DISPATCH,
     .singular = "kernel dispatch",
     .plural = "kernel dispatches",
     .size = sizeof(rocprofd_dispatch_t),
     .shape = Shape::kWork,
     .fields = kDispatch},
    {.kind = ROCPROFD_KIND_HSA_CALL,
     .singular = "HSA call",
     .plural = "HSA calls",
     .size = sizeof(rocprofd_record_t),
     .shape = Shape::kCall},
    {.kind = ROCPROFD_KIND_HIP_CALL,
     .singular = "HIP call",
     .plural = "HIP calls",
     .size = sizeof(rocprofd_record_t),
     .shape = Shape::kCall},
    {.kind = ROCPROFD_KIND_MEMORY_COPY,
     .singular = "memory copy",
     .plural = "memory copies",
     .size = sizeof(rocprofd_copy_t),
     .shape = Shape::kWork,
     .fields = kCopy},
    {.kind = ROCPROFD_KIND_MEMORY_ALLOCATION,
     .singular = "allocation or free",
     .plural = "allocations and frees",
     .size = sizeof(rocprofd_allocation_t),
     .shape = Shape::kEvent,
     .fields = kAllocation},
    {.kind = ROCPROFD_KIND_MARKER,
     .singular = "marker",
     .plural = "markers",
     .size = sizeof(rocprofd_marker_t),
     .shape = Shape::kRange,
     .fields = kMarker},
    {.kind = ROCPROFD_KIND_PC_SAMPLE,
     .singular = "PC sample",
     .plural = "PC samples",
     .size = sizeof(rocprofd_pc_sample_t),
     .shape = Shape::kEvent,
     .timebase = Timebase::kNanoseconds,
     .fields = kPcSample},
    {.kind = ROCPROFD_KIND_SHADER_DATA,
     .singular = "thread-trace chunk",
     .plural = "thread-trace chunks",
     .size = sizeof(rocprofd_shader_data_t),
     .shape = Shape::kEvent,
     .timebase = Timebase::kNanoseconds,
     .fields = kShaderData},
    {.kind = ROCPROFD_KIND_QUEUE,
     .singular = "queue",
     .plural = "queues",
     .size = sizeof(rocprofd_queue_t),
     .shape = Shape::kName,
     .timebase = Timebase::kNanoseconds,
     .fields = kQueue},
    {.kind = ROCPROFD_KIND_CODE_OBJECT,
     .singular = "code object",
     .plural = "code objects",
     .size = sizeof(rocprofd_code_object_t),
     .shape = Shape::kName,
     .timebase = Timebase::kNanoseconds,
     .fields = kCodeObject},
    {.kind = ROCPROFD_KIND_KERNEL_SYMBOL,
     .singular = "kernel symbol",
     .plural = "kernel symbols",
     .size = sizeof(rocprofd_kernel_symbol_t),
     .shape = Shape::kName,
     .timebase = Timebase::kNanoseconds,
     .fields = kKernelSymbol},
    {.kind = ROCPROFD_KIND_NAME,
     .singular = "name",
     .plural = "names",
     .size = sizeof(rocprofd_name_t),
     .shape = Shape::kName,
     .timebase = Timebase::kNanoseconds,
     .fields = kName},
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

abi::KindSet KindsOfShape(Shape shape) {
  abi::KindSet kinds = 0;
  for (const Schema& schema : kSchemas) {
    if (schema.shape == shape) kinds |= abi::KindBit(schema.kind);
  }
  return kinds;
}

}  // namespace rocprofd::capture
