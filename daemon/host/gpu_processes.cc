#include "daemon/host/gpu_processes.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/units.h"
#include "daemon/host/children.h"
#include "daemon/host/kernel_files.h"

namespace rocprofd::daemon {

std::vector<pid_t> GpuProcesses() {
  std::vector<uint32_t> pids = NumbersIn(kKfdProcesses);
  std::erase_if(pids, IsOwnChild);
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

uint64_t VramUsedBy(pid_t pid, uint32_t gpu_id) {
  return std::max<int64_t>(ReadNumber(KfdFile(pid, fmt::format("vram_{}", gpu_id))).value_or(0), 0);
}

std::optional<std::vector<v1::GpuHolding>> HoldingsOf(pid_t pid) {
  // A runtime may take a few pages of every GPU that it can see.
  constexpr uint64_t kMinVramBytes = 4 * kMB;
  const std::vector<uint32_t> with_queues = GpusOfProcess(pid);
  std::vector<v1::GpuHolding> holdings;
  auto add = [&](uint32_t gpu_id, uint64_t vram_bytes) {
    v1::GpuHolding& holding = holdings.emplace_back();
    holding.set_gpu_id(gpu_id);
    holding.set_vram_bytes(vram_bytes);
    holding.set_has_queue(std::ranges::count(with_queues, gpu_id) != 0);
  };
  for (const uint32_t gpu_id : with_queues) add(gpu_id, VramUsedBy(pid, gpu_id));
  for (const std::string& file : NamesIn(KfdFile(pid, ""))) {
    absl::string_view name = file;
    uint32_t gpu_id = 0;
    if (!absl::ConsumePrefix(&name, "vram_") || !absl::SimpleAtoi(name, &gpu_id) ||
        std::ranges::count(with_queues, gpu_id) != 0)
      continue;
    if (const uint64_t bytes = VramUsedBy(pid, gpu_id); bytes >= kMinVramBytes) add(gpu_id, bytes);
  }
  if (!HasDriverOpen(pid)) return std::nullopt;
  return holdings;
}

v1::Process Describe(const ProcessIdentity& process, uint64_t agent_instance) {
  v1::Process described;
  described.set_key(ProcessKey(process.id, agent_instance));
  described.set_pid(process.id.pid);
  described.set_uid(process.tenant.uid);
  described.set_name(process.name);
  const Placement& placement = process.placement;
  described.set_job(placement.job);
  described.set_job_sluid(placement.job_sluid);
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
