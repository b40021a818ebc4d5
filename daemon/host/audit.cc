#include "daemon/host/audit.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "daemon/runtime/log.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxValueBytes = 512;

void AddText(std::string& line, std::string_view key, std::string_view value) {
  if (value.empty()) return;
  line += fmt::format(" {}=\"{}\"", key, absl::CEscape(ToAbsl(value.substr(0, kMaxValueBytes))));
}

std::string_view RoleOf(const Caller& caller) {
  if (caller.role == Role::kMonitor) return "monitor";
  return caller.process.tenant.is_administrator() ? "admin" : "user";
}

}  // namespace

void Audit(const Caller& caller, const AuditEvent& event) {
  const ProcessIdentity& process = caller.process;
  std::string line =
      fmt::format("audit action={} result={}", event.action, event.result.ok() ? "ok" : "refused");
  if (!process.namespace_pids.empty()) {  // Otherwise the caller was never identified.
    line += fmt::format(" role={} uid={}", RoleOf(caller), process.tenant.uid);
  }
  if (process.id.pid != 0) line += fmt::format(" pid={}", process.id.pid);
  AddText(line, "container", process.tenant.container);
  AddText(line, "pod", process.placement.pod_name);
  AddText(line, "job", process.placement.job);
  AddText(line, "address", caller.address);
  AddText(line, "certificate", caller.certificate_name);
  AddText(line, "session", event.session);
  AddText(line, "detail", event.detail);
  AddText(line, "reason", MessageOf(event.result));
  LogInfo(line);
}

}  // namespace rocprofd::daemon
