#include "counters/metrics.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <string>

#include "counters/raw_counters.h"

namespace rocprofd::counters {
namespace {

struct Row {
  std::string_view name;
  std::string_view formula;
  std::string_view description;
  std::string_view architectures = {};  // By default, all.
};

// GRBM_GUI_ACTIVE_max is the number of cycles that the work took, since the XCCs run side by side.
// SQ counts waves' time in units of 4 cycles, and a CU has 4 SIMDs.
constexpr Row kRows[] = {
    {"CU_NUM", "simd_count/simd_per_cu", "The GPU's CUs"},
    {"SIMD_NUM", "simd_count", "The GPU's SIMDs"},
    {"SE_NUM", "array_count/simd_arrays_per_engine", "The GPU's shader engines"},
    {"MAX_WAVE_SIZE", "wave_front_size", "Threads in a wave"},

    {"GPU_UTIL", "100*GRBM_GUI_ACTIVE_max/GRBM_COUNT_max", "Percent of the time with work"},
    {"GPUBusy", "GPU_UTIL", "Percent of the time with work"},
    {"SIMD_UTILIZATION", "SQ_BUSY_CU_CYCLES_sum/(GRBM_COUNT_max*CU_NUM)",
     "The share of the time for which a CU has waves, from 0 to 1"},
    {"Wavefronts", "SQ_WAVES_sum", "Waves launched"},
    {"OccupancyPercent", "400*SQ_WAVE_CYCLES_sum/(GRBM_GUI_ACTIVE_max*CU_NUM*32)",
     "Percent of the wave slots in use"},
    {"MeanOccupancyPerCU",
     "reduce(accumulate(SQ_LEVEL_WAVES,HIGH_RES),sum)/(GRBM_GUI_ACTIVE_max*CU_NUM)",
     "Resident waves in a CU"},
    {"MeanOccupancyPerActiveCU",
     "reduce(accumulate(SQ_LEVEL_WAVES,LOW_RES),sum)/SQ_BUSY_CU_CYCLES_sum",
     "Resident waves in a CU that has any"},
    {"WaveDuration", "4*SQ_WAVE_CYCLES_sum/SQ_WAVES_sum", "Cycles for which a wave is resident"},
    {"WaveDepWait", "100*SQ_WAIT_ANY_sum/SQ_WAVE_CYCLES_sum",
     "Percent of waves' time spent waiting for results"},
    {"WaveIssueWait", "100*SQ_WAIT_INST_ANY_sum/SQ_WAVE_CYCLES_sum",
     "Percent of waves' time spent waiting to issue"},
    {"WaveExec", "100*SQ_ACTIVE_INST_ANY_sum/SQ_WAVE_CYCLES_sum",
     "Percent of waves' time spent executing"},
    {"IPC", "SQ_INSTS_sum/SQ_BUSY_CU_CYCLES_sum", "Instructions in a cycle of a busy CU, up to 5"},

    {"VALUInsts", "SQ_INSTS_VALU_sum/SQ_WAVES_sum", "Vector ALU instructions of a wave"},
    {"SALUInsts", "SQ_INSTS_SALU_sum/SQ_WAVES_sum", "Scalar ALU instructions of a wave"},
    {"SFetchInsts", "SQ_INSTS_SMEM_sum/SQ_WAVES_sum", "Scalar memory instructions of a wave"},
    {"VALUBusy", "100*SQ_ACTIVE_INST_VALU_sum/(GRBM_GUI_ACTIVE_max*CU_NUM)",
     "Percent of the time for which the vector ALUs are busy"},
    {"SALUBusy", "100*SQ_INST_CYCLES_SALU_sum/(GRBM_GUI_ACTIVE_max*CU_NUM)",
     "Percent of the time for which the scalar ALUs are busy"},
    {"VALUUtilization", "100*SQ_THREAD_CYCLES_VALU_sum/(SQ_ACTIVE_INST_VALU_sum*MAX_WAVE_SIZE)",
     "Percent of threads that are active in a vector instruction"},
    {"MfmaUtil", "100*SQ_VALU_MFMA_BUSY_CYCLES_sum/(GRBM_GUI_ACTIVE_max*SIMD_NUM)",
     "Percent of the time for which the matrix units are busy"},

    {"FLOPS", "FLOPS_VALU+FLOPS_MFMA", "Floating-point operations of all kinds"},
    {"FLOPS_VALU", "FLOPS_VALU_F16+FLOPS_VALU_F32+FLOPS_VALU_F64",
     "Floating-point operations in the vector ALUs, as if all threads were active"},
    {"MfmaFlops", "FLOPS_MFMA", "Floating-point operations in the matrix units"},
    {"ValuIops", "64*(SQ_INSTS_VALU_INT32_sum+SQ_INSTS_VALU_INT64_sum)",
     "Integer operations in the vector ALUs"},
    {"TOTAL_16_OPS", "FLOPS_VALU_F16+FLOPS_MFMA_F16+FLOPS_MFMA_BF16", "Operations on 16 bits"},
    {"TOTAL_32_OPS", "FLOPS_VALU_F32+FLOPS_MFMA_F32+64*SQ_INSTS_VALU_INT32_sum",
     "Operations on 32 bits, with those on integers"},
    {"TOTAL_64_OPS",
     "64*(SQ_INSTS_VALU_ADD_F64_sum+SQ_INSTS_VALU_MUL_F64_sum+2*SQ_INSTS_VALU_FMA_F64_sum+"
     "SQ_INSTS_VALU_INT64_sum)+FLOPS_MFMA_F64",
     "Operations on 64 bits, with those on integers"},

    {"LDSBankConflict", "100*SQ_LDS_BANK_CONFLICT_sum/(GRBM_GUI_ACTIVE_max*CU_NUM)",
     "Percent of the time that LDS loses to bank conflicts"},
    {"LdsBankConflict", "SQ_LDS_BANK_CONFLICT_sum/(SQ_LDS_IDX_ACTIVE_sum-SQ_LDS_BANK_CONFLICT_sum)",
     "Cycles that LDS loses to bank conflicts, for each that is of use"},
    {"LDS_CONFLICT_PERCENT", "100*SQ_LDS_BANK_CONFLICT_sum/SQ_LDS_IDX_ACTIVE_sum",
     "Percent of LDS's busy cycles that it loses to bank conflicts"},
    {"LdsUtil", "100*SQ_LDS_IDX_ACTIVE_sum/(GRBM_GUI_ACTIVE_max*CU_NUM)",
     "Percent of the time for which LDS is busy"},
    {"LDS_BYTES", "128*(SQ_LDS_IDX_ACTIVE_sum-SQ_LDS_BANK_CONFLICT_sum)",
     "Bytes that LDS could have moved in the cycles that were of use"},

    {"VmemLatency", "reduce(accumulate(SQ_INST_LEVEL_VMEM,HIGH_RES),sum)/SQ_INSTS_VMEM_sum",
     "Cycles that a vector memory instruction takes"},
    {"SmemLatency", "reduce(accumulate(SQ_INST_LEVEL_SMEM,HIGH_RES),sum)/SQ_INSTS_SMEM_NORM_sum",
     "Cycles that a scalar memory instruction takes"},
    {"LdsLatency", "reduce(accumulate(SQ_INST_LEVEL_LDS,HIGH_RES),sum)/SQ_INSTS_LDS_sum",
     "Cycles that an LDS instruction takes"},
    {"InstrFetchLatency", "reduce(accumulate(SQ_IFETCH_LEVEL,HIGH_RES),sum)/SQ_IFETCH_sum",
     "Cycles that a fetch of instructions takes"},
    {"MemUnitBusy", "100*TA_TA_BUSY_max/GRBM_GUI_ACTIVE_max",
     "Percent of the time for which the busiest address unit is busy"},
    {"MemUnitStalled", "100*TCP_TCP_TA_DATA_STALL_CYCLES_max/(GRBM_GUI_ACTIVE_max*SE_NUM)",
     "How long a vector L1 holds up its address unit, scaled as rocprofv3 does"},
    {"WriteUnitStalled", "100*TCC_EA0_WRREQ_STALL_max/GRBM_GUI_ACTIVE_max",
     "Percent of the time for which the worst L2 channel cannot write"},

    {"L1iCacheHitRate", "100*SQC_ICACHE_HITS_sum/SQC_ICACHE_REQ_sum",
     "Percent of hits in the instruction cache"},
    {"sL1dCacheHitRate", "100*SQC_DCACHE_HITS_sum/SQC_DCACHE_REQ_sum",
     "Percent of hits in the scalar cache"},
    {"L1_BYTES", "64*TCP_TOTAL_CACHE_ACCESSES_sum", "Bytes of the lines looked up in vector L1",
     "gfx90a"},
    {"L1_BYTES", "128*TCP_TOTAL_CACHE_ACCESSES_sum", "Bytes of the lines looked up in vector L1",
     "gfx942 gfx950"},
    {"L1_TO_L2_REQUESTS",
     "TCP_TCC_READ_REQ_sum+TCP_TCC_WRITE_REQ_sum+TCP_TCC_ATOMIC_WITH_RET_REQ_sum+"
     "TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum",
     "Requests that the vector L1s pass on"},
    {"L1CacheHit", "100-100*L1_TO_L2_REQUESTS/TCP_TOTAL_CACHE_ACCESSES_sum",
     "Percent of hits in vector L1"},
    {"L2_BYTES", "128*TCC_REQ_sum", "Bytes of the lines looked up in L2"},
    {"L2CacheHit", "100*TCC_HIT_sum/(TCC_HIT_sum+TCC_MISS_sum)", "Percent of hits in L2"},

    {"HBM_READ_BYTES", "32*TCC_EA0_RDREQ_32B_sum+64*(TCC_EA0_RDREQ_sum-TCC_EA0_RDREQ_32B_sum)",
     "Bytes that L2 reads from the fabric", "gfx90a"},
    {"HBM_READ_BYTES",
     "32*TCC_EA0_RDREQ_32B_sum+64*(TCC_EA0_RDREQ_sum-TCC_EA0_RDREQ_32B_sum-TCC_BUBBLE_sum)+"
     "128*TCC_BUBBLE_sum",
     "Bytes that L2 reads from the fabric", "gfx942"},
    // TCC_BUBBLE stays at 0 here, so gfx942's formula would give half.
    {"HBM_READ_BYTES",
     "32*TCC_EA0_RDREQ_32B_sum+64*TCC_EA0_RDREQ_64B_sum+128*TCC_EA0_RDREQ_128B_sum",
     "Bytes that L2 reads from the fabric", "gfx950"},
    {"HBM_WRITE_BYTES", "64*TCC_EA0_WRREQ_64B_sum+32*(TCC_EA0_WRREQ_sum-TCC_EA0_WRREQ_64B_sum)",
     "Bytes that L2 writes to the fabric"},
    {"HBM_BYTES", "HBM_READ_BYTES+HBM_WRITE_BYTES", "Bytes between L2 and the fabric, both ways"},
    {"FETCH_SIZE", "HBM_READ_BYTES/1024", "KiB that L2 reads from the fabric"},
    {"WRITE_SIZE", "HBM_WRITE_BYTES/1024", "KiB that L2 writes to the fabric"},
    {"FetchSize", "FETCH_SIZE", "KiB that L2 reads from the fabric"},
    {"WriteSize", "WRITE_SIZE", "KiB that L2 writes to the fabric"},
    {"BANDWIDTH_EA", "HBM_BYTES/GRBM_GUI_ACTIVE_max", "Bytes between L2 and the fabric in a cycle"},
};

}  // namespace

std::vector<v1::CounterDefinition> DerivedMetrics(std::string_view architecture) {
  std::vector<v1::CounterDefinition> metrics;
  auto add = [&](std::string_view name, std::string_view formula, std::string_view description) {
    v1::CounterDefinition& metric = metrics.emplace_back();
    metric.set_name(std::string(name));
    metric.set_formula(AsNamedOn(architecture, formula));
    metric.set_description(std::string(description));
  };
  for (const Row& row : kRows) {
    if (row.architectures.empty() || row.architectures.find(architecture) != std::string::npos)
      add(row.name, row.formula, row.description);
  }
  for (const char* type : {"F16", "F32", "F64"}) {
    add(fmt::format("FLOPS_VALU_{}", type),
        fmt::format("64*(SQ_INSTS_VALU_ADD_{0}_sum+SQ_INSTS_VALU_MUL_{0}_sum+"
                    "SQ_INSTS_VALU_TRANS_{0}_sum+2*SQ_INSTS_VALU_FMA_{0}_sum)",
                    type),
        fmt::format("Operations on {} in the vector ALUs", type));
  }
  std::vector<std::string> types = {"F16", "BF16", "F32", "F64"}, terms;
  if (architecture != "gfx90a") types.emplace_back("F8");
  if (architecture == "gfx950") types.emplace_back("F6F4");
  for (const std::string& type : types) {
    const std::string description = fmt::format("Operations on {} in the matrix units", type);
    terms.push_back("FLOPS_MFMA_" + type);
    add(terms.back(), fmt::format("512*SQ_INSTS_VALU_MFMA_MOPS_{}_sum", type), description);
    add("MfmaFlops" + type, terms.back(), description);
  }
  add("FLOPS_MFMA", absl::StrJoin(terms, "+"), "Floating-point operations in the matrix units");
  return metrics;
}

}  // namespace rocprofd::counters
