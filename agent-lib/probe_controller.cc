#include "agent-lib/probe_controller.h"

#include <algorithm>
#include <span>

#include "agent-lib/core/given_names.h"
#include "agent-lib/core/poll_until.h"
#include "agent-lib/libraries/redirections.h"

namespace rocprofd::agent {
namespace {

constexpr int kMaxCatalogWaitMs = 500;
constexpr int kMaxCodeWaitMs = 1000;
constexpr int kMaxSearchMs = 500;
constexpr int kMaxSearchAtEndMs = 100;

}  // namespace

uint32_t ProbeController::Apply(const abi::Probes& probes, SharedRegion& region) {
  if (probes.kinds != 0) {
    // Names go before the records that need them.
    catalog_.StartSending(region);
    PollUntil(kMaxCatalogWaitMs, [&] { return catalog_.Send(); });
  }
  if (probes.code_request != 0 && probes.NeedsMemory()) {
    code_sender_.StartSending(region);
    RequestCode(probes);
  }
  // A request that ends is withdrawn only after the code that it asked for has been sent.
  PollUntil(kMaxCodeWaitMs, [&] { return code_sender_.Send(); });
  // Work that ended while nothing was traced keeps its Completion for when tracing resumes.
  const bool wanted_packets = g_probes.WantsPackets();
  if (wanted_packets) Harvest(/*last_look=*/true);
  ReportMissedLibraries();
  ReportHiddenLibraries();
  SetProbes(probes);
  const uint32_t resumes_at_dispatch =
      g_probes.WantsPackets() && !wanted_packets ? ResumeTracing() : 0;
  ReportMissedLibraries();  // The first call reported for the old probes, and this one for the new.
  return resumes_at_dispatch;
}

void ProbeController::StopUnwantedSending(const abi::Probes& probes) {
  if (probes.kinds == 0) {
    StopSending();
  } else if (probes.code_request == 0) {
    RequestCode({});
    code_sender_.StopSending();
  }
}

void ProbeController::ReportHiddenLibraries() { hidden_libraries_.Report(kMaxSearchMs); }

bool ProbeController::Tick() {
  const bool code_waits = !code_sender_.Send();
  const bool catalog_waits = !catalog_.Send();
  return Harvest(/*last_look=*/false) || code_waits || catalog_waits;
}

void ProbeController::FlushAtEnd() {
  ReportMissedLibraries();
  hidden_libraries_.Report(kMaxSearchAtEndMs);
  // A thread's name is noted when the thread ends, which for this thread will be too late.
  if (g_thread.thread_id != 0) NoteThreadName();
  PublishThreadNames();
  PollUntil(kMaxCodeWaitMs, [&] { return catalog_.Send() && code_sender_.Send(); });
}

void ProbeController::StopAll() {
  SetProbes({});
  Sample({});
  StopSending();
}

void ProbeController::RequestCode(const abi::Probes& probes) {
  const std::span wanted(probes.wanted_code, std::ranges::find(probes.wanted_code, 0u));
  runtime_.With(
      [&](Runtime& runtime) { runtime.code_objects.SetCodeRequest(probes.code_request, wanted); });
}

void ProbeController::StopSending() {
  RequestCode({});
  code_sender_.StopSending();
  catalog_.StopSending();
}

void ProbeController::SetProbes(const abi::Probes& probes) {
  if (g_probes.WantsPackets()) {
    g_process.has_untraced_activity = false;
    runtime_.With(
        [&](Runtime& runtime) { stamp_when_tracing_ended_ = runtime.queues.SubmissionStamp(); });
  }
  g_probes.Set(probes);
  runtime_.With([&](Runtime& runtime) {
    runtime.driver_events.SetProbes(probes);
    if (g_probes.Wants(ROCPROFD_KIND_SCRATCH_MEMORY) && runtime.layout.ScratchSlots() == nullptr)
      ReportUnseen(abi::Unseen::kNoScratchEvents);
  });
  runtime_.With([](Runtime& runtime) { runtime.queues.SetTracing(g_probes.WantsPackets()); });
}

uint32_t ProbeController::ResumeTracing() {
  bool stood_still = false;
  runtime_.With([&](Runtime& runtime) {
    // What goes unseen already is a gap of the session that begins, too.
    runtime.Harvest(/*last_look=*/true);
    runtime.queues.ReportInFlight();
    runtime.copies.tracker().ReportInFlight();
    stood_still = stamp_when_tracing_ended_ == runtime.queues.SubmissionStamp();
  });
  return stood_still && !g_process.has_untraced_activity ? PacketRecorder::LastDispatchId() + 1 : 0;
}

std::optional<abi::SamplingState> ProbeController::Sample(const abi::Probes& probes) {
  std::optional<abi::SamplingState> state;
  runtime_.With([&](Runtime& runtime) {
    runtime.sampler.SetOrders(probes);
    state = runtime.sampler.state();
  });
  return state;
}

bool ProbeController::Harvest(bool last_look) {
  bool busy = false;
  runtime_.With([&](Runtime& runtime) { busy = runtime.Harvest(last_look); });
  return busy;
}

}  // namespace rocprofd::agent
