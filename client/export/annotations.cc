#include "client/export/annotations.h"

#include <fmt/core.h>

#include "capture/arguments.h"
#include "client/export/stall_details.h"

namespace rocprofd::exporters {

void AnnotateFields(const capture::Schema& schema, const rocprofd_record_t& record,
                    Annotations& out) {
  for (const capture::Field& field : schema.fields) {
    switch (field.type) {
      case capture::FieldType::kUnsigned:
        out.Add(field.name, field.Read(record));
        break;
      case capture::FieldType::kReal:
        out.AddReal(field.name, field.ReadReal(record));
        break;
    }
  }
}

void AnnotateEvent(CaptureView& view, const Process& process, const rocprofd_record_t& record,
                   Annotations& out) {
  const capture::Schema& schema = *capture::FindSchema(record.kind);
  if (schema.shape == capture::Shape::kCall) {
    // Not "status", which is also the name of a parameter.
    if (record.status != 0) out.Add("returned_status", record.status);
    for (const capture::Argument& argument : capture::ArgumentsOf(record)) {
      out.AddArgument(argument.name, argument.value);
    }
  } else if (record.kind == ROCPROFD_KIND_MEMORY_ALLOCATION) {
    const auto& allocation = abi::As<rocprofd_allocation_t>(record);
    if (analysis::HasFailed(allocation)) out.Add("returned_status", record.status);
    out.Add("address", fmt::format("{:#x}", allocation.address));
    if (allocation.bytes != 0) out.Add("bytes", allocation.bytes);
    if (allocation.gpu_id != 0) out.Add("device", view.GpuOf(process, allocation.gpu_id).index());
  } else if (IsStall(record.kind)) {
    AnnotateStall(view, process, record, out);
  } else if (analysis::IsMarker(record, ROCPROFD_MARKER_PROCESS_RANGE)) {
    out.Add("begin_thread", record.thread_id);
    out.Add("end_thread", abi::As<rocprofd_marker_t>(record).end_thread_id);
  }
  if (!HasConventions(record.kind)) AnnotateFields(schema, record, out);
}

}  // namespace rocprofd::exporters
