#include "agent-lib/hsa/table_layout.h"

#include <algorithm>
#include <cstdio>

namespace rocprofd::agent {
namespace {

namespace id = abi::id;

constexpr uint32_t kNewestRootMajor = 3;
constexpr uint32_t kNewestTableMajor = 2;
constexpr size_t kCoreSlot = 0, kAmdSlot = 1, kImageSlot = 3, kToolsSlot = 4;
constexpr size_t kCoreFunctions = 125;

// The AMD table of major version 1 twice gained entries in its middle. Its length tells which.
constexpr size_t kAmdSlotsIn52 = 48, kAmdSlotsIn55 = 51, kAmdSlotsIn56 = 55;

constexpr uint32_t kNewestCoreStep = 0, kNewestAmdStep = 0x12;
constexpr size_t kAmdFunctions =
    std::ranges::count(abi::kFunctions, abi::Table::kHsaAmd, &abi::Function::table);

size_t AmdSlotsWhenAdded(uint16_t function) {
  switch (function) {
    case id::hsa_amd_spm_acquire:
    case id::hsa_amd_spm_release:
    case id::hsa_amd_spm_set_dest_buffer:
      return kAmdSlotsIn55;
    case id::hsa_amd_memory_async_copy_on_engine:
    case id::hsa_amd_memory_copy_engine_status:
      return kAmdSlotsIn56;
    default:
      return 0;
  }
}

bool IsKnownMajor(const TableHeader* table, uint32_t newest) {
  return table != nullptr && table->major >= 1 && table->major <= newest;
}

}  // namespace

std::string TableLayout::WhyUnknown() const {
  char reason[200];
  auto unknown = [&](const char* name, const TableHeader* table) {
    std::snprintf(reason, sizeof reason,
                  "its HSA runtime's %s table (version %u, %u bytes) is unknown to this agent; "
                  "upgrade rocprofd",
                  name, table ? table->major : 0, table ? table->bytes : 0);
    return reason;
  };
  if (!IsKnownMajor(root_, kNewestRootMajor) || root_->slot_count() <= kImageSlot) {
    return unknown("root", root_);
  }
  const TableHeader* core = Of(abi::Table::kHsaCore);
  if (!IsKnownMajor(core, kNewestTableMajor) || core->slot_count() < kCoreFunctions) {
    return unknown("core", core);
  }
  const TableHeader* amd = Of(abi::Table::kHsaAmd);
  if (!IsKnownMajor(amd, kNewestTableMajor)) return unknown("AMD extension", amd);
  const size_t slots = amd->slot_count();
  const bool known_length =
      amd->major == 1 ? slots == kAmdSlotsIn52 || slots == kAmdSlotsIn55 || slots == kAmdSlotsIn56
                      : slots >= kAmdSlotsIn56;
  return known_length ? "" : unknown("AMD extension", amd);
}

bool TableLayout::IsNewerThanKnown() const {
  const TableHeader& core = *Of(abi::Table::kHsaCore);
  const TableHeader& amd = *Of(abi::Table::kHsaAmd);
  return core.step > kNewestCoreStep || core.slot_count() > kCoreFunctions ||
         amd.step > kNewestAmdStep || amd.slot_count() > kAmdFunctions;
}

bool TableLayout::HasModernInterceptQueues() const { return Of(abi::Table::kHsaAmd)->major >= 2; }

void** TableLayout::SlotOf(const abi::Function& function) const {
  TableHeader* table = Of(function.table());
  if (!IsKnownMajor(table, kNewestTableMajor)) return nullptr;
  size_t slot = 0;
  for (const abi::Function& listed : abi::kFunctions) {
    if (listed.table() != function.table()) continue;
    const bool present = AmdSlotsWhenAdded(listed.id) <= table->slot_count();
    if (listed.id == function.id) {
      return present && slot < table->slot_count() ? &table->slots()[slot] : nullptr;
    }
    slot += present;
  }
  return nullptr;
}

void** TableLayout::ScratchSlots() const {
  if (root_->slot_count() <= kToolsSlot) return nullptr;
  auto* tools = static_cast<TableHeader*>(root_->slots()[kToolsSlot]);
  return IsKnownMajor(tools, /*newest=*/1) && tools->slot_count() >= kScratchSlots ? tools->slots()
                                                                                   : nullptr;
}

TableHeader* TableLayout::Of(abi::Table table) const {
  if (table == abi::Table::kHsaCore) return static_cast<TableHeader*>(root_->slots()[kCoreSlot]);
  if (table == abi::Table::kHsaAmd) return static_cast<TableHeader*>(root_->slots()[kAmdSlot]);
  if (table == abi::Table::kHsaImage) return static_cast<TableHeader*>(root_->slots()[kImageSlot]);
  return nullptr;
}

}  // namespace rocprofd::agent
