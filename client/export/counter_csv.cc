#include "client/export/counter_csv.h"

#include <optional>

#include "client/analysis/counter_report.h"
#include "client/export/csv_file.h"
#include "client/export/rocprofv3_terms.h"

namespace rocprofd::exporters {
namespace {

using analysis::CountedPass;
using analysis::Process;
using Verbatim = CsvFile::Verbatim;

// The columns are rocprofv3's, followed by our Pass and Status.
constexpr char kDispatchColumns[] =
    "Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size,Kernel_Id,"
    "Kernel_Name,Workgroup_Size,LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,SGPR_Count,"
    "Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp,Pass,Status";
constexpr char kGpuColumns[] =
    "Agent_Id,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp,Pass,Status";
constexpr char kStatsColumns[] =
    "Kernel_Name,Grid_Size,Workgroup_Size,Calls,Counter_Name,Counter_Value,Mixes_Passes";

uint64_t Product(const std::array<uint32_t, 3>& extents) {
  return uint64_t{extents[0]} * extents[1] * extents[2];
}

// `begin_row` adds the cells that come before the counter's name.
absl::Status AddRows(const CountedPass& pass, CsvFile& file, absl::FunctionRef<void()> begin_row) {
  absl::Status status;
  pass.ForEachValue([&](uint32_t definition, double value) {
    begin_row();
    const std::string& name = pass.evaluator->DefinitionAt(definition).name();
    file.Add(CsvFile::Text{name}, Verbatim{CsvFile::FormatReal(value)}, pass.Span().first_ns,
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
  const std::string agent = AgentIdOf(view, process, head.gpu_id),
                    name = CsvFile::Quote(kernel.name());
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
      file.Add(CsvFile::Text{kernel.name}, Product(kernel.grid), Product(kernel.workgroup),
               kernel.dispatches, CsvFile::Text{measure.name},
               Verbatim{measure.value ? CsvFile::FormatReal(*measure.value) : ""},
               measure.mixes_passes);
      RETURN_IF_ERROR(file.EndRow());
    }
  }
  return file.Close();
}

}  // namespace

absl::Status WriteCounterCsv(analysis::CaptureView& view, const std::string& directory) {
  ASSIGN_OR_RETURN(analysis::CountReader reader, analysis::CountReader::Open(view));
  // Each file is made when its first row comes.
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
    return AddRows(pass, *file,
                   [&] { file->Add(AgentIdOf(view, view.no_process(), pass.head.gpu_id)); });
  }));
  return close();
}

}  // namespace rocprofd::exporters
