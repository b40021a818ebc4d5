#include "daemon/thread_trace/thread_trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "daemon/node/gpu_processes.h"
#include "daemon/thread_trace/gpu_checks.h"
#include "daemon/thread_trace/settings.h"

namespace rocprofd::daemon {
namespace {

// A dispatch waits for each of our answers.
constexpr uint64_t kPollNs = 2 * kMillisecond;
// The lease outlasts the agent's deadline by this, so that the hardware is off when it expires.
constexpr uint64_t kStoppingNs = 2 * kSecond;
// Since an agent's last chunk. A traced kernel has a second in which to end.
constexpr uint64_t kPatienceNs = 4 * kSecond;

v1::Trace WithoutIterations(v1::Trace trace) {
  trace.clear_kernel_iterations();
  return trace;
}

// Those that are named; or else those that the selected processes use; or else all.
std::vector<const v1::Gpu*> ChooseGpus(const ThreadTrace::Request& request,
                                       const Producers& producers) {
  const Selector& selector = request.selector;
  std::set<uint32_t> chosen(selector.gpu_ids().begin(), selector.gpu_ids().end());
  if (chosen.empty() && request.config.selector().tag().empty()) {
    for (const Producer& producer : producers.all()) {
      if (!selector.Matches(producer.identity(), producer.Describe(), producer.tag())) continue;
      for (const uint32_t gpu_id : GpusOfProcess(producer.identity().id.pid)) chosen.insert(gpu_id);
    }
  }
  std::vector<const v1::Gpu*> gpus;
  for (const v1::Gpu& gpu : request.node.gpus()) {
    if (chosen.empty() || chosen.contains(gpu.gpu_id())) gpus.push_back(&gpu);
  }
  return gpus;
}

absl::StatusOr<LeaseRequest> PlanLease(const ThreadTrace::Request& request,
                                       const ThreadTraceOptions& options) {
  const v1::SessionConfig& config = request.config;
  const uint64_t now_ns = request.node.clock().unix_ns();
  const uint64_t lead_ns = config.delay_ns() + std::max(config.start_unix_ns(), now_ns) - now_ns;
  const uint64_t max_ns = options.max_lease_ns;
  if (lead_ns >= max_ns || config.duration_ns() > max_ns - lead_ns) {
    return absl::InvalidArgumentError(
        fmt::format("a thread trace's delay and duration may add up to at most {}, which is the "
                    "daemon's --att-max-lease",
                    FormatDuration(max_ns)));
  }
  const bool is_device_mode = config.trace().thread_trace().mode() == v1::ThreadTrace::MODE_DEVICE;
  return LeaseRequest{
      .mode = GpuMode::kThreadTrace,
      .setting = is_device_mode ? "device mode" : "dispatch mode",
      .owner_uid = request.owner.uid,
      .session_id = request.session_id,
      .duration_ns =
          (config.duration_ns() != 0 ? lead_ns + config.duration_ns() : max_ns) + kStoppingNs,
      .wait = config.wait_for_lease()};
}

Leftover LeftoverOf(const v1::Gpu& gpu, const abi::TraceSettings& settings) {
  const auto property = [&](const char* name) -> uint32_t {
    return gpu.properties().contains(name) ? gpu.properties().at(name) : 0;
  };
  return {.kind = Leftover::Kind::kThreadTrace,
          .gpu_id = gpu.gpu_id(),
          .pci_domain = property("domain"),
          .location_id = property("location_id"),
          .gfx_target_version = settings.gfx_target_version,
          .has_counters = settings.counter_count != 0};
}

}  // namespace

absl::StatusOr<std::unique_ptr<ThreadTrace>> ThreadTrace::Create(const Request& request,
                                                                 const Shared& shared) {
  const v1::Trace& wanted = request.config.trace();
  const uint64_t buffer_bytes = wanted.thread_trace().buffer_bytes();
  ASSIGN_OR_RETURN(LeaseRequest lease, PlanLease(request, shared.options));
  std::unique_ptr<ThreadTrace> trace(new ThreadTrace(request, shared));
  for (const v1::Gpu* gpu : ChooseGpus(request, shared.producers)) {
    ASSIGN_OR_RETURN(const auto offer, MakeOffer(wanted, *gpu, shared.options.packets));
    trace->gpus_[gpu->gpu_id()] = {*gpu, offer};
    lease.gpu_ids.push_back(gpu->gpu_id());
  }
  if (trace->gpus_.empty()) {
    return absl::FailedPreconditionError("there is no GPU to trace: " +
                                         request.node.no_gpu_reason());
  }
  if (buffer_bytes > request.free_quota_bytes) {
    return absl::ResourceExhaustedError(fmt::format(
        "a full trace buffer of {} would not fit in the {} left of your disk quota; lower "
        "--att-buffer-size, or delete sessions",
        FormatSize(buffer_bytes), FormatSize(request.free_quota_bytes)));
  }
  const uint64_t now_ns = abi::BoottimeNs();
  shared.holders.ReleaseOrphans(now_ns);
  auto is_visible = [&](const LeaseRequest& holder) {
    return request.owner.Sees({holder.owner_uid});
  };
  ASSIGN_OR_RETURN(trace->lease_, shared.leases.Acquire(std::move(lease), now_ns, is_visible));
  // One that waits is checked when its turn comes, since the holder's buffer will be free by then.
  for (const auto& [gpu_id, gpu] : trace->gpus_) {
    RETURN_IF_ERROR(CheckRoomForTrace(gpu.description, trace->has_lease() ? buffer_bytes : 0,
                                      request.owner, shared.options));
  }
  return trace;
}

ThreadTrace::ThreadTrace(const Request& request, const Shared& shared)
    : config_(request.config),
      owner_(request.owner),
      shared_(shared),
      by_name_(WithoutIterations(config_.trace())) {}

void ThreadTrace::Attach(Producer& producer, Recording& recording) {
  using Mode = abi::ThreadTraceOffer::Mode;
  const std::vector<uint32_t> in_use = GpusOfProcess(producer.identity().id.pid);
  const v1::Process process = producer.Describe();
  std::vector<abi::ThreadTraceOffer> offers;
  for (const auto& [gpu_id, gpu] : gpus_) {
    if (std::ranges::count(process.gpu_ids(), gpu_id) == 0) continue;
    abi::ThreadTraceOffer& offer = offers.emplace_back(gpu.offer);
    offer.deadline_ns = DeadlineNs();
    if (offer.mode != Mode::kDispatches && process.queues() != 0 &&
        std::ranges::count(in_use, gpu_id) != 0) {
      offer.mode = Mode::kDeviceAtOnce;
    }
  }
  processes_.try_emplace(producer.key(), recording, by_name_, shared_.holders)
      .first->second.Attach(producer, offers);
}

uint64_t ThreadTrace::Tick(uint64_t now_ns, bool has_room) {
  size_t chunks = 0;
  for (auto& entry : processes_) {
    chunks += entry.second.Poll(
        has_room, [&](uint32_t gpu_id) { return Lend(gpu_id, entry.first, entry.second.id()); });
  }
  if (patience_ends_ns_ && chunks != 0) patience_ends_ns_ = now_ns + kPatienceNs;
  if (patience_ends_ns_ && now_ns >= *patience_ends_ns_) {
    for (auto& [key, process] : processes_) process.Close();
  }
  return chunks != 0 ? now_ns : now_ns + kPollNs;
}

std::optional<ThreadTrace::Ending> ThreadTrace::Verdict(uint64_t now_ns) const {
  uint64_t traces = 0;
  bool any_failed = false;
  for (const auto& [key, process] : processes_) {
    const v1::ThreadTraceAccount account = process.Describe();
    traces += account.traces();
    any_failed |= !account.error().empty();
  }
  const uint64_t max_traces = config_.trace().thread_trace().max_traces();
  if (max_traces != 0 && traces >= max_traces) {
    return Ending{v1::STOP_REASON_THREAD_TRACE_ENDED, "it has " + Counted(traces, "thread trace")};
  }
  if (config_.duration_ns() == 0 && has_lease() && now_ns >= DeadlineNs()) {
    return Ending{v1::STOP_REASON_LEASE_EXPIRED,
                  fmt::format("its thread-trace lease ended after {}, the daemon's --att-max-lease",
                              FormatDuration(shared_.options.max_lease_ns))};
  }
  if (any_failed && HasEnded() && config_.selector().tag().empty()) {
    return Ending{v1::STOP_REASON_THREAD_TRACE_ENDED, "its thread trace failed"};
  }
  return std::nullopt;
}

void ThreadTrace::RequestEnd(uint64_t now_ns) {
  patience_ends_ns_ = now_ns + kPatienceNs;
  for (auto& [key, process] : processes_) process.RequestEnd();
}

bool ThreadTrace::HasEnded() const {
  return std::ranges::none_of(processes_, [](const auto& entry) { return entry.second.active(); });
}

uint64_t ThreadTrace::ChargedBytes() const {
  uint64_t bytes = 0;
  for (const auto& [key, process] : processes_) bytes += process.shared_bytes();
  return bytes;
}

uint64_t ThreadTrace::MemoryBytes() const {
  uint64_t bytes = ChargedBytes();
  for (const auto& [key, process] : processes_) bytes += process.name_bytes();
  return bytes;
}

void ThreadTrace::Describe(v1::ProcessAccount& account) const {
  const auto process = processes_.find(account.process().key());
  if (process != processes_.end()) *account.mutable_thread_trace() = process->second.Describe();
}

uint64_t ThreadTrace::DeadlineNs() const { return lease_->expiry_ns() - kStoppingNs; }

absl::StatusOr<bool> ThreadTrace::Lend(uint32_t gpu_id, uint64_t process_key,
                                       const ProcessId& process) {
  shared_.holders.ReleaseOrphans(abi::BoottimeNs());
  if (lease_->state() != GpuLease::State::kHeld || shared_.holders.IsHeld(gpu_id)) return false;
  const Gpu& gpu = gpus_.at(gpu_id);
  RETURN_IF_ERROR(
      CheckRoomForTrace(gpu.description, gpu.offer.settings.buffer_bytes, owner_, shared_.options));
  RETURN_IF_ERROR(shared_.holders.Add(gpu_id, {.process = process,
                                               .process_key = process_key,
                                               .owner_uid = owner_.uid,
                                               .session_id = lease_->request().session_id,
                                               .expiry_ns = lease_->expiry_ns()}));
  absl::Status arranged =
      shared_.holders.ArrangeCleanup(LeftoverOf(gpu.description, gpu.offer.settings));
  if (arranged.ok()) return true;
  shared_.holders.Remove(gpu_id);
  return arranged;
}

}  // namespace rocprofd::daemon
