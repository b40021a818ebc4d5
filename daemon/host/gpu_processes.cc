#include "daemon/host/gpu_processes.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "daemon/host/cleanup.h"
#include "daemon/host/kernel_files.h"

namespace rocprofd::daemon {

std::vector<pid_t> GpuProcesses() {
  std::vector<uint32_t> pids = NumbersIn(kKfdProcesses);
  std::erase_if(pids, IsCleanupProcess);
  return {pids.begin(), pids.end()};
}

bool HasDriverOpen(pid_t pid) { return access(KfdFile(pid, "").c_str(), F_OK) == 0; }

std::vector<uint32_t> GpusOfProcess(pid_t pid) {
  const std::string queues = KfdFile(pid, "queues");
  std::vector<uint32_t> gpu_ids;
  for (const uint32_t queue : NumbersIn(queues)) {
    const uint32_t gpu_id = ReadNumber(fmt::format("{}/{}/gpuid", queues, queue)).value_or(0);
    if (gpu_id != 0 && std::ranges::count(gpu_ids, gpu_id) == 0) gpu_ids.push_back(gpu_id);
  }
  return gpu_ids;
}

v1::Process Describe(const ProcessIdentity& process, uint64_t agent_instance) {
  v1::Process described;
  described.set_key(ProcessKey(process.id, agent_instance));
  described.set_pid(process.id.pid);
  described.set_uid(process.tenant.uid);
  described.set_name(process.name);
  const Placement& placement = process.placement;
  described.set_job(placement.job);
  described.set_container_id(placement.container_id);
  if (!placement.pod_uid.empty()) {
    v1::Pod& pod = *described.mutable_pod();
    pod.set_uid(placement.pod_uid);
    pod.set_name(placement.pod_name);
    pod.set_namespace_(placement.pod_namespace);
    pod.set_container(placement.container_name);
  }
  return described;
}

}  // namespace rocprofd::daemon
