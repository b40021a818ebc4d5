// A folder of rocprofv3's CSV files, with a set of them for each process.

#include <filesystem>
#include <map>

#include "capture/copies.h"
#include "capture/streams.h"
#include "client/export/annotations.h"
#include "client/export/collective_annotations.h"
#include "client/export/counter_csv.h"
#include "client/export/csv_file.h"
#include "client/export/csv_summaries.h"
#include "client/export/escaped_names.h"
#include "client/export/exporters.h"
#include "client/export/output_file.h"
#include "client/export/rocprofv3_terms.h"
#include "client/export/sample_csv.h"
#include "client/export/stall_details.h"

namespace rocprofd::exporters {
namespace {

using Verbatim = CsvFile::Verbatim;

// No kind is 0, so that number stands for the file of unfinished events, which rocprofv3 lacks.
constexpr unsigned kUnfinished = 0;

std::string HeadingsOf(unsigned kind) {
  if (kind == kUnfinished) {
    return "Kind,Status,Name,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Correlation_Id,"
           "Submit_Timestamp";
  }
  if (kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
    return "Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,"
           "Correlation_Id,Start_Timestamp,End_Timestamp,LDS_Block_Size,Scratch_Size,VGPR_Count,"
           "Accum_VGPR_Count,SGPR_Count,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,"
           "Grid_Size_X,Grid_Size_Y,Grid_Size_Z,Graph_Exec_Id,Graph_Node_Id";
  }
  if (kind == ROCPROFD_KIND_MEMORY_COPY) {
    return "Kind,Direction,Stream_Id,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,"
           "Start_Timestamp,End_Timestamp,Bytes,Dispatch_Id,Graph_Exec_Id,Graph_Node_Id";
  }
  if (kind == ROCPROFD_KIND_MEMORY_ALLOCATION) {
    return "Kind,Operation,Agent_Id,Allocation_Size,Address,Correlation_Id,Start_Timestamp,"
           "End_Timestamp";
  }
  if (kind == ROCPROFD_KIND_SCRATCH_MEMORY) {
    return "Kind,Operation,Agent_Id,Queue_Id,Thread_Id,Alloc_Flags,Start_Timestamp,End_Timestamp,"
           "Allocation_Size,Kernel_Id";
  }
  if (kind == ROCPROFD_KIND_DRIVER_EVENT) {
    return "Kind,Operation,Agent_Id,Source_Agent_Id,Cause,Flags,Address,Size,Throttle_Mask,Count,"
           "Start_Timestamp,End_Timestamp";
  }
  std::string headings =
      "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp";
  if (HasConventions(kind)) return headings;
  for (const capture::Field& field : capture::FindSchema(kind)->fields) {
    headings.append(",").append(field.name);
  }
  if (kind != ROCPROFD_KIND_COLLECTIVE) return headings;
  for (const std::string_view name : kCollectiveTimes) headings.append(",").append(name);
  return headings;
}

// Adds a cell for each value.
class Cells final : public Annotations {
 public:
  explicit Cells(CsvFile& file) : file_(file) {}

  void Add(std::string_view, uint64_t number) override { Cell().Add(number); }
  void Add(std::string_view, std::string_view text) override { Cell().Add(text); }
  void AddReal(std::string_view, double number) override {
    Cell().Add(Verbatim{fmt::to_string(number)});
  }
  void FillUpTo(size_t count) {
    while (count_ < count) Cell().Add("");
  }

 private:
  CsvFile& Cell() {
    ++count_;
    return file_;
  }

  CsvFile& file_;
  size_t count_ = 0;
};

// The files of one process. Each is made when its first row comes.
class ProcessFiles {
 public:
  ProcessFiles(CaptureView& view, const Process& process, const std::string& directory,
               analysis::CollectiveKernels collectives)
      : view_(view),
        process_(process),
        collectives_(std::move(collectives)),
        prefix_(std::filesystem::path(directory) / process.label),
        names_(view.names(), CsvFile::Quote) {}

