#include "daemon/sources/pc_sampling/pasid_owners.h"

#include <cstdlib>

#include "base/files.h"
#include "base/units.h"
#include "daemon/host/gpu_processes.h"
#include "daemon/host/kernel_files.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kScanPeriodNs = 100 * kMillisecond;
constexpr std::string_view kPasidKey = "\npasid:";

// Newer drivers give a process a PASID on each GPU, and tell it only here.
std::vector<std::string> RenderNodeInfos(pid_t pid) {
  std::vector<std::string> paths;
  for (const std::string& fd : NamesIn(ProcFile(pid, "fd"))) {
    if (ReadLink(ProcFile(pid, "fd/" + fd)).starts_with("/dev/dri/renderD")) {
      paths.push_back(ProcFile(pid, "fdinfo/" + fd));
    }
  }
  return paths;
}

}  // namespace

std::shared_ptr<const ProcessIdentity> PasidOwners::Find(uint32_t pasid) {
  auto confirmed = [&]() -> std::shared_ptr<const ProcessIdentity> {
    const auto owner = owners_.find(pasid);
    const bool holds = owner != owners_.end() && PasidIn(owner->second.evidence) == pasid &&
                       owner->second.process->id.IsAlive();
    return holds ? owner->second.process : nullptr;
  };
  if (auto process = confirmed()) return process;
  if (abi::BoottimeNs() < next_scan_ns_) return nullptr;
  Scan();
  return confirmed();
}

uint32_t PasidOwners::PasidIn(const std::string& path) const {
  if (path.starts_with(kKfdProcesses)) return ReadNumber(path).value_or(0);
  const std::string text = ReadFile(path, 4 * kKB).value_or("");
  const size_t key = text.find(kPasidKey);
  if (key == std::string::npos || text.find(pci_address_) == std::string::npos) return 0;
  return std::strtoul(&text[key + kPasidKey.size()], nullptr, 10);
}

void PasidOwners::Scan() {
  owners_.clear();
  for (const pid_t pid : GpuProcesses()) {
    absl::StatusOr<ProcessIdentity> identity = Identify(pid);
    if (!identity.ok()) continue;
    const auto process = std::make_shared<const ProcessIdentity>(*std::move(identity));
    std::vector<std::string> paths = {KfdFile(pid, "pasid")};
    if (PasidIn(paths[0]) == 0) paths = RenderNodeInfos(pid);
    for (const std::string& path : paths) {
      const auto [owner, is_new] = owners_.try_emplace(PasidIn(path), Owner{process, path});
      // A descriptor can be inherited or passed on. Then we cannot tell whose waves they are.
      if (!is_new && owner->second.process->tenant != process->tenant) owner->second.evidence = "";
    }
  }
  next_scan_ns_ = abi::BoottimeNs() + kScanPeriodNs;
}

}  // namespace rocprofd::daemon
