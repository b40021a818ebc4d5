// What rocprofv3's formats call the things in a capture.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "client/analysis/capture_view.h"

namespace rocprofd::exporters {

// The kinds that have a row or a slice for each record. What went on inside kernels has other
// forms.
abi::KindSet ExportedKinds();

// The work that runs on streams.
constexpr bool IsDispatchOrCopy(unsigned kind) {
  return kind == ROCPROFD_KIND_KERNEL_DISPATCH || kind == ROCPROFD_KIND_MEMORY_COPY;
}

struct KindTerms {
  std::string term;      // "HSA_API"
  std::string stem;      // Of its CSV files' names: "hsa_api".
  std::string category;  // In Perfetto.
};

// The terms of a kind that rocprofv3 lacks are made from its schema. They stay valid until the
// process ends.
const KindTerms& TermsOf(unsigned kind);

// Returns the kind's term, except that a call's domain names its table too: "HSA_CORE_API".
std::string_view DomainOf(const rocprofd_record_t& record);

// Says why an event is not among those that took place, such as "in_flight", or returns "".
std::string_view WhyUnfinished(const rocprofd_record_t& record);

// "gemm" from "void blas::gemm<16>(float*)".
std::string_view TruncatedName(std::string_view kernel_name);

// A kernel's static LDS, as the hardware allocates it.
constexpr uint64_t LdsBlockSize(const rocprofd_kernel_symbol_t& symbol) {
  constexpr uint64_t kGranuleBytes = 512;
  return (symbol.lds_bytes + kGranuleBytes - 1) / kGranuleBytes * kGranuleBytes;
}

// Both return the user's bytes, which the caller must escape.
std::string HostnameOf(const analysis::Process& process);
std::string CommandOf(const analysis::Process& process);

// The numeric columns of agent_info.csv. In lower case, each is the name of an Agent's property.
inline constexpr char kAgentPropertyHeadings[] =
    "Cpu_Cores_Count,Simd_Count,Cpu_Core_Id_Base,Simd_Id_Base,Max_Waves_Per_Simd,Lds_Size_In_Kb,"
    "Gds_Size_In_Kb,Num_Gws,Wave_Front_Size,Num_Xcc,Cu_Count,Array_Count,Num_Shader_Banks,"
    "Simd_Arrays_Per_Engine,Cu_Per_Simd_Array,Simd_Per_Cu,Max_Slots_Scratch_Cu,Gfx_Target_Version,"
    "Vendor_Id,Device_Id,Location_Id,Domain,Drm_Render_Minor,Num_Sdma_Engines,"
    "Num_Sdma_Xgmi_Engines,Num_Sdma_Queues_Per_Engine,Num_Cp_Queues,Max_Engine_Clk_Ccompute,"
    "Max_Engine_Clk_Fcompute,Sdma_Fw_Version,Fw_Version,Capability,Cu_Per_Engine,Max_Waves_Per_Cu,"
    "Family_Id,Workgroup_Max_Size,Grid_Max_Size,Local_Mem_Size,Hive_Id,Gpu_Id,Workgroup_Max_Dim_X,"
    "Workgroup_Max_Dim_Y,Workgroup_Max_Dim_Z,Grid_Max_Dim_X,Grid_Max_Dim_Y,Grid_Max_Dim_Z";

// A CPU or a GPU.
struct Agent {
  uint32_t node_id = 0;
  std::string_view type;
  uint32_t index_in_type = 0;
  std::string name, vendor, product;
  // The driver's, and those that rocprofv3 derives from them.
  std::map<std::string, uint64_t> properties;
};

// Lists the CPUs first. There is at least one CPU, since host memory has to belong to an agent.
std::vector<Agent> AgentsOf(const v1::Node& node);
Agent AgentOf(const v1::Gpu& gpu);
// The number of the agent that has this gpu_id. The host is the first CPU.
uint32_t NodeIdOf(analysis::CaptureView& view, const analysis::Process& process, uint32_t gpu_id);
// Spells that number as CSV files do: "Agent 2".
std::string AgentIdOf(analysis::CaptureView& view, const analysis::Process& process,
                      uint32_t gpu_id);

}  // namespace rocprofd::exporters
