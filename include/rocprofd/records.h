// The records of rocprofd. The same structs travel in an agent's rings, are stored by columns in a
// capture, and reach a C API callback.
//
// Ids and offsets last for ever: fields are only appended, and `size` tells which are present.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rocprofd_kind {
  // Events: a session chooses among these.
  ROCPROFD_KIND_KERNEL_DISPATCH = 1,    // rocprofd_dispatch_t
  ROCPROFD_KIND_HSA_CALL = 2,           // rocprofd_record_t
  ROCPROFD_KIND_HIP_CALL = 3,           // rocprofd_record_t
  ROCPROFD_KIND_MEMORY_COPY = 4,        // rocprofd_copy_t
  ROCPROFD_KIND_MEMORY_ALLOCATION = 5,  // rocprofd_allocation_t
  ROCPROFD_KIND_MARKER = 6,             // rocprofd_marker_t
  ROCPROFD_KIND_PC_SAMPLE = 7,          // rocprofd_pc_sample_t
  ROCPROFD_KIND_SHADER_DATA = 9,        // rocprofd_shader_data_t
  ROCPROFD_KIND_RCCL_CALL = 10,         // rocprofd_record_t
  ROCPROFD_KIND_COLLECTIVE = 11,        // rocprofd_collective_t
  ROCPROFD_KIND_DISPATCH_COUNTS = 15,   // rocprofd_counts_t
  ROCPROFD_KIND_DEVICE_COUNTS = 16,     // rocprofd_counts_t
  ROCPROFD_KIND_SCRATCH_MEMORY = 12,    // rocprofd_scratch_t
  ROCPROFD_KIND_DRIVER_EVENT = 13,      // rocprofd_driver_event_t

  // The catalog: what events refer to. Every session has it, and it is never evicted.
  ROCPROFD_KIND_QUEUE = 32,          // rocprofd_queue_t
  ROCPROFD_KIND_CODE_OBJECT = 33,    // rocprofd_code_object_t
  ROCPROFD_KIND_KERNEL_SYMBOL = 34,  // rocprofd_kernel_symbol_t
  ROCPROFD_KIND_NAME = 35,           // rocprofd_name_t
  ROCPROFD_KIND_PAUSE = 40,          // rocprofd_pause_t
} rocprofd_kind_t;

// The bit of a kind in a set of kinds.
#define ROCPROFD_KIND_BIT(kind) (UINT64_C(1) << (kind))

// The `status` of a dispatch, a copy or a marker. Unless it is DONE, start_ns and end_ns both hold
// the time of submission.
typedef enum rocprofd_work_status {
  ROCPROFD_WORK_DONE = 0,
  ROCPROFD_WORK_IN_FLIGHT = 1,            // A live agent said so when the session ended.
  ROCPROFD_WORK_COMPLETION_NOT_SEEN = 2,  // The process died, or did not answer.
  ROCPROFD_WORK_UNTIMED = 3,  // The device's times were absent, inverted or overwritten.
} rocprofd_work_status_t;

// Begins every record, and is the whole of an HSA, HIP or RCCL call. Times are CLOCK_BOOTTIME.
typedef struct rocprofd_record {
  uint16_t size;       // Of the struct that this begins; a multiple of 8.
  uint16_t kind;       // rocprofd_kind_t
  uint32_t data_size;  // Of the bytes that follow the struct: a name, a text or a call's arguments.
  uint32_t thread_id;
  uint16_t operation;  // A function's id, or one of the kind's enumerators below.
  uint16_t status;     // A call's result, or a rocprofd_work_status_t.
  uint64_t start_ns;
  uint64_t end_ns;
  // Unique to a call or a marker within its process. In any other record, the id of the HSA call
  // that caused it.
  uint64_t correlation_id;
} rocprofd_record_t;

// Begins every record of work that is handed to a device and ends later.
typedef struct rocprofd_work {
  rocprofd_record_t record;
  uint64_t id;  // Counts up from 1 in each process, for each kind.
  uint64_t submit_ns;
  // The HIP call that caused it, or 0 if that was not recorded. All the work of one launch of a
  // graph has that launch's id, recorded or not, and so has a kernel that RCCL launches.
  uint64_t hip_correlation_id;
  // That call's hipStream_t; 0 for the default stream, or none. HIP gives one handle to many
  // streams, so tell them apart by `stream_id`.
  uint64_t hip_stream;
} rocprofd_work_t;

