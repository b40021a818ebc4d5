#include "daemon/sessions/spending.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rocprofd::daemon {
namespace {

template <typename... Arguments>
absl::Status Exhausted(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return absl::ResourceExhaustedError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace

absl::Status CheckRoom(const Quota& quota, const Spending& spending,
                       const v1::SessionConfig& config, bool leases) {
  if (spending.running_sessions >= quota.running_sessions) {
    return Exhausted("you are running {}, and your quota is {}; stop one",
                     Counted(spending.running_sessions, "session"), quota.running_sessions);
  }
  if (spending.stored_sessions >= quota.stored_sessions) {
    return Exhausted("you have {}, and your quota is {}; delete some",
                     Counted(spending.stored_sessions, "session"), quota.stored_sessions);
  }
  if (spending.memory_bytes >= quota.memory_bytes) {
    return Exhausted("the daemon holds {} for you, and your memory quota is {}; stop a session",
                     FormatSize(spending.memory_bytes), FormatSize(quota.memory_bytes));
  }
  if (leases && spending.lease_ns >= quota.lease_ns) {
    return Exhausted(
        "you have had {} of thread trace and PC sampling in 24 hours, and your lease quota is {}",
        FormatDuration(spending.lease_ns), FormatDuration(quota.lease_ns));
  }
  uint64_t reserved = 0;
  for (const v1::BufferConfig& buffer : config.buffers()) {
    if (buffer.policy() != v1::POLICY_LOSSLESS) reserved += buffer.size_bytes();
  }
  if (spending.disk_bytes + reserved < quota.disk_bytes) return absl::OkStatus();
  return Exhausted("your sessions take {} of your disk quota of {}{}; delete some, or ask for less",
                   FormatSize(spending.disk_bytes), FormatSize(quota.disk_bytes),
                   reserved != 0 ? ", and these buffers need " + FormatSize(reserved) : "");
}

std::optional<std::string> FindOverrun(const Quota& quota, const Spending& spending,
                                       Appetite appetite) {
  if (appetite.disk && spending.disk_bytes >= quota.disk_bytes) {
    return fmt::format(
        "its owner's sessions reached the disk quota of {}; delete some, or use --policy ring",
        FormatSize(quota.disk_bytes));
  }
  if (appetite.memory && spending.memory_bytes > quota.memory_bytes) {
    return fmt::format("its owner reached the memory quota of {}; record fewer processes at a time",
                       FormatSize(quota.memory_bytes));
  }
  if (appetite.lease_time && spending.lease_ns >= quota.lease_ns) {
    return fmt::format("its owner reached the lease quota of {} in 24 hours",
                       FormatDuration(quota.lease_ns));
  }
  return std::nullopt;
}

}  // namespace rocprofd::daemon
