#include "virtual-gpu/counters/blocks.h"

#include <algorithm>
#include <charconv>

namespace rocprofd::vgpu {
namespace {

constexpr uint32_t kAbsent = ~0U;
constexpr uint32_t kMaxEventId = 511;

// A row of numbers has one column for each of these architectures.
constexpr std::array<std::string_view, 3> kColumns = {"gfx90a", "gfx942", "gfx950"};
using Numbers = std::array<uint32_t, kColumns.size()>;

constexpr Numbers Same(uint32_t id) { return {id, id, id}; }

struct NamedEvent {
  std::string_view name;
  Numbers ids;
};

constexpr NamedEvent kEvents[] = {
    {"GRBM_COUNT", Same(0)},
    {"GRBM_GUI_ACTIVE", Same(2)},
    {"SQ_WAVES", Same(4)},
    {"SQ_LEVEL_WAVES", Same(5)},
    {"SQ_BUSY_CU_CYCLES", Same(13)},
    {"SQ_INSTS", Same(25)},
    {"SQ_INSTS_VALU", Same(26)},
    {"SQ_INSTS_VALU_ADD_F16", Same(27)},
    {"SQ_INSTS_VALU_MUL_F16", Same(28)},
    {"SQ_INSTS_VALU_FMA_F16", Same(29)},
    {"SQ_INSTS_VALU_TRANS_F16", Same(30)},
    {"SQ_INSTS_VALU_ADD_F32", Same(31)},
    {"SQ_INSTS_VALU_MUL_F32", Same(32)},
    {"SQ_INSTS_VALU_FMA_F32", Same(33)},
    {"SQ_INSTS_VALU_TRANS_F32", Same(34)},
    {"SQ_INSTS_VALU_ADD_F64", Same(35)},
    {"SQ_INSTS_VALU_MUL_F64", Same(36)},
    {"SQ_INSTS_VALU_FMA_F64", Same(37)},
    {"SQ_INSTS_VALU_TRANS_F64", Same(38)},
    {"SQ_INSTS_VALU_INT32", Same(39)},
    {"SQ_INSTS_VALU_INT64", Same(40)},
    {"SQ_INSTS_VALU_MFMA_MOPS_I8", {47, 49, 50}},
    {"SQ_INSTS_VALU_MFMA_MOPS_F16", {48, 50, 51}},
    {"SQ_INSTS_VALU_MFMA_MOPS_BF16", {49, 51, 52}},
    {"SQ_INSTS_VALU_MFMA_MOPS_F32", {50, 52, 53}},
    {"SQ_INSTS_VALU_MFMA_MOPS_F64", {51, 53, 54}},
    {"SQ_INSTS_VALU_MFMA_MOPS_F8", {kAbsent, 55, 56}},
    {"SQ_INSTS_VALU_MFMA_MOPS_F6F4", {kAbsent, kAbsent, 57}},
    {"SQ_INSTS_MFMA", {52, 56, 58}},
    {"SQ_INSTS_VMEM", {55, 59, 61}},
    {"SQ_INSTS_SALU", {56, 60, 62}},
    {"SQ_INSTS_LDS", {60, 65, 67}},
    {"SQ_INST_LEVEL_VMEM", {67, 72, 88}},
    {"SQ_VALU_MFMA_BUSY_CYCLES", {72, 77, 93}},
    {"SQ_WAVE_CYCLES", {74, 79, 95}},
    {"SQ_WAIT_ANY", {85, 90, 106}},
    {"SQ_WAIT_INST_ANY", {88, 93, 109}},
    {"SQ_ACTIVE_INST_ANY", {96, 101, 117}},
    {"SQ_ACTIVE_INST_VALU", {99, 104, 120}},
    {"SQ_ACTIVE_INST_SCA", {100, 105, 121}},
    {"SQ_INST_CYCLES_SALU", {112, 117, 133}},
    {"SQ_THREAD_CYCLES_VALU", {113, 118, 134}},
    {"SQ_LDS_BANK_CONFLICT", {121, 126, 142}},
    {"SQ_LDS_IDX_ACTIVE", {126, 131, 147}},
    {"TA_TA_BUSY", {15, 13, 13}},
    {"TCP_TCP_TA_DATA_STALL_CYCLES", Same(6)},
    {"TCP_TOTAL_CACHE_ACCESSES", {60, 60, 58}},
    {"TCP_TCC_READ_REQ", {69, 65, 68}},
    {"TCP_TCC_WRITE_REQ", {70, 66, 69}},
    {"TCP_TCC_ATOMIC_WITH_RET_REQ", {71, 67, 70}},
    {"TCP_TCC_ATOMIC_WITHOUT_RET_REQ", {72, 68, 71}},
    {"TCC_REQ", {3, 3, 6}},
    {"TCC_HIT", {17, 17, 21}},
    {"TCC_MISS", {19, 19, 23}},
    {"TCC_BUBBLE", {56, 56, 62}},
    {"TCC_EA_WRREQ", {26, kAbsent, kAbsent}},
    {"TCC_EA_WRREQ_64B", {27, kAbsent, kAbsent}},
    {"TCC_EA_RDREQ", {38, kAbsent, kAbsent}},
    {"TCC_EA_RDREQ_32B", {39, kAbsent, kAbsent}},
    {"TCC_EA0_WRREQ", {kAbsent, 26, 30}},
    {"TCC_EA0_WRREQ_64B", {kAbsent, 27, 31}},
    {"TCC_EA0_RDREQ", {kAbsent, 38, 42}},
    {"TCC_EA0_RDREQ_32B", {kAbsent, 39, 43}},
    {"TCC_EA0_RDREQ_64B", {kAbsent, kAbsent, 44}},
    {"TCC_EA0_RDREQ_128B", {kAbsent, kAbsent, 45}},
};

uint32_t NumberFor(const Architecture& architecture, const Numbers& numbers) {
  return numbers.at(std::ranges::find(kColumns, architecture.name) - kColumns.begin());
}

}  // namespace

uint32_t CounterBlock::Addressable() const {
  return instances == Instances::kOne ? 1 : instances == Instances::kPerCu ? 16 : 32;
}

uint32_t CounterBlock::Present(const Architecture& architecture) const {
  if (instances == Instances::kPerCu) return architecture.cus_per_engine;
  if (instances == Instances::kPerL2Channel) return NumberFor(architecture, {32, 16, 16});
  return Addressable();
}

std::optional<CounterEvent> FindCounterEvent(std::string_view name,
                                             const Architecture& architecture) {
  const size_t end = name.find_first_of("._");
  const auto* block = std::ranges::find(kCounterBlocks, name.substr(0, end), &CounterBlock::name);
  if (block == kCounterBlocks.end() || end == std::string_view::npos) return std::nullopt;
  uint32_t id = kAbsent;
  if (name[end] == '.') {
    if (std::from_chars(name.begin() + end + 1, name.end(), id).ptr != name.end()) id = kAbsent;
  } else if (const auto* named = std::ranges::find(kEvents, name, &NamedEvent::name);
             named != std::end(kEvents)) {
    id = NumberFor(architecture, named->ids);
  }
  if (id > kMaxEventId) return std::nullopt;
  return CounterEvent{static_cast<uint32_t>(block - kCounterBlocks.begin()), id};
}

bool IsCounterEvent(std::string_view name) {
  return std::ranges::any_of(kColumns, [&](std::string_view architecture) {
    return FindCounterEvent(name, FindArchitecture(architecture)).has_value();
  });
}

bool IsLevel(CounterEvent event, const Architecture& architecture) {
  return event == FindCounterEvent("SQ_LEVEL_WAVES", architecture) ||
         event == FindCounterEvent("SQ_INST_LEVEL_VMEM", architecture);
}

uint32_t FineAccumulator(const Architecture& architecture) {
  return NumberFor(architecture, {185, 184, 200});
}

}  // namespace rocprofd::vgpu
