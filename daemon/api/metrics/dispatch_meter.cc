#include "daemon/api/metrics/dispatch_meter.h"

#include <algorithm>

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

void DispatchMeter::AskAgents() {
  for (Process& process : processes_.all()) {
    if (process.producer() == nullptr || process.is_passive()) continue;
    Question& question = questions_[process.key()];
    if (!process.IsAwaiting(question.sync))
      question = {process.RequestActivity(/*is_for_hang=*/false), services_.loop.NowNs()};
  }
}

bool DispatchMeter::AwaitsAgents(uint64_t timeout_ns) const {
  return std::ranges::any_of(questions_, [&](const auto& entry) {
    const Process* process = processes_.Find(entry.first);
    return process != nullptr && process->IsAwaiting(entry.second.sync) &&
           services_.loop.NowNs() < entry.second.asked_ns + timeout_ns;
  });
}

void DispatchMeter::Count(Process& process, uint64_t now_ns) {
  const bool is_traced = services_.options.metrics.dispatches && process.followed_kinds() != 0;
  const Producer* producer = process.producer();
  if (!is_traced && (producer == nullptr || !producer->queue_reading())) return;
  const auto reading = std::make_shared<DispatchCounters::ProcessReading>(
      process.model().identity, process.model().description, std::nullopt, producer != nullptr);
  if (is_traced)
    reading->work = WorkSummary::Of(process.model(), abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH));
  if (producer != nullptr) reading->queues = producer->queue_reading();
  reading->answers = reading->is_running && Answers(process, now_ns);
  queue_([counters = counters_, reading, now_ns] { counters->Add(*reading, now_ns); });
}

// A GPU carries on while its process is stopped, so only an agent that answers vouches for an age.
bool DispatchMeter::Answers(const Process& process, uint64_t now_ns) const {
  const auto question = questions_.find(process.key());
  return question != questions_.end() && now_ns < question->second.asked_ns + kAgentTimeoutNs;
}

void DispatchMeter::OnForgotten(const Process& process, bool) {
  questions_.erase(process.key());
  queue_([counters = counters_, key = process.key()] { counters->Forget(key); });
}

}  // namespace rocprofd::daemon
