#include "capture/schema.h"

#include <array>
#include <cstddef>
#include <type_traits>
#include <vector>

namespace rocprofd::capture {
namespace {

// A field's width and type are those of the struct's member.
template <typename Member>
constexpr Field MakeField(const char* name, uint16_t offset, bool is_detail, Role role,
                          rocprofd_kind_t parent_kind = {}) {
  constexpr bool kIsReal = std::is_same_v<Member, double>;
  static_assert(kIsReal || std::is_unsigned_v<Member>);
  return {name,       offset, sizeof(Member),
          is_detail,  role,   kIsReal ? FieldType::kReal : FieldType::kUnsigned,
          parent_kind};
}

#define MEMBER(type, name, ...) \
  MakeField<decltype(type::name)>(#name, offsetof(type, name), __VA_ARGS__)
#define FIELD(type, name) MEMBER(type, name, /*is_detail=*/false, Role::kNone)
#define DETAIL(type, name) MEMBER(type, name, /*is_detail=*/true, Role::kNone)
#define WITH_ROLE(type, name, role) MEMBER(type, name, /*is_detail=*/false, Role::role)
#define PARENT_CALL(type, name, kind) \
  MEMBER(type, name, /*is_detail=*/true, Role::kParentCall, kind)
#define WORK_FIELDS                                                             \
  FIELD(rocprofd_work_t, id), WITH_ROLE(rocprofd_work_t, submit_ns, kTime),     \
      PARENT_CALL(rocprofd_work_t, hip_correlation_id, ROCPROFD_KIND_HIP_CALL), \
      DETAIL(rocprofd_work_t, hip_stream)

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
    PARENT_CALL(rocprofd_allocation_t, hip_correlation_id, ROCPROFD_KIND_HIP_CALL),
    FIELD(rocprofd_allocation_t, address),
    FIELD(rocprofd_allocation_t, bytes),
    WITH_ROLE(rocprofd_allocation_t, gpu_id, kGpu),
};

constexpr Field kScratch[] = {
    FIELD(rocprofd_scratch_t, bytes),      WITH_ROLE(rocprofd_scratch_t, gpu_id, kGpu),
    FIELD(rocprofd_scratch_t, queue_id),   WITH_ROLE(rocprofd_scratch_t, kernel_id, kKernel),
    FIELD(rocprofd_scratch_t, wave_slots), FIELD(rocprofd_scratch_t, flags),
};

constexpr Field kDriverEvent[] = {
    FIELD(rocprofd_driver_event_t, address),
    FIELD(rocprofd_driver_event_t, bytes),
    FIELD(rocprofd_driver_event_t, throttle_mask),
    FIELD(rocprofd_driver_event_t, count),
    WITH_ROLE(rocprofd_driver_event_t, gpu_id, kGpu),
    WITH_ROLE(rocprofd_driver_event_t, source_gpu_id, kGpu),
    FIELD(rocprofd_driver_event_t, cause),
    FIELD(rocprofd_driver_event_t, flags),
};

constexpr Field kMarker[] = {
    FIELD(rocprofd_marker_t, id),
    FIELD(rocprofd_marker_t, depth),
    FIELD(rocprofd_marker_t, end_thread_id),
};

constexpr Field kCollective[] = {
    FIELD(rocprofd_collective_t, communicator),
    FIELD(rocprofd_collective_t, sequence),
    FIELD(rocprofd_collective_t, bytes),
    FIELD(rocprofd_collective_t, launch_id),
    WITH_ROLE(rocprofd_collective_t, gpu_id, kGpu),
    FIELD(rocprofd_collective_t, rank),
    FIELD(rocprofd_collective_t, ranks),
    FIELD(rocprofd_collective_t, peer),
    FIELD(rocprofd_collective_t, data_type),
    FIELD(rocprofd_collective_t, reduction),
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

#define COUNTS_FIELDS                                                        \
  FIELD(rocprofd_counts_t, sum), WITH_ROLE(rocprofd_counts_t, gpu_id, kGpu), \
      FIELD(rocprofd_counts_t, counter_id), FIELD(rocprofd_counts_t, group), \
      FIELD(rocprofd_counts_t, xccs), FIELD(rocprofd_counts_t, instances),   \
      FIELD(rocprofd_counts_t, engines)

constexpr Field kDispatchCounts[] = {
    FIELD(rocprofd_counts_t, dispatch_id),
    WITH_ROLE(rocprofd_counts_t, kernel_id, kKernel),
    COUNTS_FIELDS,
    FIELD(rocprofd_counts_t, workgroup_x),
    FIELD(rocprofd_counts_t, workgroup_y),
    FIELD(rocprofd_counts_t, workgroup_z),
    FIELD(rocprofd_counts_t, grid_x),
    FIELD(rocprofd_counts_t, grid_y),
    FIELD(rocprofd_counts_t, grid_z),
};

constexpr Field kDeviceCounts[] = {COUNTS_FIELDS};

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

constexpr Field kPause[] = {FIELD(rocprofd_pause_t, pause_id)};

// The names of operations are rocprofv3's.
constexpr std::string_view kCopyOperations[] = {"",
                                                "MEMORY_COPY_HOST_TO_HOST",
                                                "MEMORY_COPY_HOST_TO_DEVICE",
                                                "MEMORY_COPY_DEVICE_TO_HOST",
                                                "MEMORY_COPY_DEVICE_TO_DEVICE",
                                                "MEMORY_FILL_HOST",
                                                "MEMORY_FILL_DEVICE"};
constexpr std::string_view kCollectiveOperations[] = {
    "",       "AllReduce", "AllGather", "ReduceScatter", "Broadcast", "Reduce",
    "Gather", "Scatter",   "AllToAll",  "AllToAllv",     "Send",      "Recv"};
constexpr std::string_view kAllocationOperations[] = {
    "", "MEMORY_ALLOCATION_ALLOCATE", "MEMORY_ALLOCATION_FREE", "MEMORY_ALLOCATION_VMEM_ALLOCATE",
    "MEMORY_ALLOCATION_VMEM_FREE"};
constexpr std::string_view kScratchOperations[] = {
    "", "SCRATCH_MEMORY_ALLOC", "SCRATCH_MEMORY_FREE", "SCRATCH_MEMORY_ASYNC_RECLAIM"};
constexpr std::string_view kDriverOperations[] = {"",
                                                  "KFD_QUEUE_EVICTION",
                                                  "KFD_PAGE_FAULT",
                                                  "KFD_PAGE_MIGRATE",
                                                  "KFD_UNMAP_FROM_GPU",
                                                  "KFD_THERMAL_THROTTLE",
                                                  "KFD_GPU_RESET"};

// The rows are a switch, so that the compiler finds a kind without a row.
constexpr Schema RowOf(rocprofd_kind_t kind) {
  switch (kind) {
    case ROCPROFD_KIND_KERNEL_DISPATCH:
      return {.singular = "kernel dispatch",
              .plural = "kernel dispatches",
              .size = sizeof(rocprofd_dispatch_t),
              .shape = Shape::kWork,
              .fields = kDispatch,
              .flag = {"kernel", "Kernel dispatches", Preset::kDefault}};
    case ROCPROFD_KIND_HSA_CALL:
      return {.singular = "HSA call",
              .plural = "HSA calls",
              .size = sizeof(rocprofd_record_t),
              .shape = Shape::kCall,
              .flag = {"hsa", "HSA calls, of all three tables", Preset::kSystem}};
    case ROCPROFD_KIND_HIP_CALL:
      return {.singular = "HIP call",
              .plural = "HIP calls",
              .size = sizeof(rocprofd_record_t),
              .shape = Shape::kCall,
              .flag = {"hip", "HIP calls", Preset::kRuntime}};
    case ROCPROFD_KIND_RCCL_CALL:
      return {.singular = "RCCL call",
              .plural = "RCCL calls",
              .size = sizeof(rocprofd_record_t),
              .shape = Shape::kCall,
              .flag = {"rccl", "RCCL calls, with their collectives and kernels", Preset::kRuntime}};
    case ROCPROFD_KIND_COLLECTIVE:
      return {.singular = "collective",
              .plural = "collectives",
              .size = sizeof(rocprofd_collective_t),
              .shape = Shape::kEvent,
              .fields = kCollective,
              .operations = kCollectiveOperations,
              .flag = {"collective", "RCCL's operations, with their kernels", Preset::kDefault}};
    case ROCPROFD_KIND_MEMORY_COPY:
      return {.singular = "memory copy",
              .plural = "memory copies",
              .size = sizeof(rocprofd_copy_t),
              .shape = Shape::kWork,
              .fields = kCopy,
              .operations = kCopyOperations,
              .flag = {"memory-copy", "Asynchronous memory copies", Preset::kDefault}};
    case ROCPROFD_KIND_MEMORY_ALLOCATION:
      return {.singular = "allocation or free",
              .plural = "allocations and frees",
              .size = sizeof(rocprofd_allocation_t),
              .shape = Shape::kEvent,
              .fields = kAllocation,
              .operations = kAllocationOperations,
              .flag = {"memory-allocation", "Allocations and frees", Preset::kRuntime}};
    case ROCPROFD_KIND_SCRATCH_MEMORY:
      return {
          .singular = "change of scratch memory",
          .plural = "changes of scratch memory",
          .size = sizeof(rocprofd_scratch_t),
          .shape = Shape::kEvent,
          .fields = kScratch,
          .operations = kScratchOperations,
          .flag = {"scratch-memory", "Allocations and frees of scratch memory", Preset::kRuntime}};
    case ROCPROFD_KIND_DRIVER_EVENT:
      return {.singular = "driver event",
              .plural = "driver events",
              .size = sizeof(rocprofd_driver_event_t),
              .shape = Shape::kEvent,
              .timebase = Timebase::kNanoseconds,
              .fields = kDriverEvent,
              .operations = kDriverOperations,
              .flag = {"kfd", "The driver's evictions, paging, throttling and resets"}};
    case ROCPROFD_KIND_MARKER:
      return {.singular = "marker",
              .plural = "markers",
              .size = sizeof(rocprofd_marker_t),
              .shape = Shape::kRange,
              .fields = kMarker,
              .flag = {"marker", "ROCTx marks and ranges", Preset::kDefault}};
    case ROCPROFD_KIND_PC_SAMPLE:
      return {.singular = "PC sample",
              .plural = "PC samples",
              .size = sizeof(rocprofd_pc_sample_t),
              .shape = Shape::kEvent,
              .timebase = Timebase::kNanoseconds,
              .fields = kPcSample};
    case ROCPROFD_KIND_SHADER_DATA:
      return {.singular = "thread-trace chunk",
              .plural = "thread-trace chunks",
              .size = sizeof(rocprofd_shader_data_t),
              .shape = Shape::kEvent,
              .timebase = Timebase::kNanoseconds,
              .fields = kShaderData};
    case ROCPROFD_KIND_DISPATCH_COUNTS:
      return {.singular = "dispatch's count",
              .plural = "dispatches' counts",
              .size = sizeof(rocprofd_counts_t),
              .shape = Shape::kEvent,
              .timebase = Timebase::kNanoseconds,
              .fields = kDispatchCounts};
    case ROCPROFD_KIND_DEVICE_COUNTS:
      return {.singular = "GPU's count",
              .plural = "GPUs' counts",
              .size = sizeof(rocprofd_counts_t),
              .shape = Shape::kEvent,
              .timebase = Timebase::kNanoseconds,
              .scope = Scope::kDevice,
              .fields = kDeviceCounts};
    case ROCPROFD_KIND_QUEUE:
      return {.singular = "queue",
              .plural = "queues",
              .size = sizeof(rocprofd_queue_t),
              .shape = Shape::kName,
              .timebase = Timebase::kNanoseconds,
              .fields = kQueue};
    case ROCPROFD_KIND_CODE_OBJECT:
      return {.singular = "code object",
              .plural = "code objects",
              .size = sizeof(rocprofd_code_object_t),
              .shape = Shape::kName,
              .timebase = Timebase::kNanoseconds,
              .fields = kCodeObject};
    case ROCPROFD_KIND_KERNEL_SYMBOL:
      return {.singular = "kernel symbol",
              .plural = "kernel symbols",
              .size = sizeof(rocprofd_kernel_symbol_t),
              .shape = Shape::kName,
              .timebase = Timebase::kNanoseconds,
              .fields = kKernelSymbol};
    case ROCPROFD_KIND_NAME:
      return {.singular = "name",
              .plural = "names",
              .size = sizeof(rocprofd_name_t),
              .shape = Shape::kName,
              .timebase = Timebase::kNanoseconds,
              .fields = kName};
    case ROCPROFD_KIND_PAUSE:
      return {.singular = "pause",
              .plural = "pauses",
              .size = sizeof(rocprofd_pause_t),
              .shape = Shape::kName,
              .timebase = Timebase::kNanoseconds,
              .fields = kPause};
  }
  return {};
}

constexpr size_t kKindCount = [] {
  size_t count = 0;
  for (unsigned kind = 0; kind < abi::kMaxKinds; ++kind)
    count += RowOf(static_cast<rocprofd_kind_t>(kind)).size != 0;
  return count;
}();

constexpr auto kSchemas = [] {
  std::array<Schema, kKindCount> schemas;
  auto next = schemas.begin();
  for (unsigned number = 0; number < abi::kMaxKinds; ++number) {
    Schema row = RowOf(static_cast<rocprofd_kind_t>(number));
    row.kind = static_cast<rocprofd_kind_t>(number);
    if (row.size != 0) *next++ = row;
  }
  return schemas;
}();

constexpr auto kByKind = [] {
  std::array<const Schema*, abi::kMaxKinds> by_kind{};
  for (const Schema& schema : kSchemas) by_kind[schema.kind] = &schema;
  return by_kind;
}();

constexpr abi::KindSet KindsOfShape(Shape shape) {
  abi::KindSet kinds = 0;
  for (const Schema& schema : kSchemas) {
    if (schema.shape == shape) kinds |= abi::KindBit(schema.kind);
  }
  return kinds;
}

}  // namespace

constinit const abi::KindSet kCallKinds = KindsOfShape(Shape::kCall);
constinit const abi::KindSet kWorkKinds = KindsOfShape(Shape::kWork);
constinit const abi::KindSet kRangeKinds = KindsOfShape(Shape::kRange);

std::span<const Schema> AllSchemas() { return kSchemas; }

const Schema* FindSchema(unsigned kind) { return kind < kByKind.size() ? kByKind[kind] : nullptr; }

abi::KindSet EventKinds() {
  abi::KindSet kinds = 0;
  for (const Schema& schema : kSchemas) {
    if (abi::IsEventKind(schema.kind)) kinds |= abi::KindBit(schema.kind);
  }
  return kinds;
}

std::span<const Field> FieldsWithRole(unsigned kind, Role role) {
  // The table is by kind and then by role. It is never destroyed, since other threads may outlast
  // main().
  using Table = std::array<std::vector<std::vector<Field>>, abi::kMaxKinds>;
  static const Table* const kTable = [] {
    auto* table = new Table;
    for (const Schema& schema : kSchemas) {
      auto& by_role = (*table)[schema.kind];
      for (const Field& field : schema.fields) {
        const auto index = static_cast<size_t>(field.role);
        if (index >= by_role.size()) by_role.resize(index + 1);
        by_role[index].push_back(field);
      }
    }
    return table;
  }();
  const auto index = static_cast<size_t>(role);
  if (kind >= kTable->size() || index >= (*kTable)[kind].size()) return {};
  return (*kTable)[kind][index];
}

}  // namespace rocprofd::capture
