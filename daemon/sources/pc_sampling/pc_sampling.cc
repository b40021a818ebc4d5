#include "daemon/sources/pc_sampling/pc_sampling.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

namespace rocprofd::daemon {
namespace {

// Orders last a few seconds, so that agents stop by themselves if the daemon does not answer.
constexpr uint64_t kRenewalPeriodNs = kSecond;
constexpr uint64_t kOrderLifeNs = 10 * kSecond;
constexpr uint64_t kTakePeriodNs = 20 * kMillisecond;
constexpr uint64_t kNamesTimeoutNs = kSecond;
constexpr int kMaxSamplingProblems = 16;

}  // namespace

SamplingSource::SamplingSource(const v1::PcSampling& setting, LeaseRequest lease,
                               const std::vector<std::shared_ptr<WaveSampler>>& samplers,
                               GpuLeases& leases)
    : request_(std::move(lease)), leases_(leases) {
  *account_.mutable_setting() = setting;
  for (size_t i = 0; i < samplers.size(); ++i) swept_.push_back({request_.gpu_ids[i], samplers[i]});
}

absl::Status SamplingSource::Acquire(uint64_t now_ns) {
  ASSIGN_OR_RETURN(lease_, leases_.Acquire(request_, now_ns));
  return absl::OkStatus();
}

void SamplingSource::Begin(SourceContext& session) {
  abi::Probes& probes = session.recording.probes;
  probes.code_request = session.recording.start_ns;
  if (!reads_registers()) return RenewOrders(session);
  // Another session's host traps are not this one's.
  probes.kinds &= ~abi::KindBit(ROCPROFD_KIND_PC_SAMPLE);
  for (SweptGpu& gpu : swept_)
    gpu.subscription = std::make_unique<WaveSampler::Subscription>(gpu.sampler);
}

uint64_t SamplingSource::Poll(SourceContext& session, const CpuBudget& budget) {
  if (!reads_registers()) {
    if (!session.recording.is_stopping) RenewOrders(session);
    for (const Recording& recording : session.roster.recordings()) CheckAgent(recording);
    return kNever;
  }
  const uint64_t due_ns = PollSweeps(session);
  return std::min(due_ns, outside_code_.Poll(session, budget));
}

uint64_t SamplingSource::PollSweeps(SourceContext& session) {
  const uint64_t now_ns = session.recording.loop.NowNs();
  if (!taken_ns_ && now_ns >= next_take_ns_) TakeSweeps(session);
  if (!taken_ns_) return kNever;
  if (now_ns < *taken_ns_ + kNamesTimeoutNs && !HasNamesForSweeps(session))
    return now_ns + kMillisecond;
  taken_ns_.reset();
  for (SweptGpu& gpu : swept_) {
    for (const auto& sweep : std::exchange(gpu.taken, {})) AddSamples(gpu, *sweep, session);
  }
  return kNever;
}

void SamplingSource::TakeSweeps(SourceContext& session) {
  const uint64_t now_ns = session.recording.loop.NowNs();
  next_take_ns_ = NextMultiple(now_ns, kTakePeriodNs);
  for (SweptGpu& gpu : swept_) {
    if (!gpu.subscription) continue;
    const absl::StatusOr<WaveSampler::Sweeps> sweeps = gpu.subscription->Take();
    if (!sweeps.ok()) {
      AddProblem(fmt::format("GPU {} was not sampled all the time: {}.",
                             request_.gpu_indices.at(gpu.gpu_id), MessageOf(sweeps.status())));
      continue;
    }
    for (const auto& sweep : *sweeps) {
      account_.set_slots_read(account_.slots_read() + sweep->slots_read);
      account_.set_unattributed(account_.unattributed() + sweep->unattributed);
      gpu.found_owners |= sweep->found_owners;
      gpu.found_ownerless_waves |= sweep->unattributed != 0;
      if (sweep->samples.empty()) continue;
      gpu.taken.push_back(sweep);
      taken_ns_ = now_ns;
    }
  }
  if (!taken_ns_) return;
  for (const Recording& recording : session.roster.recordings()) {
    if (recording.is_attached()) recording.process()->CatchUp();
  }
}

// A sample may lie in code whose name is still in the rings, at the address of code that has gone.
bool SamplingSource::HasNamesForSweeps(const SourceContext& session) const {
  return std::ranges::all_of(session.roster.recordings(), [&](const Recording& recording) {
    return !recording.is_attached() || recording.process()->read_until_ns() >= taken_ns_;
  });
}

void SamplingSource::AddSamples(const SweptGpu& gpu, const WaveSampler::OwnedSweep& sweep,
                                SourceContext& session) {
  for (const Sweep::Sample& sample : sweep.samples) {
    if (sample.time_ns < session.recording.start_ns || sample.time_ns >= session.recording.stop_ns)
      continue;
    Recording* owner = session.roster.FindOrAddSampled(*sweep.owners.at(sample.pasid), gpu.gpu_id);
    if (owner == nullptr) continue;
    const rocprofd_pc_sample_t record = {
        .record = {.size = sizeof record,
                   .kind = ROCPROFD_KIND_PC_SAMPLE,
                   .operation = static_cast<uint16_t>(account_.setting().method()),
                   .start_ns = sample.time_ns,
                   .end_ns = sample.time_ns},
        .pc = sample.wave.pc,
        .exec_mask = sample.wave.exec_mask,
        .gpu_id = gpu.gpu_id,
        .hardware_id = sample.wave.hardware_id,
        .xcc = static_cast<uint8_t>(sample.xcc)};
    if (!owner->WasPausedAt(record.record.start_ns)) owner->Add(record.record);
    if (!owner->is_attached())
      outside_code_.OnSample(*owner, sweep.owners.at(sample.pasid), gpu.gpu_id, record.pc);
  }
}

// The last subscriber waits for the sampler's thread to let go of the GPU, so a worker does that.
void SamplingSource::RequestStop(SourceContext& session) {
  const auto held = std::make_shared<std::vector<std::unique_ptr<WaveSampler::Subscription>>>();
  TakeSweeps(session);
  for (SweptGpu& gpu : swept_) {
    if (gpu.subscription) held->push_back(std::move(gpu.subscription));
    if (gpu.found_owners || !gpu.found_ownerless_waves) continue;
    AddProblem(fmt::format(
        "GPU {} ran waves, but its table of VMIDs (the ATC's) had no valid entry, so none could be "
        "given to a process; use --pc-sampling-method host_trap.",
        request_.gpu_indices.at(gpu.gpu_id)));
  }
  is_letting_go_ = !held->empty();
  if (!is_letting_go_) return;
  session.recording.loop.Offload(
      "sampling/" + request_.session_id, lifetime_,
      [held] { return std::exchange(*held, {}).size(); },
      [this, wake = session.recording.wake](size_t) {
        is_letting_go_ = false;
        wake();
      });
}

// Agents sample until their last sync.
void SamplingSource::Finish(SourceContext& session) {
  for (const Recording& recording : session.roster.recordings()) CheckAgent(recording);
  lease_ = nullptr;
}

void SamplingSource::RenewOrders(SourceContext& session) {
  const uint64_t now_ns = session.recording.loop.NowNs();
  if (now_ns < next_renewal_ns_) return;
  next_renewal_ns_ = now_ns + kRenewalPeriodNs;
  for (const uint32_t gpu_id : request_.gpu_ids) {
    session.recording.probes.Add({.gpu_id = gpu_id,
                                  .method = static_cast<uint32_t>(account_.setting().method()),
                                  .interval = account_.setting().interval(),
                                  .until_ns = now_ns + kOrderLifeNs});
  }
  for (Recording& recording : session.roster.recordings()) recording.RequestSync();
}

void SamplingSource::CheckAgent(const Recording& recording) {
  if (reads_registers() || !recording.is_attached()) return;
  const Process& process = *recording.process();
  const abi::SamplingState state =
      process.producer()->sampling_state_untrusted().value_or(abi::SamplingState());
  if (failures_seen_.try_emplace(process.key(), state.failures).first->second == state.failures)
    return;
  AddProblem(fmt::format("Process {} was not sampled all the time: {}.", process.identity().id.pid,
                         ValidUtf8(abi::GetText(state.last_failure))));
}

void SamplingSource::AddProblem(const std::string& problem) {
  if (account_.problems_size() < kMaxSamplingProblems &&
      std::ranges::count(account_.problems(), problem) == 0) {
    account_.add_problems(problem);
  }
}

void SamplingSource::Describe(v1::Session& session, std::vector<std::string>& problems) const {
  *session.mutable_pc_sampling() = account_;
  std::ranges::copy(account_.problems(), std::back_inserter(problems));
}

}  // namespace rocprofd::daemon
