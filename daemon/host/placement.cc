#include "daemon/host/placement.h"

#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>
#include <vector>

#include "base/status.h"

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

}  // namespace

Placement ParseCgroups(std::string_view cgroups) {
  static const RE2 job(kSlurmJob), pod(kPod), container(kContainer);
  Placement found;
  for (const absl::string_view line : absl::StrSplit(ToAbsl(cgroups), '\n')) {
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

}  // namespace rocprofd::daemon
