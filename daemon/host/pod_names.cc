#include "daemon/host/pod_names.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <vector>

#include "base/text.h"
#include "daemon/host/kernel_files.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxKnown = 1024;

// An entry is NAMESPACE_NAME_UID. No Kubernetes name has an underscore.
void NamePod(const std::string& directory, Placement& placement) {
  for (const std::string& entry : NamesIn(directory)) {
    const std::vector<std::string> parts = absl::StrSplit(ValidUtf8(entry), '_');
    if (parts.size() != 3 || parts[2] != placement.pod_uid) continue;
    placement.pod_namespace = parts[0];
    placement.pod_name = parts[1];
  }
}

// An entry is POD_NAMESPACE_CONTAINER-ID.log.
void NameContainer(const std::string& directory, Placement& placement) {
  const std::string prefix = placement.pod_name + "_" + placement.pod_namespace + "_";
  const std::string suffix = "-" + placement.container_id + ".log";
  for (const std::string& entry : NamesIn(directory)) {
    absl::string_view name = entry;
    if (absl::ConsumePrefix(&name, prefix) && absl::ConsumeSuffix(&name, suffix)) {
      placement.container_name = ValidUtf8({name.data(), name.size()});
    }
  }
}

}  // namespace

void PodNames::FillIn(Placement& placement) {
  if (placement.pod_uid.empty()) return;
  const PodAndContainer key(placement.pod_uid, placement.container_id);
  std::unique_lock lock(mutex_);
  if (const auto known = known_.find(key); known != known_.end()) {
    placement.pod_namespace = known->second.pod_namespace;
    placement.pod_name = known->second.pod_name;
    placement.container_name = known->second.container_name;
    return;
  }
  lock.unlock();
  NamePod(log_dir_ + "/pods", placement);
  if (placement.pod_name.empty()) return;
  if (!placement.container_id.empty()) {
    NameContainer(log_dir_ + "/containers", placement);
    // The kubelet links a container's log only after it has started.
    if (placement.container_name.empty()) return;
  }
  lock.lock();
  if (known_.size() >= kMaxKnown) known_.clear();
  known_.emplace(key, placement);
}

}  // namespace rocprofd::daemon
