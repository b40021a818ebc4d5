// Makes ROCm 7 look like ROCm 10 to the tools that follow it in HSA_TOOLS_LIB, and exports the new
// functions. STAND_IN_AMD_TABLE="STEP SLOTS" chooses another release, past or future.

#include "tests/programs/stand_ins/rocm10.h"

namespace rocprofd::stand_in {

// The runtime's table has no room to grow, so the root is pointed at this one.
[[gnu::visibility("hidden"), gnu::used]] AmdTable g_table asm("longer_table");

// The runtime's exports keep calling through its own table, whose entries become these jumps.
// They are in assembly because they must pass on any arguments.
[[gnu::visibility("hidden")]] extern uint64_t g_jumps[AmdTable::kRoom] asm("jumps_to_longer_table");
static_assert(AmdTable::kRoom == 128 && offsetof(AmdTable, slots) == 16);
asm(R"(
  .pushsection .text
  .balign 8
jumps_to_longer_table:
  .set .Lslot, 0
  .rept 128
  jmp *longer_table + 16 + 8 * .Lslot(%rip)
  .balign 8
  .set .Lslot, .Lslot + 1
  .endr
  .popsection
)");

namespace {

constexpr uint32_t kRocm10Step = 0x12;
constexpr size_t kRocm10Slots = 91;

void NotImplemented() { Must(HSA_STATUS_ERROR); }

void Lengthen(HsaApiTable& root) {
  uint32_t step = kRocm10Step;
  size_t slots = kRocm10Slots;
  if (const char* chosen = getenv("STAND_IN_AMD_TABLE")) sscanf(chosen, "%u %zu", &step, &slots);

  below::g_real.CopyFrom(root);
  AmdTable& original = AmdTable::Of(root);
  g_table = below::g_real.amd;
  std::fill(g_table.slots + original.size(), std::end(g_table.slots), NotImplemented);
  g_table.version.step_id = step;
  g_table.version.minor_id = sizeof g_table.version + slots * sizeof(void*);
  g_table[kAcquireQueue] = below::AcquireQueue;
  g_table[kReleaseQueue] = below::ReleaseQueue;
  g_table[kCopyBatch] = below::CopyBatch;
  g_table[kCreateQueues] = below::CreateQueues;
  g_table[kCreateFutureQueue] = below::CreateFutureQueue;

  for (size_t slot = 0; slot < original.size(); ++slot) {
    original.slots[slot] = reinterpret_cast<void (*)()>(&g_jumps[slot]);
  }
  root.amd_ext_ = reinterpret_cast<AmdExtTable*>(&g_table);
}

}  // namespace

hsa_status_t CreateQueues(hsa_agent_t gpu, QueueDescriptor* descriptors, uint32_t count) {
  return g_table[kCreateQueues](gpu, descriptors, count);
}

hsa_status_t AcquireQueue(hsa_agent_t gpu, hsa_queue_type_t type, hsa_amd_queue_priority_t priority,
                          QueueErrorHandler* on_error, void* data, uint64_t flags,
                          hsa_queue_t** queue) {
  return g_table[kAcquireQueue](gpu, type, priority, on_error, data, flags, queue);
}

hsa_status_t ReleaseQueue(hsa_queue_t* queue) { return g_table[kReleaseQueue](queue); }

hsa_status_t CopyBatch(const CopyOperation* operations, uint32_t count, uint32_t dependency_count,
                       const hsa_signal_t* dependencies) {
  return g_table[kCopyBatch](operations, count, dependency_count, dependencies);
}

hsa_status_t CreateFutureQueue(hsa_agent_t gpu, hsa_queue_t** queue) {
  return g_table[kCreateFutureQueue](gpu, queue);
}

extern "C" bool OnLoad(HsaApiTable* root, uint64_t, uint64_t, const char* const*) {
  Lengthen(*root);
  return true;
}

}  // namespace rocprofd::stand_in
