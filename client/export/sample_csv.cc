#include "client/export/sample_csv.h"

#include <optional>

#include "client/export/csv_file.h"
#include "client/pc_sampling/samples.h"

namespace rocprofd::exporters {
namespace {

const char kColumns[] =
    "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment,Correlation_Id";
const char kStochasticColumns[] =
    ",Wave_Issued_Instruction,Instruction_Type,Stall_Reason,Wave_Count";

// Without disassembly, the row must still say where the wave was.
std::string InstructionOf(const analysis::Location& location) {
  if (!location.instruction.empty()) return location.instruction;
  if (location.code_object.empty()) return fmt::format("{:#x}", location.address);
  return fmt::format("{}+{:#x}", location.function->mangled_name(), location.offset);
}

absl::Status AddRow(const analysis::Sample& sample, CsvFile& file) {
  const rocprofd_pc_sample_t& record = sample.record;
  file.Add(record.record.start_ns, record.exec_mask, sample.dispatch ? sample.dispatch->id : 0,
           CsvFile::Text{InstructionOf(sample.location)}, CsvFile::Text{sample.location.Source()},
           sample.dispatch ? sample.dispatch->correlation_id : 0);
  if (sample.is_stochastic()) {
    file.Add(record.issued,
             fmt::format("ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_{}",
                         analysis::InstructionTypeOf(record)),
             fmt::format("ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_{}",
                         analysis::StallReasonOf(record)),
             record.wave_count);
  }
  return file.EndRow();
}

}  // namespace

absl::Status WriteSampleCsv(analysis::CaptureView& view, const std::string& directory) {
  if (view.reader().record_count(ROCPROFD_KIND_PC_SAMPLE) == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto symbolizer, analysis::Symbolizer::Open(view));
  const analysis::Process* current = nullptr;
  std::map<bool, CsvFile> files;  // The current process's, by whether they are stochastic.
  auto close_files = [&]() -> absl::Status {
    for (auto& [is_stochastic, file] : files) RETURN_IF_ERROR(file.Close());
    files.clear();
    return absl::OkStatus();
  };
  auto add = [&](const analysis::Sample& sample) {
    if (std::exchange(current, &sample.process) != &sample.process) RETURN_IF_ERROR(close_files());
    const bool is_stochastic = sample.is_stochastic();
    if (!files.contains(is_stochastic)) {
      files.try_emplace(is_stochastic,
                        fmt::format("{}/{}_pc_sampling_{}.csv", directory, current->label,
                                    is_stochastic ? "stochastic" : "host_trap"),
                        std::string(kColumns) + (is_stochastic ? kStochasticColumns : ""));
    }
    return AddRow(sample, files.at(is_stochastic));
  };
  RETURN_IF_ERROR(ForEachSample(view, *symbolizer, add));
  return close_files();
}

}  // namespace rocprofd::exporters
