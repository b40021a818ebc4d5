#include "daemon/jobs/job_sampler.h"

#include <algorithm>
#include <set>

#include "daemon/host/gpu_processes.h"
#include "daemon/host/gpu_usage.h"
#include "daemon/host/topology.h"
#include "daemon/jobs/job_book.h"
#include "daemon/runtime/timed_read.h"

namespace rocprofd::daemon {
namespace {

constexpr char kQueue[] = "jobs";
constexpr uint64_t kMinPeriodNs = 200 * kMillisecond;
constexpr uint64_t kMaxPeriodNs = 5 * kSecond;
// Each process costs a sample some 150 us of the driver's files, so a crowded node gets fewer.
constexpr uint64_t kMinPeriodPerProcessNs = 100 * kMillisecond;
constexpr uint64_t kMaxPeriodPerProcessNs = 250 * kMillisecond;
constexpr uint64_t kSensorTimeoutNs = 300 * kMillisecond;
constexpr uint64_t kSampleTimeoutNs = 2 * kSecond;
constexpr uint64_t kQueueTimeoutNs = 5 * kSecond;
constexpr uint64_t kTopologyLifeNs = 60 * kSecond;
// Ended processes pile up only while the queue hangs.
constexpr size_t kMaxSamples = 16384;

// Runs `function` in the jobs' queue. The future is not valid() if the queue has not come to it in
// time.
template <typename Function>
auto AskQueue(Workers& workers, Function function) {
  using Task = std::packaged_task<decltype(function())()>;
  const auto task = std::make_shared<Task>(std::move(function));
  auto result = task->get_future();
  workers.Post(kQueue, [task] { (*task)(); });
  return IsReadyWithin(result, kQueueTimeoutNs) ? std::move(result) : decltype(result)();
}

}  // namespace

// The state that only the jobs' queue of the workers uses.
struct JobSampler::Worker {
  explicit Worker(const Options& options)
      : book(options.is_private ? "" : options.state_dir + "/jobs", options.retention_ns) {}

  std::vector<GpuShare> Add(NodeSample& sample) {
    std::set<uint32_t> held;
    for (ProcessSample& process : sample.processes) {
      if (!process.ending) process.holdings = HoldingsOf(process.identity->id.pid);
      for (const v1::GpuHolding& holding : process.holdings.value_or(std::vector<v1::GpuHolding>()))
        held.insert(holding.gpu_id());
    }
    if (!sample.processes.empty()) ReadGpus(held, sample);
    return book.Add(sample);
  }

  // A GPU that nobody holds is not read.
  void ReadGpus(const std::set<uint32_t>& held, NodeSample& sample) {
    const uint64_t now_ns = sample.time.boottime_ns();
    const bool has_new_gpu = std::ranges::any_of(held, [&](uint32_t gpu_id) {
      return std::ranges::count(node.gpus(), gpu_id, &v1::Gpu::gpu_id) == 0;
    });
    if (has_new_gpu || now_ns >= node_expiry_ns) {
      node = ReadNode();
      node_expiry_ns = now_ns + kTopologyLifeNs;
      for (v1::Gpu& gpu : *node.mutable_gpus()) gpu.clear_properties();
    }
    v1::Node wanted;
    std::map<std::string, uint32_t> partitions;
    for (const v1::Gpu& gpu : node.gpus()) ++partitions[DeviceOf(gpu)];
    for (const v1::Gpu& gpu : node.gpus()) {
      sample.gpus[gpu.gpu_id()] = {gpu.index(), DeviceOf(gpu), partitions[DeviceOf(gpu)], {}};
      if (held.contains(gpu.gpu_id())) *wanted.add_gpus() = gpu;
    }
    for (const v1::GpuUsage& usage : ReadGpuUsage(wanted, kSensorTimeoutNs))
      sample.gpus[usage.gpu_id()].usage = usage;
  }