typedef struct rocprofd_dispatch {
  rocprofd_work_t work;
  uint32_t gpu_id;     // The driver's, so the same in every process.
  uint32_t queue_id;   // hsa_queue_t::id
  uint32_t kernel_id;  // 0 if the code was not loaded through HSA's loader.
  uint32_t grid_x;     // In work-items.
  uint32_t grid_y;
  uint32_t grid_z;
  uint16_t workgroup_x;
  uint16_t workgroup_y;
  uint16_t workgroup_z;
  // The dispatch's place among the kernels and copies of one launch of its graph, from 1. It stops
  // at 65535.
  uint16_t graph_node;
  uint32_t lds_bytes;
  uint32_t scratch_bytes;
  // Counts up from 1 in each process, and is never shared or reused: each GPU's default stream and
  // each thread's hipStreamPerThread has its own. 0 if no HIP call submitted it.
  uint32_t stream_id;
  uint32_t graph_id;  // Counts up for each hipGraphExec_t. 0 if no graph launched it.
} rocprofd_dispatch_t;

typedef enum rocprofd_copy_direction {
  ROCPROFD_COPY_HOST_TO_HOST = 1,
  ROCPROFD_COPY_HOST_TO_DEVICE = 2,
  ROCPROFD_COPY_DEVICE_TO_HOST = 3,
  ROCPROFD_COPY_DEVICE_TO_DEVICE = 4,
  ROCPROFD_COPY_FILL_HOST = 5,  // A fill has no source.
  ROCPROFD_COPY_FILL_DEVICE = 6,
} rocprofd_copy_direction_t;

typedef struct rocprofd_copy {
  rocprofd_work_t work;
  uint64_t bytes;
  uint32_t source_gpu_id;  // Of the GPU that owns the memory; 0 for the host.
  uint32_t destination_gpu_id;
  // If HIP copies or fills with a kernel of its own, the id of that dispatch, which has the same
  // times. Otherwise 0.
  uint64_t dispatch_id;
  uint32_t stream_id;  // The stream, graph and node are as in a dispatch.
  uint32_t graph_id;
  uint16_t graph_node;
  uint16_t reserved[3];
} rocprofd_copy_t;

typedef enum rocprofd_allocation_operation {
  ROCPROFD_ALLOCATE = 1,
  ROCPROFD_FREE = 2,
  ROCPROFD_VMEM_ALLOCATE = 3,  // `address` holds the allocation's handle.
  ROCPROFD_VMEM_FREE = 4,
} rocprofd_allocation_operation_t;

typedef struct rocprofd_allocation {
  rocprofd_record_t record;
  uint64_t hip_correlation_id;
  uint64_t address;
  uint64_t bytes;   // 0 in a free.
  uint32_t gpu_id;  // 0 for host memory, and in a free.
  uint32_t reserved;
} rocprofd_allocation_t;

typedef enum rocprofd_scratch_operation {
  ROCPROFD_SCRATCH_ALLOCATE = 1,
  ROCPROFD_SCRATCH_FREE = 2,
  ROCPROFD_SCRATCH_RECLAIM = 3,  // The runtime took it back for another allocation.
} rocprofd_scratch_operation_t;

typedef enum rocprofd_scratch_flag {
  ROCPROFD_SCRATCH_USE_ONCE = 1 << 0,  // It is freed again after one dispatch.
  ROCPROFD_SCRATCH_ALTERNATE = 1 << 1,
} rocprofd_scratch_flag_t;

// The runtime changed a queue's scratch memory, which holds kernels' stacks and spilled registers.
// The queue waits while it allocates.
typedef struct rocprofd_scratch {
  rocprofd_record_t record;
  uint64_t bytes;  // Only an allocation has `bytes`, `kernel_id` and `wave_slots`.
  uint32_t gpu_id;
  uint32_t queue_id;
  uint32_t kernel_id;  // The kernel that needed the memory, or 0 if that is unknown.
  uint32_t wave_slots;
  uint32_t flags;  // rocprofd_scratch_flag_t
  uint32_t reserved;
} rocprofd_scratch_t;

