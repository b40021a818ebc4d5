// The SDK times a copy in both modes by giving it a signal of its own. When that drops, it sets the
// caller's from the host, so the runtime has no copy times for the caller's signal.

#include <hsa/amd_hsa_signal.h>

#include <tuple>

#include "tests/programs/stand_ins/sdk.h"

namespace rocprofd::stand_in::sdk {
namespace {

struct Copy {
  hsa_signal_t callers;
  hsa_signal_t ours;
};

bool OnCopyEnd(hsa_signal_value_t value, void* data) {
  const Copy copy = *static_cast<Copy*>(data);
  delete static_cast<Copy*>(data);
  auto& callers = *reinterpret_cast<amd_signal_t*>(copy.callers.handle);
  const auto& ours = *reinterpret_cast<amd_signal_t*>(copy.ours.handle);
  callers.start_ts = ours.start_ts;
  callers.end_ts = ours.end_ts;
  RecordCopy(copy.ours);
  Must(g_next.core.hsa_signal_destroy_fn(copy.ours));
  g_next.core.hsa_signal_store_screlease_fn(copy.callers, value);
  return false;
}

// Each function that copies has one argument that is a signal by value.
template <size_t kIndex, typename... Arguments>
hsa_status_t TimedCopy(Arguments... given) {
  const auto next = g_next.amd[AmdSlot<hsa_status_t(Arguments...)>{kIndex}];
  if (!g_tracing) return next(given...);
  std::tuple arguments(given...);
  auto& completion = std::get<hsa_signal_t>(arguments);
  const Copy copy = {completion, g_next.NewSignal(1)};
  completion = copy.ours;
  const hsa_status_t status = std::apply(next, arguments);
  if (status != HSA_STATUS_SUCCESS) {
    Must(g_next.core.hsa_signal_destroy_fn(copy.ours));
    return status;
  }
  WorkBegins();
  Must(g_next.amd[kOnSignal](copy.ours, HSA_SIGNAL_CONDITION_LT, 1, OnCopyEnd, new Copy(copy)));
  return status;
}

}  // namespace

void HookCopies(HsaApiTable& root) {
  Must(g_next.amd[kProfileCopies](true));
  AmdTable& amd = AmdTable::Of(root);
  amd[kCopy] = TimedCopy<kCopy.index>;
  amd[kCopyRectangle] = TimedCopy<kCopyRectangle.index>;
  if (amd.has_engines()) amd[kCopyOnEngine] = TimedCopy<kCopyOnEngine.index>;
}

}  // namespace rocprofd::stand_in::sdk
