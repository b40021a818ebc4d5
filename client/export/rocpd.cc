#include "client/export/rocpd.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "capture/arguments.h"
#include "capture/copies.h"
#include "client/export/annotations.h"
#include "client/export/collective_annotations.h"
#include "client/export/rocpd_catalog.h"
#include "client/export/rocpd_counts.h"
#include "client/export/stall_details.h"

namespace rocprofd::exporters {
namespace {

// The JSON of what rocprofv3's tables of kernels and copies have no columns for.
std::string ExtraDataOf(const rocprofd_record_t& work, uint64_t dispatch_id) {
  std::string json = "{";
  if (dispatch_id != 0) json += fmt::format(R"("dispatch_id":{},)", dispatch_id);
  if (const capture::GraphNode node = capture::GraphNodeOf(work); node.graph_id != 0) {
    json += fmt::format(R"("graph_id":{},"graph_node":{},)", node.graph_id, node.node);
  }
  if (json.ends_with(',')) json.pop_back();
  return json + "}";
}

// AMD's tools take a marker's name from here.
std::string MessageOf(const rocprofd_record_t& record) {
  if (record.kind != ROCPROFD_KIND_MARKER) return "{}";
  return nlohmann::json{{"message", Printable(abi::DataOf(record))}}.dump();
}

class EventWriter final : private Annotations {
 public:
  EventWriter(CaptureView& view, Database& database, RocpdSchema& schema, RocpdCatalog& catalog)
      : view_(view),
        database_(database),
        catalog_(catalog),
        add_event_(schema.Inserter(
            "event", "id category_id stack_id parent_stack_id correlation_id extdata")),
        add_argument_(schema.Inserter("arg", "event_id position type name value")),
        add_region_(schema.Inserter("region", "nid pid tid start end event_id name_id")),
        add_dispatch_(schema.Inserter(
            "kernel_dispatch",
            "nid pid tid start end event_id agent_id kernel_id region_name_id dispatch_id queue_id "
            "stream_id private_segment_size group_segment_size workgroup_size_x workgroup_size_y "
            "workgroup_size_z grid_size_x grid_size_y grid_size_z extdata")),
        add_copy_(schema.Inserter("memory_copy",
                                  "nid pid tid start end event_id name_id region_name_id "
                                  "src_agent_id dst_agent_id size stream_id extdata")),
        add_allocation_(schema.Inserter(
            "memory_allocate", "nid pid tid start end event_id agent_id type level address size")),
        add_scratch_(schema.Inserter(
            "memory_allocate",
            "nid pid tid start end event_id agent_id type level size queue_id extdata")),
        add_unfinished_(schema.Inserter("unfinished", "pid tid category name status submit")) {}

  void BeginProcess(const Process& process, analysis::CollectiveKernels collectives) {
    collectives_ = std::move(collectives);
    process_id_ = catalog_.BeginProcess(process);
    is_counted_ = (process.kinds & analysis::kCountKinds) != 0;
    dispatch_events_.clear();
  }
  absl::Status AddCounts(const Process& process, RocpdCounts& counts) const {
    return counts.AddDispatches(process, process_id_, dispatch_events_);
  }

  void Add(const Process& process, const rocprofd_record_t& record) {
    const std::string_view name = process.catalog->NameOf(record);
    if (const std::string_view why = WhyUnfinished(record); !why.empty()) {
      database_.Run(add_unfinished_, {process.info().pid(), record.thread_id, DomainOf(record),
                                      Printable(name), why, analysis::BeganAt(record)});
      return;
    }
    // What rocprofv3's CSV files call the correlation id is `stack_id` here.
    database_.Run(add_event_, {++event_id_, catalog_.String(DomainOf(record)),
                               process.CauseOf(record), 0u, 0u, MessageOf(record)});
    if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
      AddDispatch(abi::As<rocprofd_dispatch_t>(record));
    } else if (record.kind == ROCPROFD_KIND_MEMORY_COPY) {
      AddCopy(process, abi::As<rocprofd_copy_t>(record), catalog_.String(name));
    } else if (record.kind == ROCPROFD_KIND_MEMORY_ALLOCATION) {
      AddAllocation(abi::As<rocprofd_allocation_t>(record));
    } else if (record.kind == ROCPROFD_KIND_SCRATCH_MEMORY) {
      AddScratch(abi::As<rocprofd_scratch_t>(record));
    } else {
      AddRow(add_region_, record, catalog_.String(name));
      position_ = 0;
      for (const capture::Argument& argument : capture::ArgumentsOf(record)) {
        AddValue(argument.type, argument.name, argument.value);
      }
      if (IsStall(record.kind)) AnnotateStall(view_, process, record, *this);
      if (!HasConventions(record.kind)) {
        AnnotateFields(*capture::FindSchema(record.kind), record, *this);
      }
      if (record.kind != ROCPROFD_KIND_COLLECTIVE) return;
      const uint64_t launch_id = abi::As<rocprofd_collective_t>(record).launch_id;
      if (const auto* kernel = FindTimed(collectives_, launch_id))
        AnnotateCollectiveTimes(*kernel, *this);
    }
  }

 private:
  void AddValue(std::string_view type, std::string_view name, std::string_view value) {
    database_.Run(add_argument_, {event_id_, position_++, type, name, value});
  }
  void Add(std::string_view name, uint64_t number) override {
    AddValue("uint64_t", name, fmt::to_string(number));
  }
  void Add(std::string_view name, std::string_view text) override {
    AddValue("const char*", name, text);
  }
  void AddReal(std::string_view name, double number) override {
    AddValue("double", name, fmt::to_string(number));
  }

