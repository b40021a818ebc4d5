#include "daemon/api/inspection.h"

#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <thread>

#include "base/text.h"
#include "daemon/host/host_threads.h"
#include "daemon/host/inspector.h"
#include "daemon/host/tenant_queues.h"
#include "daemon/runtime/pending_read.h"

namespace rocprofd::daemon {
namespace {

constexpr int kMaxProcesses = 64;
constexpr int kMaxStacks = 8;
constexpr uint64_t kWritingSpanNs = 400 * kMillisecond;
constexpr uint64_t kThreadsTimeoutNs = 2 * kSecond;
constexpr uint64_t kMaxStackTimeoutNs = 10 * kSecond;
constexpr size_t kMaxStackBytes = 128 * kKB;

using Identities = std::vector<std::shared_ptr<const ProcessIdentity>>;

std::vector<v1::Host> ReadHosts(const Identities& processes) {
  const uint64_t began_ns = abi::BoottimeNs();
  std::vector<std::optional<WrittenBytes>> before;
  std::vector<v1::Host> hosts;
  for (const auto& process : processes) before.push_back(WrittenBytes::Read(process->id.pid));
  for (const auto& process : processes) hosts.push_back(ReadHostThreads(*process));
  std::this_thread::sleep_for(
      std::chrono::nanoseconds(Before(began_ns + kWritingSpanNs, abi::BoottimeNs())));
  for (size_t i = 0; i < hosts.size(); ++i) {
    const std::optional<WrittenBytes> after = WrittenBytes::Read(processes[i]->id.pid);
    if (!before[i] || !after || !processes[i]->id.IsAlive()) continue;
    const double seconds = static_cast<double>(abi::BoottimeNs() - began_ns) / kSecond;
    hosts[i].set_written_bytes_per_second(after->Since(*before[i]) / seconds);
  }
  return hosts;
}

// Finds the operator's py-spy, and never one that a tenant has installed. Returns an empty string
// if there is none.
std::string FindPySpy() {
  const char* path = getenv("PATH");
  for (const absl::string_view folder : absl::StrSplit(path != nullptr ? path : "", ':')) {
    std::string program = std::string(folder) + "/py-spy";
    if (program.starts_with('/') && access(program.c_str(), X_OK) == 0) return program;
  }
  return "";
}

}  // namespace

absl::StatusOr<v1::Activity> Inspect(const v1::Inspection& request, const Tenant& caller,
                                     Services& services, Processes& processes) {
  if (request.keys_size() > kMaxProcesses || request.stack_keys_size() > kMaxStacks) {
    return absl::InvalidArgumentError("an inspection takes at most 64 keys and 8 stack_keys");
  }
  v1::Activity activity;
  Identities identities;
  services.scheduler.Call(caller, [&] {
    for (const uint64_t key : std::set(request.keys().begin(), request.keys().end())) {
      const Process* process = processes.Find(key);
      if (process == nullptr || process->has_ended() || !caller.Sees(process->tenant())) continue;
      *activity.add_processes()->mutable_process() = process->Describe();
      identities.push_back(process->model().identity);
    }
  });
  if (identities.empty()) return activity;

  Workers& workers = services.loop.workers();
  const uint64_t now_ns = abi::BoottimeNs();
  PendingRead<std::vector<v1::Host>> pending_hosts(
      workers.QueueNamed("threads/" + caller.account()), now_ns + kThreadsTimeoutNs,
      [identities] { return ReadHosts(identities); });
  const std::string py_spy = request.stack_timeout_ns() != 0 ? FindPySpy() : "";
  const uint64_t deadline_ns = now_ns + std::min(request.stack_timeout_ns(), kMaxStackTimeoutNs);
  std::map<int, PendingRead<std::string>> pending_stacks;
  for (int i = 0; i < activity.processes_size() && !py_spy.empty(); ++i) {
    if (std::ranges::count(request.stack_keys(), activity.processes(i).process().key()) == 0)
      continue;
    pending_stacks.try_emplace(i, workers.QueueNamed(InspectorQueueOf(caller, i)), deadline_ns,
                               [=, process = identities[i]] {
                                 return RunInspector(*process, "stacks",
                                                     {std::to_string(process->id.pid), py_spy},
                                                     deadline_ns, kMaxStackBytes);
                               });
  }

  const absl::StatusOr<std::vector<v1::Host>> hosts = pending_hosts.Await();
  for (int i = 0; i < activity.processes_size(); ++i) {
    v1::Host& host = *activity.mutable_processes(i)->mutable_host();
    hosts.ok() ? host.CopyFrom((*hosts)[i]) : host.set_error(MessageOf(hosts.status()));
    host.set_lacks_py_spy(request.stack_timeout_ns() != 0 && py_spy.empty());
    if (!pending_stacks.contains(i)) continue;
    const absl::StatusOr<std::string> stacks = pending_stacks.at(i).Await();
    stacks.ok() ? host.set_python_stacks(ValidUtf8(*stacks))
                : host.set_python_stacks_error(MessageOf(stacks.status()));
  }
  return activity;
}

}  // namespace rocprofd::daemon
