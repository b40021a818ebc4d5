#include "client/export/csv_summaries.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <optional>

#include "client/export/csv_file.h"
#include "client/export/rocprofv3_terms.h"

namespace rocprofd::exporters {
namespace {

using Verbatim = CsvFile::Verbatim;

std::string FormatPercentage(double value) {
  if (value < 0.01) return fmt::format("{:.3e}", value);
  return fmt::format("{:.{}f}", value, value >= 1 ? 2 : 4);
}

}  // namespace

absl::Status WriteStatsCsv(const std::string& path, std::vector<StatsRow> rows) {
  std::ranges::sort(rows, [](const StatsRow& a, const StatsRow& b) {
    if (a.durations.total() == b.durations.total()) return a.name < b.name;
    return a.durations.total() > b.durations.total();
  });
  analysis::Moments all;
  for (const StatsRow& row : rows) all.Merge(row.durations);

  CsvFile file(path, "Name,Calls,TotalDurationNs,AverageNs,Percentage,MinNs,MaxNs,StdDev");
  for (const auto& [name, durations] : rows) {
    file.Add(CsvFile::Text{name}, durations.count(), durations.total(),
             Verbatim{CsvFile::FormatReal(durations.mean())},
             Verbatim{FormatPercentage(100 * analysis::Share(durations.total(), all.total()))},
             durations.min(), durations.max(),
             Verbatim{CsvFile::FormatReal(durations.standard_deviation())});
    RETURN_IF_ERROR(file.EndRow());
  }
  return file.Close();
}

absl::Status WriteAgentsCsv(const std::string& path, const v1::Node& node) {
  CsvFile file(path, fmt::format("Node_Id,Logical_Node_Id,Agent_Type,{},Name,Vendor_Name,"
                                 "Product_Name,Model_Name",
                                 kAgentPropertyHeadings));
  for (Agent& agent : AgentsOf(node)) {
    file.Add(agent.node_id, agent.node_id, agent.type);
    for (const absl::string_view heading : absl::StrSplit(kAgentPropertyHeadings, ',')) {
      file.Add(agent.properties[absl::AsciiStrToLower(heading)]);
    }
    file.Add(CsvFile::Text{agent.name}, agent.vendor, CsvFile::Text{agent.product}, "");
    RETURN_IF_ERROR(file.EndRow());
  }
  return file.Close();
}

absl::Status WriteProcessCsv(const std::string& path, const analysis::Process& process) {
  const v1::Process& info = process.info();
  auto if_known = [](bool is_known, uint32_t number) {
    return is_known ? std::to_string(number) : "";
  };
  CsvFile file(path, "Process_Id,Rank,World_Size,Job,Pod,Hostname,Name,Command");
  file.Add(info.pid(), Verbatim{if_known(info.has_rank(), info.rank())},
           Verbatim{if_known(info.world_size() != 0, info.world_size())});
  for (const std::string& text :
       {info.job(), info.pod().name(), HostnameOf(process), info.name(), CommandOf(process)}) {
    file.Add(CsvFile::Text{text});
  }
  RETURN_IF_ERROR(file.EndRow());
  return file.Close();
}

absl::Status WriteNamesCsv(const std::string& path, analysis::CaptureView& view,
                           const analysis::Process& process, const NameSubjects& subjects) {
  std::optional<CsvFile> file;
  for (const auto& [subject, id] : subjects) {
    constexpr std::string_view kKinds[] = {"", "THREAD", "STREAM", "AGENT"};
    const std::string_view name = process.catalog->GivenName(subject, id);
    if (name.empty()) continue;
    if (!file) file.emplace(path, "Kind,Id,Name");
    file->Add(kKinds[subject], subject == ROCPROFD_NAME_OF_GPU ? NodeIdOf(view, process, id) : id);
    RETURN_IF_ERROR(file->Add(CsvFile::Text{name}).EndRow());
  }
  return file ? file->Close() : absl::OkStatus();
}

}  // namespace rocprofd::exporters
