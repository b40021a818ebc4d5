#include "daemon/sources/thread_trace/counter_names.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <vector>

namespace rocprofd::daemon {
namespace {

struct SqCounter {
  std::string_view name;
  uint32_t gfx90a;
  uint32_t gfx942;
};

constexpr SqCounter kCounters[] = {
    {"SQ_CYCLES", 2, 2},
    {"SQ_BUSY_CYCLES", 3, 3},
    {"SQ_WAVES", 4, 4},
    {"SQ_LEVEL_WAVES", 5, 5},
    {"SQ_BUSY_CU_CYCLES", 13, 13},
    {"SQ_ITEMS", 14, 14},
    {"SQ_INSTS", 25, 25},
    {"SQ_INSTS_VALU", 26, 26},
    {"SQ_INSTS_MFMA", 52, 56},
    {"SQ_INSTS_VMEM_WR", 53, 57},
    {"SQ_INSTS_VMEM_RD", 54, 58},
    {"SQ_INSTS_VMEM", 55, 59},
    {"SQ_INSTS_SALU", 56, 60},
    {"SQ_INSTS_SMEM", 57, 61},
    {"SQ_INSTS_FLAT", 58, 62},
    {"SQ_INSTS_LDS", 60, 65},
    {"SQ_INSTS_GDS", 61, 66},
    {"SQ_INSTS_BRANCH", 64, 69},
    {"SQ_INSTS_SENDMSG", 65, 70},
    {"SQ_INST_LEVEL_VMEM", 67, 72},
    {"SQ_INST_LEVEL_SMEM", 68, 73},
    {"SQ_INST_LEVEL_LDS", 69, 74},
    {"SQ_VALU_MFMA_BUSY_CYCLES", 72, 77},
    {"SQ_WAVE_CYCLES", 74, 79},
    {"SQ_WAIT_ANY", 85, 90},
    {"SQ_WAIT_INST_ANY", 88, 93},
    {"SQ_WAIT_INST_LDS", 91, 96},
    {"SQ_ACTIVE_INST_ANY", 96, 101},
    {"SQ_ACTIVE_INST_VMEM", 97, 102},
    {"SQ_ACTIVE_INST_LDS", 98, 103},
    {"SQ_ACTIVE_INST_VALU", 99, 104},
    {"SQ_ACTIVE_INST_SCA", 100, 105},
    {"SQ_ACTIVE_INST_MISC", 102, 107},
    {"SQ_ACTIVE_INST_FLAT", 103, 108},
    {"SQ_INST_CYCLES_VMEM_WR", 104, 109},
    {"SQ_INST_CYCLES_VMEM_RD", 105, 110},
    {"SQ_INST_CYCLES_SMEM", 111, 116},
    {"SQ_INST_CYCLES_SALU", 112, 117},
    {"SQ_THREAD_CYCLES_VALU", 113, 118},
    {"SQ_IFETCH", 115, 120},
    {"SQ_IFETCH_LEVEL", 116, 121},
    {"SQ_LDS_BANK_CONFLICT", 121, 126},
    {"SQ_LDS_ADDR_CONFLICT", 122, 127},
    {"SQ_LDS_UNALIGNED_STALL", 123, 128},
    {"SQ_LDS_IDX_ACTIVE", 126, 131},
};

}  // namespace

absl::StatusOr<uint32_t> FindSqCounter(std::string_view name, std::string_view architecture) {
  if (architecture != "gfx90a" && architecture != "gfx942") {
    return absl::InvalidArgumentError(fmt::format(
        "counters have names only on gfx90a and gfx942; give {:.64} as its SQ event id, which "
        "ROCm's counter_defs.yaml lists",
        name));
  }
  std::vector<std::string_view> names;
  for (const SqCounter& counter : kCounters) {
    if (absl::EqualsIgnoreCase(ToAbsl(counter.name), ToAbsl(name))) {
      return architecture == "gfx90a" ? counter.gfx90a : counter.gfx942;
    }
    names.push_back(counter.name);
  }
  return absl::InvalidArgumentError(
      fmt::format("no counter is named '{:.64}'; give an SQ event id, or one of {}", name,
                  fmt::join(names, ", ")));
}

}  // namespace rocprofd::daemon