typedef enum rocprofd_driver_operation {
  ROCPROFD_DRIVER_QUEUE_EVICTION = 1,  // None of the process's queues on the GPU could run.
  ROCPROFD_DRIVER_PAGE_FAULT = 2,      // A fault that the driver could resolve.
  ROCPROFD_DRIVER_PAGE_MIGRATION = 3,
  ROCPROFD_DRIVER_UNMAP = 4,  // Pages were taken away from the GPU. It has no duration.
  // A throttle and a reset concern the whole GPU, and their times are when the agent heard of them.
  ROCPROFD_DRIVER_THROTTLE = 5,  // It has no duration.
  ROCPROFD_DRIVER_RESET = 6,     // Its data is the driver's word for the cause, if that gives one.
} rocprofd_driver_operation_t;

typedef enum rocprofd_driver_cause {
  ROCPROFD_CAUSE_UNKNOWN = 0,
  ROCPROFD_CAUSE_PREFETCH = 1,
  ROCPROFD_CAUSE_GPU_PAGE_FAULT = 2,
  ROCPROFD_CAUSE_CPU_PAGE_FAULT = 3,
  ROCPROFD_CAUSE_TTM = 4,      // The driver moved buffers, mostly for lack of VRAM.
  ROCPROFD_CAUSE_SVM = 5,      // Pages of managed memory changed.
  ROCPROFD_CAUSE_USERPTR = 6,  // Pages of registered host memory changed.
  ROCPROFD_CAUSE_SUSPEND = 7,
  ROCPROFD_CAUSE_CRIU_CHECKPOINT = 8,
  ROCPROFD_CAUSE_CRIU_RESTORE = 9,
  ROCPROFD_CAUSE_MMU_NOTIFIER = 10,
  ROCPROFD_CAUSE_MIGRATION = 11,
  ROCPROFD_CAUSE_CPU_UNMAP = 12,
} rocprofd_driver_cause_t;

typedef enum rocprofd_driver_flag {
  ROCPROFD_DRIVER_WRITE = 1 << 0,     // The page fault was a write's.
  ROCPROFD_DRIVER_MIGRATED = 1 << 1,  // The page fault was resolved by moving the page.
  ROCPROFD_DRIVER_FAILED = 1 << 2,    // The migration failed.
  // The event was still going on at end_ns, when a session started, flushed or stopped. The rest
  // comes in a record that is CONTINUED.
  ROCPROFD_DRIVER_UNFINISHED = 1 << 3,
  ROCPROFD_DRIVER_CONTINUED = 1 << 4,
  // With START_NOT_SEEN or END_NOT_SEEN, start_ns and end_ns both hold the one time that is known.
  ROCPROFD_DRIVER_START_NOT_SEEN = 1 << 5,
  ROCPROFD_DRIVER_END_NOT_SEEN = 1 << 6,
} rocprofd_driver_flag_t;

// What the kernel driver did to the process's queues or memory, or to a GPU that the process sees.
typedef struct rocprofd_driver_event {
  rocprofd_record_t record;
  uint64_t address;  // Of a page fault, a migration or an unmap.
  uint64_t bytes;
  uint64_t throttle_mask;  // Which limits were reached. The bits differ between GPUs.
  uint64_t count;          // The driver's count of that GPU's throttlings, or of its resets.
  uint32_t gpu_id;         // In a migration, where the pages went; 0 for the host.
  uint32_t source_gpu_id;  // In a migration, where they came from.
  uint32_t cause;          // rocprofd_driver_cause_t
  uint32_t flags;          // rocprofd_driver_flag_t
} rocprofd_driver_event_t;

