#include "client/export/csv_summaries.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "client/export/csv_file.h"
#include "client/export/rocprofv3_terms.h"

namespace rocprofd::exporters {
namespace {

using Verbatim = CsvFile::Verbatim;

// In lower case, each is the name of one of an Agent's properties.
constexpr char kPropertyHeadings[] =
    "Cpu_Cores_Count,Simd_Count,Cpu_Core_Id_Base,Simd_Id_Base,Max_Waves_Per_Simd,Lds_Size_In_Kb,"
    "Gds_Size_In_Kb,Num_Gws,Wave_Front_Size,Num_Xcc,Cu_Count,Array_Count,Num_Shader_Banks,"
    "Simd_Arrays_Per_Engine,Cu_Per_Simd_Array,Simd_Per_Cu,Max_Slots_Scratch_Cu,Gfx_Target_Version,"
    "Vendor_Id,Device_Id,Location_Id,Domain,Drm_Render_Minor,Num_Sdma_Engines,"
    "Num_Sdma_Xgmi_Engines,Num_Sdma_Queues_Per_Engine,Num_Cp_Queues,Max_Engine_Clk_Ccompute,"
    "Max_Engine_Clk_Fcompute,Sdma_Fw_Version,Fw_Version,Capability,Cu_Per_Engine,Max_Waves_Per_Cu,"
    "Family_Id,Workgroup_Max_Size,Grid_Max_Size,Local_Mem_Size,Hive_Id,Gpu_Id,Workgroup_Max_Dim_X,"
    "Workgroup_Max_Dim_Y,Workgroup_Max_Dim_Z,Grid_Max_Dim_X,Grid_Max_Dim_Y,Grid_Max_Dim_Z";

std::string FormatReal(double value) {
  return value >= 1 ? fmt::format("{:.6f}", value) : fmt::format("{:.8e}", value);
}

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
    file.Add(Verbatim{CsvFile::Quote(name)}, durations.count(), durations.total(),
             Verbatim{FormatReal(durations.mean())},
             Verbatim{FormatPercentage(100 * analysis::Share(durations.total(), all.total()))},
             durations.min(), durations.max(),
             Verbatim{FormatReal(durations.standard_deviation())});
    RETURN_IF_ERROR(file.EndRow());
  }
  return file.Close();
}

absl::Status WriteAgentsCsv(const std::string& path, const v1::Node& node) {
  CsvFile file(path, fmt::format("Node_Id,Logical_Node_Id,Agent_Type,{},Name,Vendor_Name,"
                                 "Product_Name,Model_Name",
                                 kPropertyHeadings));
  for (Agent& agent : AgentsOf(node)) {
    file.Add(agent.node_id, agent.node_id, agent.type);
    for (const absl::string_view heading : absl::StrSplit(kPropertyHeadings, ',')) {
      file.Add(agent.properties[absl::AsciiStrToLower(heading)]);
    }
    file.Add(Verbatim{CsvFile::Quote(agent.name)}, agent.vendor,
             Verbatim{CsvFile::Quote(agent.product)}, "");
    RETURN_IF_ERROR(file.EndRow());
  }
  return file.Close();
}

}  // namespace rocprofd::exporters
