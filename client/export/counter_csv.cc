#include <cmath>
#include <optional>

#include "client/export/counts.h"
#include "client/export/csv_file.h"
#include "client/export/rocprofv3_terms.h"

namespace rocprofd::exporters {
namespace {

using analysis::CountedPass;
using analysis::Process;
using Verbatim = CsvFile::Verbatim;

// rocprofv3's, and then ours.
constexpr char kDispatchColumns[] =
    "Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size,Kernel_Id,"
    "Kernel_Name,Workgroup_Size,LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,SGPR_Count,"
    "Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp,Pass,Status";
constexpr char kGpuColumns[] =
    "Agent_Id,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp,Pass,Status";
constexpr char kStatsColumns[] =
    "Kernel_Name,Grid_Size,Workgroup_Size,Calls,Counter_Name,Counter_Value,Mixes_Passes";

std::string Real(double value) {
  return std::abs(value) >= 1 ? fmt::format("{:.6f}", value) : fmt::format("{:.8e}", value);
}

uint64_t Product(const std::array<uint32_t, 3>& extents) {
  return uint64_t{extents[0]} * extents[1] * extents[2];
}

std::string AgentId(analysis::CaptureView& view, const Process& process, const CountedPass& pass) {
  return "Agent " + std::to_string(NodeIdOf(view, process, pass.head.gpu_id));
}

// `begin_row` adds the cells that come before the counter's name.
absl::Status AddRows(const CountedPass& pass, CsvFile& file, absl::FunctionRef<void()> begin_row) {
  absl::Status status;
  pass.ForEachValue([&](uint32_t definition, double value) {
    begin_row();
    const std::string& name =
        pass.evaluator->plan().definitions(static_cast<int>(definition)).name();
    file.Add(Verbatim{CsvFile::Quote(name)}, Verbatim{Real(value)}, pass.Span().first_ns,
             pass.Span().last_ns, pass.head.group, pass.StatusName());
    status.Update(file.EndRow());
  });
  return status;
}

absl::Status AddDispatch(analysis::CaptureView& view, const Process& process,
                         const CountedPass& pass, CsvFile& file) {
  const rocprofd_counts_t& head = pass.head;
  const rocprofd_dispatch_t dispatch = pass.dispatch ? *pass.dispatch : rocprofd_dispatch_t{};
  const capture::Kernel& kernel = process.catalog->KernelOf(head.kernel_id);
  const rocprofd_kernel_symbol_t& symbol = kernel.symbol();
  const std::string agent = AgentId(view, process, pass), name = CsvFile::Quote(kernel.name());
  return AddRows(pass, file, [&] {
    file.Add(process.CauseOf(dispatch.work.record), head.dispatch_id, agent, dispatch.queue_id,
             process.info().pid(), dispatch.work.record.thread_id,
             Product({head.grid_x, head.grid_y, head.grid_z}), head.kernel_id, Verbatim{name},
             Product({head.workgroup_x, head.workgroup_y, head.workgroup_z}), LdsBlockSize(symbol),
             dispatch.scratch_bytes, symbol.vgprs, symbol.accum_vgprs, symbol.sgprs);
  });
}

// A metric that mixes passes has no value for any one dispatch, so this is its only place.
absl::Status WriteStats(analysis::CaptureView& view, const Process& process,
                        const std::string& path) {
  ASSIGN_OR_RETURN(const analysis::CounterReport report, analysis::ReportCounters(view, &process));
  if (report.kernels.empty()) return absl::OkStatus();
  CsvFile file(path, kStatsColumns);
  for (const analysis::KernelCounts& kernel : report.kernels) {
    for (const analysis::NamedMeasure& measure : kernel.values) {
      file.Add(Verbatim{CsvFile::Quote(kernel.name)}, Product(kernel.grid),
               Product(kernel.workgroup), kernel.dispatches, Verbatim{CsvFile::Quote(measure.name)},
               Verbatim{measure.value ? Real(*measure.value) : ""}, measure.mixes_passes);
      RETURN_IF_ERROR(file.EndRow());
    }
  }
  return file.Close();
}

}  // namespace

absl::Status WriteCounterCsv(analysis::CaptureView& view, const std::string& directory) {
  ASSIGN_OR_RETURN(analysis::CountReader reader, analysis::CountReader::Open(view));
  // Each is made when its first row comes.
  std::optional<CsvFile> file;
  auto close = [&] {
    absl::Status status = file ? file->Close() : absl::OkStatus();
    file.reset();
    return status;
  };
  for (const Process& process : view.processes()) {
    RETURN_IF_ERROR(reader.ForEachDispatch(process, [&](const CountedPass& pass) {
      if (!file) {
        file.emplace(fmt::format("{}/{}_counter_collection.csv", directory, process.label),
                     kDispatchColumns);
      }
      return AddDispatch(view, process, pass, *file);
    }));
    if (!file) continue;
    RETURN_IF_ERROR(close());
    RETURN_IF_ERROR(WriteStats(view, process,
                               fmt::format("{}/{}_counter_stats.csv", directory, process.label)));
  }
  RETURN_IF_ERROR(reader.ForEachInterval([&](const CountedPass& pass) {
    // Scripts find rocprofv3's file by the end of its name, so this one's differs.
    if (!file) file.emplace(directory + "/gpu_counters.csv", kGpuColumns);
    return AddRows(pass, *file, [&] { file->Add(AgentId(view, view.no_process(), pass)); });
  }));
  return close();
}

}  // namespace rocprofd::exporters