  absl::Status Add(const rocprofd_record_t& record) {
    subjects_.insert({ROCPROFD_NAME_OF_THREAD, record.thread_id});
    if (!WhyUnfinished(record).empty()) return AddUnfinished(record).EndRow();
    stats_[record.kind][view_.names().IdOf(process_, record)].Add(analysis::DurationOf(record));
    CsvFile& file = FileOf(record.kind).Add(DomainOf(record));
    if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
      AddDispatch(file, abi::As<rocprofd_dispatch_t>(record));
      return file.EndRow();
    }
    file.Add(NameOf(record));
    if (record.kind == ROCPROFD_KIND_MEMORY_COPY) {
      AddCopy(file, abi::As<rocprofd_copy_t>(record));
      return file.EndRow();
    }
    if (IsStall(record.kind)) return AddStall(file, record).EndRow();
    if (record.kind == ROCPROFD_KIND_MEMORY_ALLOCATION) {
      const auto& allocation = abi::As<rocprofd_allocation_t>(record);
      file.Add(analysis::IsFree(allocation) ? "" : AgentId(allocation.gpu_id), allocation.bytes,
               fmt::format("{:#018x}", allocation.address));
    } else {
      file.Add(process_.info().pid(), record.thread_id);
    }
    file.Add(process_.CauseOf(record), record.start_ns, record.end_ns);
    if (Cells cells(file); !HasConventions(record.kind)) {
      AnnotateFields(*capture::FindSchema(record.kind), record, cells);
    }
    if (record.kind == ROCPROFD_KIND_COLLECTIVE)
      AddKernel(file, abi::As<rocprofd_collective_t>(record));
    return file.EndRow();
  }

  absl::Status Finish() {
    for (auto& [kind, file] : files_) RETURN_IF_ERROR(file.Close());
    std::vector<StatsRow> domains;
    for (const auto& [kind, by_name] : stats_) {
      StatsRow& domain = domains.emplace_back(StatsRow{TermsOf(kind).term});
      std::vector<StatsRow> rows;
      for (const auto& [name, durations] : by_name) {
        rows.push_back({view_.names()[name], durations});
        domain.durations.Merge(durations);
      }
      RETURN_IF_ERROR(WriteStatsCsv(PathOf(TermsOf(kind).stem, "stats"), std::move(rows)));
    }
    if (!domains.empty()) RETURN_IF_ERROR(WriteStatsCsv(PathOf("domain", "stats"), domains));
    for (const v1::Gpu& gpu : process_.node->gpus()) {
      subjects_.insert({ROCPROFD_NAME_OF_GPU, gpu.gpu_id()});
    }
    RETURN_IF_ERROR(WriteNamesCsv(PathOf("name", "info"), view_, process_, subjects_));
    RETURN_IF_ERROR(WriteProcessCsv(PathOf("process", "info"), process_));
    return WriteAgentsCsv(PathOf("agent", "info"), *process_.node);
  }

 private:
  void AddDispatch(CsvFile& file, const rocprofd_dispatch_t& dispatch) {
    const rocprofd_record_t& record = dispatch.work.record;
    const rocprofd_kernel_symbol_t& symbol =
        process_.catalog->KernelOf(dispatch.kernel_id).symbol();
    file.Add(AgentId(dispatch.gpu_id), dispatch.queue_id, StreamOf(dispatch.work), record.thread_id,
             dispatch.work.id, dispatch.kernel_id, NameOf(record), process_.CauseOf(record),
             record.start_ns, record.end_ns, LdsBlockSize(symbol), dispatch.scratch_bytes,
             symbol.vgprs, symbol.accum_vgprs, symbol.sgprs, dispatch.workgroup_x,
             dispatch.workgroup_y, dispatch.workgroup_z, dispatch.grid_x, dispatch.grid_y,
             dispatch.grid_z, dispatch.graph_id, dispatch.graph_node);
  }

  void AddKernel(CsvFile& file, const rocprofd_collective_t& collective) {
    Cells cells(file);
    if (const auto* kernel = FindTimed(collectives_, collective.launch_id))
      AnnotateCollectiveTimes(*kernel, cells);
    cells.FillUpTo(std::size(kCollectiveTimes));
  }

  void AddCopy(CsvFile& file, const rocprofd_copy_t& copy) {
    const rocprofd_record_t& record = copy.work.record;
    file.Add(StreamOf(copy.work), capture::IsFill(record) ? "" : AgentId(copy.source_gpu_id),
             AgentId(copy.destination_gpu_id), process_.CauseOf(record), record.start_ns,
             record.end_ns, copy.bytes, process_.DispatchOf(copy), copy.graph_id, copy.graph_node);
  }

