// What the parts of the stand-in for rocprofiler-sdk share.
#pragma once

#include <atomic>

#include "tests/programs/stand_ins/tables.h"

namespace rocprofd::stand_in::sdk {

inline SavedTables g_next;
// While this is false, the SDK is idle, as in a PyTorch that nobody profiles. It still hooks the
// same functions.
inline std::atomic<bool> g_tracing = false;

// Each call of WorkBegins is answered by one of the two others, once the work has ended.
void WorkBegins();
void RecordDispatch(hsa_agent_t gpu, hsa_signal_t signal);
void RecordCopy(hsa_signal_t signal);

void HookLegacyQueues(HsaApiTable& root);
void HookInlineQueues(HsaApiTable& root);
void HookCopies(HsaApiTable& root);
// While it was idle, the inline mode's own indices stood still.
void CatchUpWithQueues();

inline hsa_packet_type_t TypeOf(uint16_t header) {
  return static_cast<hsa_packet_type_t>(header & ((1 << HSA_PACKET_HEADER_WIDTH_TYPE) - 1));
}

}  // namespace rocprofd::stand_in::sdk