  template <typename... Values>
  void AddRow(Database::Statement statement, const rocprofd_record_t& record,
              const Values&... values) {
    database_.Run(statement, {catalog_.node_id(), process_id_, catalog_.Thread(record.thread_id),
                              record.start_ns, record.start_ns + analysis::DurationOf(record),
                              event_id_, values...});
  }

  void AddDispatch(const rocprofd_dispatch_t& dispatch) {
    if (is_counted_) dispatch_events_[dispatch.work.id] = event_id_;
    const RocpdCatalog::KernelIds kernel = catalog_.Kernel(dispatch);
    AddRow(add_dispatch_, dispatch.work.record, catalog_.Agent(dispatch.gpu_id), kernel.symbol,
           kernel.name, dispatch.work.id, catalog_.Queue(dispatch.queue_id),
           catalog_.Stream(dispatch.work), dispatch.scratch_bytes, dispatch.lds_bytes,
           dispatch.workgroup_x, dispatch.workgroup_y, dispatch.workgroup_z, dispatch.grid_x,
           dispatch.grid_y, dispatch.grid_z, ExtraDataOf(dispatch.work.record, 0));
  }

  void AddCopy(const Process& process, const rocprofd_copy_t& copy, uint64_t name_id) {
    const rocprofd_record_t& record = copy.work.record;
    // AMD's views leave out a copy without a source, so a fill has its destination for one.
    const uint32_t source = capture::IsFill(record) ? copy.destination_gpu_id : copy.source_gpu_id;
    AddRow(add_copy_, record, name_id, name_id, catalog_.Agent(source),
           catalog_.Agent(copy.destination_gpu_id), copy.bytes, catalog_.Stream(copy.work),
           ExtraDataOf(record, process.DispatchOf(copy)));
  }

  void AddScratch(const rocprofd_scratch_t& scratch) {
    const uint16_t operation = scratch.record.operation;
    AddRow(add_scratch_, scratch.record, catalog_.Agent(scratch.gpu_id),
           operation == ROCPROFD_SCRATCH_ALLOCATE ? "ALLOC"
           : operation == ROCPROFD_SCRATCH_FREE   ? "FREE"
                                                  : "RECLAIM",
           "SCRATCH", scratch.bytes, catalog_.Queue(scratch.queue_id),
           fmt::format(R"({{"flags":{}}})", scratch.flags));
  }

  void AddAllocation(const rocprofd_allocation_t& allocation) {
    const bool is_free = analysis::IsFree(allocation);
    const bool is_virtual = analysis::IsVirtual(allocation);
    AddRow(add_allocation_, allocation.record,
           is_free ? std::nullopt : std::optional(catalog_.Agent(allocation.gpu_id)),
           is_free ? "FREE" : "ALLOC", is_virtual ? "VIRTUAL" : "REAL", allocation.address,
           allocation.bytes);
  }

  CaptureView& view_;
  Database& database_;
  RocpdCatalog& catalog_;
  const Database::Statement add_event_, add_argument_, add_region_, add_dispatch_, add_copy_,
      add_allocation_, add_scratch_, add_unfinished_;
  analysis::CollectiveKernels collectives_;
  uint64_t process_id_ = 0;
  uint64_t event_id_ = 0;
  uint64_t position_ = 0;  // Of the current event's next argument.
  bool is_counted_ = false;
  RocpdCounts::EventIds dispatch_events_;
};

}  // namespace

absl::Status FillRocpd(CaptureView& view, abi::KindSet kinds, Database& database,
                       RocpdSchema& schema) {
  const v1::Session& session = view.reader().session();
  const Database::Statement add_metadata = schema.Inserter("metadata", "tag value");
  for (const std::string& problem : session.completeness().problems()) {
    database.Run(add_metadata, {"rocprofd_problem", Printable(problem)});
  }
  for (const std::string& fault : session.completeness().gpu_faults()) {
    database.Run(add_metadata, {"rocprofd_gpu_fault", Printable(fault)});
  }
  for (const std::string& death : session.completeness().deaths()) {
    database.Run(add_metadata, {"rocprofd_death", Printable(death)});
  }
  RocpdCatalog catalog(view, database, schema);
  RETURN_IF_ERROR(catalog.ReadCodeObjects());
  EventWriter events(view, database, schema, catalog);
  RocpdCounts counts(view, database, schema, catalog);
  const bool with_counts = (kinds & analysis::kCountKinds) != 0;
  if (with_counts) RETURN_IF_ERROR(counts.AddGpus());
  std::optional<analysis::Collectives> collectives;
  if (kinds & abi::KindBit(ROCPROFD_KIND_COLLECTIVE)) {
    ASSIGN_OR_RETURN(collectives, analysis::Collectives::Read(view));
  }
  for (const Process& process : view.processes()) {
    ASSIGN_OR_RETURN(auto collective_kernels,
                     collectives ? collectives->KernelsOf(process) : analysis::CollectiveKernels());
    events.BeginProcess(process, std::move(collective_kernels));
    RETURN_IF_ERROR(view.ForEachInOrder({.kinds = kinds & ExportedKinds(), .process = &process},
                                        [&](const Process&, const rocprofd_record_t& record) {
                                          events.Add(process, record);
                                          return database.status();
                                        }));
    if (with_counts) RETURN_IF_ERROR(events.AddCounts(process, counts));
  }
  return database.Commit();
}

absl::Status WriteRocpd(CaptureView& view, const output::StagedFile& staged) {
  Database database(staged.draft_path());
  // The seed includes the path, since two exports of parts of one capture may be merged again.
  RocpdSchema schema(database, fmt::format("{} {} {}", view.reader().session().id(),
                                           view.origin_ns(), staged.name()));
  return FillRocpd(view, ExportedKinds() | analysis::kCountKinds, database, schema);
}

}  // namespace rocprofd::exporters