typedef enum rocprofd_marker_operation {
  ROCPROFD_MARKER_MARK = 1,
  ROCPROFD_MARKER_NESTED_RANGE = 2,   // roctxRangePush to roctxRangePop, on one thread.
  ROCPROFD_MARKER_PROCESS_RANGE = 3,  // roctxRangeStart to roctxRangeStop, on any thread.
} rocprofd_marker_operation_t;

// A mark or a range of ROCTx. Its data is the text.
typedef struct rocprofd_marker {
  rocprofd_record_t record;
  uint64_t id;     // Pairs the two ends of a range.
  uint32_t depth;  // Of a nested range: how many enclose it.
  uint32_t end_thread_id;
} rocprofd_marker_t;

typedef enum rocprofd_collective_operation {
  ROCPROFD_ALL_REDUCE = 1,
  ROCPROFD_ALL_GATHER = 2,
  ROCPROFD_REDUCE_SCATTER = 3,
  ROCPROFD_BROADCAST = 4,
  ROCPROFD_REDUCE = 5,
  ROCPROFD_GATHER = 6,
  ROCPROFD_SCATTER = 7,
  ROCPROFD_ALL_TO_ALL = 8,
  ROCPROFD_ALL_TO_ALL_V = 9,
  ROCPROFD_SEND = 10,
  ROCPROFD_RECV = 11,
} rocprofd_collective_operation_t;

// One rank's part in one of RCCL's operations. It lasts from the call to the launch of its kernel,
// and `correlation_id` is that of the RCCL call.
typedef struct rocprofd_collective {
  rocprofd_record_t record;
  uint64_t communicator;  // All ranks have the same id. It is 0 if creation was not seen.
  // Counts a communicator's collectives from 1, since its creation. Sends and receives are counted
  // apart, for each peer and direction. 0 if it was captured into a graph instead of being run.
  uint64_t sequence;
  uint64_t bytes;  // As rccl-tests counts them: for an all-gather, of the whole result.
  // The `hip_correlation_id` of its kernel's dispatch, which the operations of one group share.
  // 0 if it has no kernel.
  uint64_t launch_id;
  uint32_t gpu_id;  // 0 if it has no kernel.
  uint32_t rank;    // Within the communicator.
  uint32_t ranks;
  uint32_t peer;      // The other rank of a send or a receive, or the root. Otherwise 0.
  uint8_t data_type;  // ncclDataType_t
  uint8_t reduction;  // ncclRedOp_t, or 5 for one that the program has made. Otherwise 0.
  uint8_t reserved[6];
} rocprofd_collective_t;

// The `status` of a stream's last chunk.
typedef enum rocprofd_trace_status {
  ROCPROFD_TRACE_WHOLE = 0,
  ROCPROFD_TRACE_BUFFER_FULL = 1,   // The rest was not recorded.
  ROCPROFD_TRACE_MEMORY_FAULT = 2,  // The hardware could not write some of it.
  ROCPROFD_TRACE_CUT_SHORT = 3,     // The lease or the session ended before the kernel did.
  ROCPROFD_TRACE_NOT_ALONE = 4,     // Another kernel could not be held back until this one ended.
} rocprofd_trace_status_t;

// A chunk of a thread trace. The data of one trace's and one engine's chunks, in order, make an
// .att file. The trace lies between start_ns and end_ns.
typedef struct rocprofd_shader_data {
  rocprofd_record_t record;
  uint64_t trace_id;     // Counts up from 1 in each process.
  uint64_t dispatch_id;  // 0 in device mode.
  uint64_t offset;
  uint32_t gpu_id;
  uint32_t shader_engine;  // Counted over all XCCs.
  uint32_t kernel_id;
  uint32_t is_last;
} rocprofd_shader_data_t;

// The `status` of counts.
typedef enum rocprofd_count_status {
  ROCPROFD_COUNT_WHOLE = 0,
  ROCPROFD_COUNT_CUT_SHORT = 3,  // The lease or the session ended before the kernel did.
  ROCPROFD_COUNT_NOT_ALONE = 4,  // Another kernel, or another process, ran beside this one.
} rocprofd_count_status_t;

