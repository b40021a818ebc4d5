#include "daemon/host/placement.h"

#include <absl/strings/string_view.h>
#include <re2/re2.h>

#include <algorithm>

#include "daemon/host/kernel_files.h"

namespace rocprofd::daemon {
namespace {

// Each pattern is anchored at the root. A daemon in a cgroup namespace sees "/.." in the place of
// the ancestors that it shares with the process.

// cgroup v1.
constexpr char kSlurmJob[] = R"((?:/\.\.)*/slurm(?:_[^/]+)?/uid_\d+/job_(\d{1,10})(?:/|$))";

// cgroup v2, in whichever slice CgroupSlice names. Users' own cgroups lie below a service.
constexpr char kSlurmScope[] = R"((?:/\.\.)*(?:/[^/]+\.slice)*/(?:[^/]+_)?slurmstepd\.scope)"
                               R"(/(?:job_(\d{1,10})|(s[0-9A-Z]{13}))(?:/|$))";

// The kubelet's cgroupfs and systemd drivers. A static pod's uid has no dashes.
constexpr char kPod[] =
    R"((?:/(?:\.\.|burstable|besteffort|(?:kubelet|kubepods)[a-z-]*(?:\.slice)?))+)"
    R"(/(?:[a-z-]*kubepods-(?:[a-z]+-)?)?pod([0-9a-f_-]{32,36})(?:\.slice)?)"
    R"((?:/(?:[a-z-]+-)?([0-9a-f]{64})(?:\.scope)?)?(?:/|$))";

// What containerd makes of the systemd driver's name if its own driver is cgroupfs. That lies in
// its own service, or at the root.
constexpr char kPodOfContainerd[] =
    R"((?:/\.\.)*(?:/[^/]+\.slice)*(?:/[^/@]*(?:containerd|k0s|k3s|rke2)[^/@]*\.service)?)"
    R"(/[a-z-]*kubepods-(?:[a-z]+-)?pod([0-9a-f_-]{32,36})\.slice:[a-z-]+:([0-9a-f]{64})(?:/|$))";

// Docker, containerd and Podman. A user can forge a rootless one, but only among their own.
constexpr char kContainer[] =
    R"((?:/\.\.)*(?:/(?:docker|libpod_parent|[^/]+\.slice|user@\d+\.service))*)"
    R"(/(?:docker-|libpod-|nerdctl-|cri-containerd-|crio-)?([0-9a-f]{64})(?:\.scope)?(?:/|$))";

// If `path` begins with the pattern, it is left with what follows, from the slash on.
template <typename... Groups>
bool Consume(absl::string_view& path, const RE2& pattern, Groups*... groups) {
  re2::StringPiece rest(path.data(), path.size());
  if (!RE2::Consume(&rest, pattern, groups...)) return false;
  path.remove_prefix(path.size() - rest.size() - (rest.empty() ? 0 : 1));
  return true;
}

Placement ParsePath(absl::string_view path) {
  static const RE2 job(kSlurmJob), scope(kSlurmScope), pod(kPod);
  static const RE2 pod_of_containerd(kPodOfContainerd), container(kContainer);
  Placement found;
  // Slurm may run in a pod, and then has its cgroups in its container's or beside it.
  if (!Consume(path, pod, &found.pod_uid, &found.container_id) &&
      !Consume(path, pod_of_containerd, &found.pod_uid, &found.container_id) &&
      Consume(path, container, &found.container_id)) {
    return found;
  }
  if (!Consume(path, job, &found.job)) Consume(path, scope, &found.job, &found.job_sluid);
  if (found.job.empty()) found.job = found.job_sluid;
  return found;
}

}  // namespace

Placement ParseCgroups(std::string_view cgroups) {
  Placement found;
  for (const CgroupEntry& entry : SplitCgroups(cgroups)) {
    const Placement more = ParsePath(entry.path);
    if (found.job.empty()) {
      found.job = more.job;
      found.job_sluid = more.job_sluid;
    }
    if (found.pod_uid.empty() && !more.pod_uid.empty()) {
      found.pod_uid = more.pod_uid;
      found.container_id = more.container_id;
    }
    if (found.container_id.empty()) found.container_id = more.container_id;
  }
  std::ranges::replace(found.pod_uid, '_', '-');
  return found;
}

}  // namespace rocprofd::daemon
