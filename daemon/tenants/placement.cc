#include "daemon/tenants/placement.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace rocprofd::daemon {
namespace {

// Each pattern is anchored at the root. A daemon in a cgroup namespace sees "/.." in the place of
// the ancestors that it shares with the process.

// cgroup v1 and v2.
constexpr char kSlurmJob[] =
    R"((?:/\.\.)*(?:/slurm(?:_[^/]+)?/uid_\d+|(?:/system\.slice)?/(?:[^/]+_)?slurmstepd\.scope))"
    R"(/job_(\d{1,10})(?:/|$))";

// The kubelet's cgroupfs and systemd drivers. A static pod's uid has no dashes.
constexpr char kPod[] =
    R"((?:/(?:\.\.|burstable|besteffort|(?:kubelet|kubepods)[a-z-]*(?:\.slice)?))+)"
    R"(/(?:[a-z-]*kubepods-(?:[a-z]+-)?)?pod([0-9a-f_-]{32,36})(?:\.slice)?)"
    R"((?:/(?:[a-z-]+-)?([0-9a-f]{64})(?:\.scope)?)?(?:/|$))";

// Docker, containerd and Podman. A user can forge a rootless one, but only among their own.
constexpr char kContainer[] =
    R"((?:/\.\.)*(?:/(?:docker|libpod_parent|[^/]+\.slice|user@\d+\.service))*)"
    R"(/(?:docker-|libpod-|nerdctl-|cri-containerd-|crio-)?([0-9a-f]{64})(?:\.scope)?(?:/|$))";

template <typename... Groups>
bool BeginsWith(absl::string_view path, const RE2& pattern, Groups*... groups) {
  re2::StringPiece rest(path.data(), path.size());
  return RE2::Consume(&rest, pattern, groups...);
}

std::vector<std::string> NamesIn(const std::string& directory) {
  return ListDirectory(directory).value_or(std::vector<std::string>());
}

}  // namespace

Placement ParseCgroups(std::string_view cgroups) {
  static const RE2 job(kSlurmJob), pod(kPod), container(kContainer);
  Placement found;
  for (const absl::string_view line :
       absl::StrSplit(absl::string_view(cgroups.data(), cgroups.size()), '\n')) {
    const std::vector<absl::string_view> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const absl::string_view path = fields[2];
    if (found.job.empty()) BeginsWith(path, job, &found.job);
    if (found.pod_uid.empty()) BeginsWith(path, pod, &found.pod_uid, &found.container_id);
    if (found.container_id.empty()) BeginsWith(path, container, &found.container_id);
  }
  std::ranges::replace(found.pod_uid, '_', '-');
  return found;
}

void NamePod(Placement& placement, const std::string& kubelet_log_dir) {
  if (placement.pod_uid.empty()) return;
  // NAMESPACE_NAME_UID. No Kubernetes name has an underscore.
  for (const std::string& entry : NamesIn(kubelet_log_dir + "/pods")) {
    const std::vector<std::string> parts = absl::StrSplit(ValidUtf8(entry), '_');
    if (parts.size() != 3 || parts[2] != placement.pod_uid) continue;
    placement.pod_namespace = parts[0];
    placement.pod_name = parts[1];
  }
  // NAME_NAMESPACE_CONTAINER-ID.log
  const std::string prefix = placement.pod_name + "_" + placement.pod_namespace + "_";
  const std::string suffix = "-" + placement.container_id + ".log";
  for (const std::string& entry : NamesIn(kubelet_log_dir + "/containers")) {
    absl::string_view name = entry;
    if (absl::ConsumePrefix(&name, prefix) && absl::ConsumeSuffix(&name, suffix)) {
      placement.container_name = ValidUtf8({name.data(), name.size()});
    }
  }
}

}  // namespace rocprofd::daemon