// What one hardware counter counted between start_ns and end_ns: around one dispatch, or on a
// whole GPU. Its data is xccs x instances x engines values, and then the counter's name.
typedef struct rocprofd_counts {
  rocprofd_record_t record;
  uint64_t dispatch_id;  // For a whole GPU this is 0, as are the kernel, grid and workgroup.
  uint64_t sum;          // Of the values.
  uint32_t gpu_id;
  uint32_t kernel_id;
  uint32_t counter_id;  // An index into the definitions of the GPU's CounterPlan.
  uint32_t group;       // The pass, from 0. All of a group's counters are counted together.
  uint16_t xccs;
  uint16_t instances;  // Of the counter's block in each XCC, or in each shader engine.
  uint16_t engines;    // In each XCC; 1 if the block is not in each.
  uint16_t workgroup_x;
  uint16_t workgroup_y;
  uint16_t workgroup_z;
  uint32_t grid_x;
  uint32_t grid_y;
  uint32_t grid_z;
} rocprofd_counts_t;

// The `operation` of a catalog record. start_ns is when it happened, which may precede the session.
typedef enum rocprofd_lifetime {
  ROCPROFD_CREATED = 1,
  ROCPROFD_DESTROYED = 2,
} rocprofd_lifetime_t;

// The `status` of a queue.
typedef enum rocprofd_queue_status {
  ROCPROFD_QUEUE_TRACED = 0,
  ROCPROFD_QUEUE_UNTRACED_COOPERATIVE = 1,  // Only in captures of 0.1.0.
  ROCPROFD_QUEUE_UNTRACED_REFUSED = 2,      // The agent could not follow it.
  ROCPROFD_QUEUE_UNTRACED_SDMA = 3,         // The program drives a copy engine itself.
} rocprofd_queue_status_t;

typedef struct rocprofd_queue {
  rocprofd_record_t record;
  uint32_t queue_id;
  uint32_t gpu_id;
  uint32_t packets;
  uint32_t reserved;
} rocprofd_queue_t;

// A loaded code object. Its data is the loader's URI.
typedef struct rocprofd_code_object {
  rocprofd_record_t record;
  uint32_t code_object_id;
  uint32_t gpu_id;
  uint64_t load_base;
  uint64_t load_size;
  uint64_t load_delta;  // Added to an ELF address, modulo 2^64, gives the GPU's address.
} rocprofd_code_object_t;

// A kernel of a code object. Its data is the mangled name, without ".kd". It ends with its code
// object.
typedef struct rocprofd_kernel_symbol {
  rocprofd_record_t record;
  uint32_t kernel_id;
  uint32_t code_object_id;
  uint64_t kernel_object;
  uint32_t kernarg_bytes;
  uint32_t lds_bytes;
  uint32_t scratch_bytes;
  uint32_t sgprs;
  uint32_t vgprs;
  uint32_t accum_vgprs;
} rocprofd_kernel_symbol_t;

typedef enum rocprofd_name_subject {
  ROCPROFD_NAME_OF_THREAD = 1,  // The one in `thread_id`.
  ROCPROFD_NAME_OF_STREAM = 2,
  ROCPROFD_NAME_OF_GPU = 3,
  ROCPROFD_NAME_OF_PROCESS = 4,
} rocprofd_name_subject_t;

// What a program calls something, through ROCTx or pthread_setname_np(). Its data is the name.
typedef struct rocprofd_name {
  rocprofd_record_t record;
  uint32_t name_id;  // Counts up from 1 in each process. Of a subject's names, the last holds.
  uint32_t subject;  // rocprofd_name_subject_t
  uint32_t stream_id;
  uint32_t gpu_id;
} rocprofd_name_t;

// The `operation` of a PC sample.
typedef enum rocprofd_sampling_method {
  ROCPROFD_SAMPLING_DEBUGFS = 1,
  ROCPROFD_SAMPLING_PCI_BAR = 2,
  ROCPROFD_SAMPLING_HOST_TRAP = 3,
  ROCPROFD_SAMPLING_STOCHASTIC = 4,
} rocprofd_sampling_method_t;