  CsvFile& AddStall(CsvFile& file, const rocprofd_record_t& record) {
    if (record.kind == ROCPROFD_KIND_SCRATCH_MEMORY) {
      const auto& scratch = abi::As<rocprofd_scratch_t>(record);
      return file.Add(AgentId(scratch.gpu_id), scratch.queue_id, record.thread_id, scratch.flags,
                      record.start_ns, record.end_ns, scratch.bytes, scratch.kernel_id);
    }
    const auto& event = abi::As<rocprofd_driver_event_t>(record);
    const bool is_migration = record.operation == ROCPROFD_DRIVER_PAGE_MIGRATION;
    return file.Add(AgentId(event.gpu_id), is_migration ? AgentId(event.source_gpu_id) : "",
                    CauseOf(event), FlagsOf(event), fmt::format("{:#018x}", event.address),
                    event.bytes, event.throttle_mask, event.count, record.start_ns, record.end_ns);
  }

  CsvFile& AddUnfinished(const rocprofd_record_t& record) {
    CsvFile& file = FileOf(kUnfinished);
    file.Add(DomainOf(record), WhyUnfinished(record), NameOf(record));
    const uint32_t stream =
        IsDispatchOrCopy(record.kind) ? StreamOf(abi::As<rocprofd_work_t>(record)) : 0;
    if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
      const auto& dispatch = abi::As<rocprofd_dispatch_t>(record);
      file.Add(AgentId(dispatch.gpu_id), dispatch.queue_id, stream, record.thread_id,
               dispatch.work.id);
    } else if (capture::IsCopyByKernel(record)) {
      file.Add("", "", stream, record.thread_id,
               process_.DispatchOf(abi::As<rocprofd_copy_t>(record)));
    } else {
      file.Add("", "", stream, record.thread_id, "");
    }
    return file.Add(process_.CauseOf(record), analysis::BeganAt(record));
  }

  Verbatim NameOf(const rocprofd_record_t& record) { return {names_.Of(process_, record)}; }

  uint32_t StreamOf(const rocprofd_work_t& work) {
    const uint32_t id = streams_.IdOf(work);
    subjects_.insert({ROCPROFD_NAME_OF_STREAM, id});
    return id;
  }

  std::string AgentId(uint32_t gpu_id) { return AgentIdOf(view_, process_, gpu_id); }

  std::string PathOf(std::string_view stem, std::string_view suffix) const {
    return fmt::format("{}_{}_{}.csv", prefix_, stem, suffix);
  }

  CsvFile& FileOf(unsigned kind) {
    if (const auto open = files_.find(kind); open != files_.end()) return open->second;
    const std::string stem = kind == kUnfinished ? "unfinished" : TermsOf(kind).stem;
    return files_.try_emplace(kind, PathOf(stem, "trace"), HeadingsOf(kind)).first->second;
  }

  CaptureView& view_;
  const Process& process_;
  const analysis::CollectiveKernels collectives_;
  const std::string prefix_;
  EscapedNames names_;
  capture::StreamTable streams_;
  NameSubjects subjects_;
  std::map<unsigned, CsvFile> files_;
  std::map<unsigned, absl::flat_hash_map<analysis::NameId, analysis::Moments>> stats_;
};

}  // namespace

absl::Status WriteCsv(CaptureView& view, const std::string& directory) {
  ASSIGN_OR_RETURN(const auto collectives, analysis::Collectives::Read(view));
  for (const Process& process : view.processes()) {
    ASSIGN_OR_RETURN(auto collective_kernels, collectives.KernelsOf(process));
    ProcessFiles files(view, process, directory, std::move(collective_kernels));
    RETURN_IF_ERROR(view.ForEachInOrder(
        {.kinds = ExportedKinds(), .process = &process},
        [&](const Process&, const rocprofd_record_t& record) { return files.Add(record); }));
    RETURN_IF_ERROR(files.Finish());
  }
  RETURN_IF_ERROR(WriteCounterCsv(view, directory));
  return WriteSampleCsv(view, directory);
}

}  // namespace rocprofd::exporters
