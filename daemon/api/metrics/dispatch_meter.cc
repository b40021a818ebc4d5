#include "daemon/api/metrics/dispatch_meter.h"

namespace rocprofd::daemon {

DispatchMeter::DispatchMeter(Services& services, Processes& processes, std::set<uint32_t> gpu_ids)
    : services_(services),
      processes_(processes),
      queue_(services.loop.workers().QueueNamed("metrics")),
      counters_(std::make_shared<DispatchCounters>(services.options.metrics, std::move(gpu_ids))) {
  processes.AddObserver(*this);
}

void DispatchMeter::Read(const std::set<uint32_t>& gpu_ids, DaemonReading reading,
                         std::function<void(DaemonReading)> done) {
  const uint64_t now_ns = services_.loop.NowNs();
  queue_([counters = counters_, gpu_ids] { counters->set_gpu_ids(gpu_ids); });
  const DoneToken all_read = WhenDone([queue = queue_, counters = counters_, now_ns,
                                       reading = std::move(reading), done = std::move(done)] {
    queue([=, whole = reading]() mutable {
      counters->Publish(now_ns, whole);
      done(std::move(whole));
    });
  });
  for (Process& process : processes_.all()) {
    if (process.producer() == nullptr) continue;
    services_.scheduler.Post(process.tenant(), [this, key = process.key(), now_ns, all_read] {
      Process* still = processes_.Find(key);
      if (still != nullptr && !still->has_ended()) Count(*still, now_ns);
    });
  }
}

void DispatchMeter::Count(Process& process, uint64_t now_ns) {
  if (process.followed_kinds() == 0) return;
  const auto reading = std::make_shared<DispatchCounters::ProcessReading>(
      process.model().identity, process.model().description,
      WorkSummary::Of(process.model(), abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH)),
      process.producer() != nullptr);
  reading->answers =
      reading->is_running && !reading->work.backlogs.empty() && Answers(process, now_ns);
  queue_([counters = counters_, reading, now_ns] { counters->Add(*reading, now_ns); });
}

// A GPU carries on while its process is stopped, so only an agent that answers vouches for an age.
bool DispatchMeter::Answers(Process& process, uint64_t now_ns) {
  Question& question = questions_[process.key()];
  if (!process.IsAwaiting(question.sync)) question = {process.RequestSync(), now_ns};
  return now_ns < question.asked_ns + kAgentTimeoutNs;
}

void DispatchMeter::OnForgotten(const Process& process, bool) {
  questions_.erase(process.key());
  queue_([counters = counters_, key = process.key()] { counters->Forget(key); });
}

}  // namespace rocprofd::daemon
