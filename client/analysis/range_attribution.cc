#include "client/analysis/range_attribution.h"

namespace rocprofd::analysis {
namespace {

constexpr uint32_t kAnyThread = UINT32_MAX;

uint64_t KeyOf(const Process& process, uint32_t thread_id) {
  return uint64_t{process.index} << 32 | thread_id;
}

}  // namespace

void RangeAttribution::AddRange(const Process& process, const rocprofd_record_t& range,
                                Total& total) {
  const bool is_nested = range.operation == ROCPROFD_MARKER_NESTED_RANGE;
  Launcher& launcher = launchers_[KeyOf(process, is_nested ? range.thread_id : kAnyThread)];
  recent_key_.reset();
  launcher.CloseBefore(range.start_ns);
  launcher.Open(range.end_ns, total);
}

void RangeAttribution::AddKernel(const Process& process, const rocprofd_record_t& dispatch) {
  if (launchers_.empty()) return;
  if (const uint64_t key = KeyOf(process, dispatch.thread_id); key != recent_key_) {
    recent_key_ = key;
    recent_ = {Find(key), Find(KeyOf(process, kAnyThread))};
  }
  for (Launcher* launcher : recent_) {
    if (launcher == nullptr) continue;
    launcher->CloseBefore(BeganAt(dispatch));
    launcher->Launch(DurationOf(dispatch));
  }
}

RangeAttribution::Launcher* RangeAttribution::Find(uint64_t key) {
  const auto found = launchers_.find(key);
  return found != launchers_.end() ? &found->second : nullptr;
}

void RangeAttribution::Finish() {
  for (auto& [key, launcher] : launchers_) launcher.CloseBefore(UINT64_MAX);
}

void RangeAttribution::Launcher::CloseBefore(uint64_t now_ns) {
  for (; !open_.empty() && open_.top().end_ns < now_ns; open_.pop()) {
    const OpenRange& range = open_.top();
    range.total->kernel_calls += calls_ - range.calls_before;
    range.total->kernel_ns += ns_ - range.ns_before;
  }
}

}  // namespace rocprofd::analysis
