#include "daemon/tenants/connection_rate.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/units.h"
#include "daemon/node/kernel_files.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kPriceNs = 5 * kMillisecond;
// All of a tenant's agents come at once when the daemon has restarted.
constexpr uint64_t kCreditNs = 2048 * kPriceNs;

// 0 if the process has ended, or we may not look.
ino_t PidNamespaceOf(pid_t pid) {
  struct stat about;
  return stat(ProcFile(pid, "ns/pid").c_str(), &about) == 0 ? about.st_ino : 0;
}

}  // namespace

bool ConnectionRate::Admits(const ucred& peer, uint64_t now_ns) {
  if (now_ns >= next_sweep_ns_) {
    next_sweep_ns_ = now_ns + kCreditNs;
    std::erase_if(paid_at_ns_, [&](const auto& entry) { return entry.second <= now_ns; });
  }
  uint64_t& paid_at_ns = paid_at_ns_[{peer.uid, PidNamespaceOf(peer.pid)}];
  if (paid_at_ns >= now_ns + kCreditNs) return false;
  paid_at_ns = std::max(paid_at_ns, now_ns) + kPriceNs;
  return true;
}

}  // namespace rocprofd::daemon