typedef enum rocprofd_instruction_type {
  ROCPROFD_INSTRUCTION_VALU = 0,
  ROCPROFD_INSTRUCTION_MATRIX = 1,
  ROCPROFD_INSTRUCTION_SCALAR = 2,
  ROCPROFD_INSTRUCTION_TEXTURE = 3,
  ROCPROFD_INSTRUCTION_LDS = 4,
  ROCPROFD_INSTRUCTION_FLAT = 5,
  ROCPROFD_INSTRUCTION_EXPORT = 6,
  ROCPROFD_INSTRUCTION_MESSAGE = 7,
  ROCPROFD_INSTRUCTION_BARRIER = 8,
  ROCPROFD_INSTRUCTION_BRANCH_NOT_TAKEN = 9,
  ROCPROFD_INSTRUCTION_BRANCH_TAKEN = 10,
  ROCPROFD_INSTRUCTION_JUMP = 11,
  ROCPROFD_INSTRUCTION_OTHER = 12,
  ROCPROFD_INSTRUCTION_NONE = 13,
} rocprofd_instruction_type_t;

typedef enum rocprofd_stall_reason {
  ROCPROFD_STALL_NO_INSTRUCTION = 0,
  ROCPROFD_STALL_ALU_DEPENDENCY = 1,
  ROCPROFD_STALL_WAITCNT = 2,
  ROCPROFD_STALL_INTERNAL_INSTRUCTION = 3,
  ROCPROFD_STALL_BARRIER = 4,
  ROCPROFD_STALL_LOST_ARBITRATION = 5,
  ROCPROFD_STALL_EXECUTION = 6,
  ROCPROFD_STALL_OTHER = 7,
} rocprofd_stall_reason_t;

// Where one wave was at start_ns.
typedef struct rocprofd_pc_sample {
  rocprofd_record_t record;
  uint64_t pc;  // The GPU's address.
  uint64_t exec_mask;
  uint32_t gpu_id;
  uint32_t hardware_id;  // The register HW_ID, or HW_ID1 on RDNA.
  uint32_t workgroup_x;  // The methods that read registers leave this and all later fields 0.
  uint32_t workgroup_y;
  uint32_t workgroup_z;
  uint8_t xcc;
  uint8_t wave_in_group;
  uint8_t issued;            // Only stochastic sampling sets this and all later fields.
  uint8_t instruction_type;  // rocprofd_instruction_type_t, if it issued one.
  uint8_t stall_reason;      // rocprofd_stall_reason_t, if it did not.
  uint8_t wave_count;        // On its CU.
  uint8_t reserved[6];
} rocprofd_pc_sample_t;

// A pause is CREATED at roctxProfilerPause, and DESTROYED at roctxProfilerResume. A session leaves
// out what the process began in between.
typedef struct rocprofd_pause {
  rocprofd_record_t record;
  uint32_t pause_id;  // Counts up from 1 in each process.
  uint32_t reserved;
} rocprofd_pause_t;

// The `data_size` bytes that follow a record. They do not end in a NUL.
static inline const char* rocprofd_record_data(const rocprofd_record_t* record) {
  return (const char*)record + record->size;
}

// Returns the number of values, or 0 if the record's data is too short for its dimensions.
static inline uint32_t rocprofd_counts_size(const rocprofd_counts_t* counts) {
  const uint64_t size = (uint64_t)counts->xccs * counts->instances * counts->engines;
  return size <= counts->record.data_size / sizeof(uint64_t) ? (uint32_t)size : 0;
}

// The value of an XCC, an instance and an engine is at (xcc x instances + instance) x engines +
// engine.
static inline const uint64_t* rocprofd_counts_values(const rocprofd_counts_t* counts) {
  return (const uint64_t*)(const void*)rocprofd_record_data(&counts->record);
}

// Returns the counter's name, of `*size` bytes. It does not end in a NUL.
static inline const char* rocprofd_counts_name(const rocprofd_counts_t* counts, uint32_t* size) {
  const uint32_t skipped = rocprofd_counts_size(counts) * (uint32_t)sizeof(uint64_t);
  *size = counts->record.data_size - skipped;
  return rocprofd_record_data(&counts->record) + skipped;
}

#ifdef __cplusplus
}
#endif
