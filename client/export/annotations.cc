#include "client/export/annotations.h"

#include <fmt/core.h>

#include "capture/arguments.h"

namespace rocprofd::exporters {
namespace {

void AnnotateDispatch(const rocprofd_dispatch_t& dispatch, const v1::Gpu& gpu, Annotations& out) {
  out.Add("device", gpu.index());
  out.Add("queue", dispatch.queue_id);
  out.Add("dispatch_id", dispatch.work.id);
  out.Add("kernel_id", dispatch.kernel_id);
  out.Add("grid_x", dispatch.grid_x);
  out.Add("grid_y", dispatch.grid_y);
  out.Add("grid_z", dispatch.grid_z);
  out.Add("workgroup_x", dispatch.workgroup_x);
  out.Add("workgroup_y", dispatch.workgroup_y);
  out.Add("workgroup_z", dispatch.workgroup_z);
  if (dispatch.lds_bytes != 0) out.Add("lds_bytes", dispatch.lds_bytes);
  if (dispatch.scratch_bytes != 0) out.Add("scratch_bytes", dispatch.scratch_bytes);
}

}  // namespace

void Annotate(CaptureView& view, const Process& process, const Slice& slice, StreamNumbers& streams,
              Annotations& out) {
  const rocprofd_record_t& record = *slice.record;
  if (slice.role == Slice::Role::kWave) {
    return out.Add("dispatch_id", abi::As<rocprofd_shader_data_t>(record).dispatch_id);
  }
  out.Add("correlation", process.CauseOf(record));
  if (slice.role == Slice::Role::kLaunch) return;
  if (slice.role == Slice::Role::kEvent && (analysis::IsWork(record.kind) || slice.was_moved())) {
    out.Add("begin_ns", record.start_ns);
    out.Add("end_ns", record.end_ns);
  }
  if (analysis::IsWork(record.kind))
    out.Add("stream", streams.Of(abi::As<rocprofd_work_t>(record)));

  if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
    const auto& dispatch = abi::As<rocprofd_dispatch_t>(record);
    AnnotateDispatch(dispatch, view.GpuOf(process, dispatch.gpu_id), out);
  } else if (record.kind == ROCPROFD_KIND_MEMORY_COPY) {
    const auto& copy = abi::As<rocprofd_copy_t>(record);
    out.Add("bytes", copy.bytes);
    if (const uint64_t id = process.DispatchOf(copy); id != 0) out.Add("dispatch_id", id);
  } else if (record.kind == ROCPROFD_KIND_MEMORY_ALLOCATION) {
    const auto& allocation = abi::As<rocprofd_allocation_t>(record);
    out.Add("address", fmt::format("{:#x}", allocation.address));
    if (allocation.bytes != 0) out.Add("bytes", allocation.bytes);
    if (allocation.gpu_id != 0) out.Add("device", view.GpuOf(process, allocation.gpu_id).index());
  } else if (analysis::IsMarker(record, ROCPROFD_MARKER_PROCESS_RANGE)) {
    out.Add("begin_thread", record.thread_id);
    out.Add("end_thread", abi::As<rocprofd_marker_t>(record).end_thread_id);
  } else if (analysis::IsCall(record.kind)) {
    // Not "status", which is also the name of a parameter.
    if (record.status != 0) out.Add("returned_status", record.status);
    for (const capture::Argument& argument : capture::ArgumentsOf(record)) {
      out.Add(argument.name, argument.value);
    }
  }
}

}  // namespace rocprofd::exporters