  JobBook book;
  v1::Node node;
  uint64_t node_expiry_ns = 0;
};

JobSampler::JobSampler(Services& services, Processes& processes)
    : services_(services),
      processes_(processes),
      worker_(std::make_shared<Worker>(services.options)),
      sampled_ns_(services.loop.NowNs()) {
  services.loop.workers().Post(kQueue, [worker = worker_, now = ReadClocks(services.loop.clock())] {
    worker->book.Open(now);
  });
  // A private daemon serves one command, and nobody asks it.
  if (!services.options.is_private) processes.AddObserver(*this);
}

JobSampler::~JobSampler() {
  if (services_.options.is_private) return;
  processes_.RemoveObserver(*this);
  const uint64_t now_ns = services_.loop.NowNs();
  for (const Process& process : processes_.all()) {
    if (!process.has_ended()) samples_[process.key()] = ProcessSample::Of(process, now_ns);
  }
  AskQueue(services_.loop.workers(), [worker = worker_, add = CloseSample()] {
    add();
    worker->book.SaveAll();
  });
}

void JobSampler::OnEnded(Process& process) {
  changed_ns_ = services_.loop.NowNs();
  if (samples_.size() >= kMaxSamples) return;
  const ProcessSample& sample = samples_[process.key()] = ProcessSample::Of(process, changed_ns_);
  if (sample.awaits_cause) awaiting_cause_.push_back(process.shared_from_this());
}

uint64_t JobSampler::Tick(uint64_t now_ns) {
  if (is_sampling_ || (services_.options.is_private && !wanted_)) return kNever;
  const uint64_t period_ns =
      wanted_ ? kMinPeriodNs
              : std::clamp(Before(sampled_ns_, changed_ns_) / 4,
                           std::max(kMinPeriodNs, live_processes_ * kMinPeriodPerProcessNs),
                           std::max(kMaxPeriodNs, live_processes_ * kMaxPeriodPerProcessNs));
  // A sample on a multiple of the period shares the loop's other wake-ups.
  const uint64_t due_ns = NextMultiple(sampled_ns_ + period_ns - kMinPeriodNs, kMinPeriodNs);
  if (now_ns < due_ns) return due_ns;
  StartSample(now_ns);
  return kNever;
}

void JobSampler::StartSample(uint64_t now_ns) {
  is_sampling_ = true;
  sampled_ns_ = now_ns;
  // No event tells of a process without an agent. One that is found now is in the next sample.
  if (now_ns >= refreshed_ns_ + kMaxPeriodNs - kMinPeriodNs) {
    refreshed_ns_ = now_ns;
    processes_.Refresh(Tenant(), WhenDone([] {}));
  }
  const DoneToken all_read =
      WhenDone([this, alive = lifetime_.watch(), wanted = std::exchange(wanted_, nullptr)] {
        if (alive.expired()) return;
        services_.loop.Offload(kQueue, lifetime_, CloseSample(), [this, wanted](bool) {
          is_sampling_ = false;
          if (wanted) wanted->set_value();
        });
      });
  live_processes_ = 0;
  for (const Process& process : processes_.all()) {
    if (process.has_ended()) continue;
    ++live_processes_;
    services_.scheduler.Post(process.tenant(), [this, key = process.key(), all_read] {
      const Process* still = processes_.Find(key);
      if (still != nullptr && !still->has_ended())
        samples_[key] = ProcessSample::Of(*still, services_.loop.NowNs());
    });
  }
}

std::function<bool()> JobSampler::CloseSample() {
  const auto sample = std::make_shared<NodeSample>();
  sample->time = ReadClocks(services_.loop.clock());
  std::erase_if(awaiting_cause_, [&](const std::shared_ptr<Process>& process) {
    samples_[process->key()] = ProcessSample::Of(*process, sample->time.boottime_ns());
    return !samples_[process->key()].awaits_cause;
  });
  for (auto& [key, process] : std::exchange(samples_, {}))
    sample->processes.push_back(std::move(process));
  return [worker = worker_, sample, listener = listener_] {
    const std::vector<GpuShare> shares = worker->Add(*sample);
    if (listener) listener(shares, sample->time.boottime_ns());
    return true;
  };
}

absl::StatusOr<v1::ListJobsResponse> JobSampler::List(const Tenant& viewer,
                                                      const PlacementQuery& query,
                                                      uint64_t last_ns) {
  processes_.AwaitRefresh(viewer);
  const std::shared_future<void> sample = services_.scheduler.Call(viewer, [this] {
    if (!wanted_) {
      wanted_ = std::make_shared<std::promise<void>>();
      wanted_sample_ = wanted_->get_future();
    }
    return wanted_sample_;
  });
  IsReadyWithin(sample, kSampleTimeoutNs);
  auto listed = AskQueue(services_.loop.workers(), [worker = worker_, viewer, query, last_ns,
                                                    now_unix_ns = services_.loop.clock().UnixNs()] {
    return worker->book.List(viewer, query, last_ns, now_unix_ns);
  });
  if (listed.valid()) return listed.get();
  return absl::FailedPreconditionError(
      "the jobs' summaries are held up by the daemon's disk or by the GPU driver; see `dmesg`");
}

}  // namespace rocprofd::daemon
