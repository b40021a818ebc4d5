#include <filesystem>
#include <map>

#include "capture/copies.h"
#include "client/export/csv_file.h"
#include "client/export/csv_summaries.h"
#include "client/export/escaped_names.h"
#include "client/export/exporters.h"
#include "client/export/output_file.h"
#include "client/export/pc_samples.h"
#include "client/export/rocprofv3_terms.h"

namespace rocprofd::exporters {
namespace {

using Verbatim = CsvFile::Verbatim;

constexpr uint32_t kLdsGranuleBytes = 512;

struct Layout {
  std::string_view stem;
  std::string_view headings;
};

constexpr std::string_view kCallHeadings =
    "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp";

// By kind. No kind is 0, so that place holds the file that rocprofv3 lacks.
constexpr unsigned kUnfinished = 0;
constexpr Layout kLayouts[] = {
    {"unfinished",
     "Kind,Status,Name,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Correlation_Id,"
     "Submit_Timestamp"},
    {"kernel",
     "Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,"
     "Start_Timestamp,End_Timestamp,LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,"
     "SGPR_Count,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,"
     "Grid_Size_Z"},
    {"hsa_api", kCallHeadings},
    {"hip_api", kCallHeadings},
    {"memory_copy",
     "Kind,Direction,Stream_Id,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,Start_Timestamp,"
     "End_Timestamp,Bytes,Dispatch_Id"},
    {"memory_allocation",
     "Kind,Operation,Agent_Id,Allocation_Size,Address,Correlation_Id,Start_Timestamp,"
     "End_Timestamp"},
    {"marker_api", kCallHeadings},
};
// A bit for each kind in kLayouts.
constexpr abi::KindSet kKinds = abi::KindBit(std::size(kLayouts)) - 1;

// The files of one process. Each is made when its first row comes.
class ProcessFiles {
 public:
  ProcessFiles(CaptureView& view, const Process& process, const std::string& directory)
      : view_(view),
        process_(process),
        prefix_(std::filesystem::path(directory) / process.label),
        names_(view.names(), CsvFile::Quote) {}

  absl::Status Add(const rocprofd_record_t& record) {
    if (!analysis::IsTimed(record)) return AddUnfinished(record).EndRow();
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
    if (record.kind == ROCPROFD_KIND_MEMORY_ALLOCATION) {
      const auto& allocation = abi::As<rocprofd_allocation_t>(record);
      file.Add(analysis::IsFree(allocation) ? "" : AgentId(allocation.gpu_id), allocation.bytes,
               fmt::format("{:#018x}", allocation.address));
    } else {
      file.Add(process_.info().pid(), record.thread_id);
    }
    return file.Add(process_.CauseOf(record), record.start_ns, record.end_ns).EndRow();
  }

  absl::Status Finish() {
    for (auto& [kind, file] : files_) RETURN_IF_ERROR(file.Close());
    std::vector<StatsRow> domains;
    for (const auto& [kind, by_name] : stats_) {
      StatsRow& domain = domains.emplace_back(StatsRow{std::string(KindTerm(kind))});
      std::vector<StatsRow> rows;
      for (const auto& [name, durations] : by_name) {
        rows.push_back({view_.names()[name], durations});
        domain.durations.Merge(durations);
      }
      RETURN_IF_ERROR(WriteStatsCsv(PathOf(kLayouts[kind].stem, "stats"), std::move(rows)));
    }
    if (!domains.empty()) RETURN_IF_ERROR(WriteStatsCsv(PathOf("domain", "stats"), domains));
    return WriteAgentsCsv(PathOf("agent", "info"), *process_.node);
  }

 private:
  void AddDispatch(CsvFile& file, const rocprofd_dispatch_t& dispatch) {
    const rocprofd_record_t& record = dispatch.work.record;
    const rocprofd_kernel_symbol_t& symbol =
        process_.catalog->KernelOf(dispatch.kernel_id).symbol();
    const uint64_t lds_granules =
        (uint64_t{symbol.lds_bytes} + kLdsGranuleBytes - 1) / kLdsGranuleBytes;
    file.Add(AgentId(dispatch.gpu_id), dispatch.queue_id, streams_.Of(dispatch.work),
             record.thread_id, dispatch.work.id, dispatch.kernel_id, NameOf(record),
             process_.CauseOf(record), record.start_ns, record.end_ns,
             lds_granules * kLdsGranuleBytes, dispatch.scratch_bytes, symbol.vgprs,
             symbol.accum_vgprs, symbol.sgprs, dispatch.workgroup_x, dispatch.workgroup_y,
             dispatch.workgroup_z, dispatch.grid_x, dispatch.grid_y, dispatch.grid_z);
  }

  void AddCopy(CsvFile& file, const rocprofd_copy_t& copy) {
    const rocprofd_record_t& record = copy.work.record;
    file.Add(streams_.Of(copy.work), capture::IsFill(record) ? "" : AgentId(copy.source_gpu_id),
             AgentId(copy.destination_gpu_id), process_.CauseOf(record), record.start_ns,
             record.end_ns, copy.bytes, process_.DispatchOf(copy));
  }

  CsvFile& AddUnfinished(const rocprofd_record_t& record) {
    CsvFile& file = FileOf(kUnfinished);
    file.Add(DomainOf(record), analysis::StatusName(analysis::UnfinishedStatusOf(record)),
             NameOf(record));
    const uint32_t stream =
        analysis::IsWork(record.kind) ? streams_.Of(abi::As<rocprofd_work_t>(record)) : 0;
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

  std::string AgentId(uint32_t gpu_id) {
    return "Agent " + std::to_string(gpu_id == 0 ? HostNodeId(*process_.node)
                                                 : view_.GpuOf(process_, gpu_id).node_id());
  }

  std::string PathOf(std::string_view stem, std::string_view suffix) const {
    return fmt::format("{}_{}_{}.csv", prefix_, stem, suffix);
  }

  CsvFile& FileOf(unsigned kind) {
    if (const auto open = files_.find(kind); open != files_.end()) return open->second;
    const Layout& layout = kLayouts[kind];
    return files_.try_emplace(kind, PathOf(layout.stem, "trace"), layout.headings).first->second;
  }

  CaptureView& view_;
  const Process& process_;
  const std::string prefix_;
  EscapedNames names_;
  StreamNumbers streams_;
  std::map<unsigned, CsvFile> files_;
  std::map<unsigned, absl::flat_hash_map<analysis::NameId, analysis::Moments>> stats_;
};

}  // namespace

absl::Status WriteCsv(CaptureView& view, const std::string& directory) {
  for (const Process& process : view.processes()) {
    ProcessFiles files(view, process, directory);
    RETURN_IF_ERROR(view.ForEachInOrder(
        {.kinds = kKinds, .process = &process},
        [&](const Process&, const rocprofd_record_t& record) { return files.Add(record); }));
    RETURN_IF_ERROR(files.Finish());
  }
  return WriteSampleCsv(view, directory);
}

}  // namespace rocprofd::exporters
