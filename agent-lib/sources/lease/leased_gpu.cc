#include "agent-lib/sources/lease/leased_gpu.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "agent-lib/core/guarded.h"
#include "agent-lib/core/log.h"
#include "agent-lib/core/shared_region.h"
#include "agent-lib/sources/lease/chunk_writer.h"

namespace rocprofd::agent {
namespace {

using Memory = abi::LeaseMemory;

constexpr useconds_t kIdlePollUs = 2'000;
constexpr useconds_t kBusyPollUs = 100;
constexpr useconds_t kLingerPollUs = 20'000;
// How long a chosen kernel gets to end by itself once the session has.
constexpr uint64_t kGraceNs = abi::kNsPerSecond;

constinit std::atomic<uint64_t> g_last_trace_id = 0;

}  // namespace

void LeasedGpu::Unmap::operator()(Memory* memory) const { munmap(memory, sizeof *memory); }

LeasedGpu::SharedMemory LeasedGpu::Map(int memfd) {
  if (!IsSafeToMap(memfd, sizeof(Memory))) return nullptr;
  void* address = mmap(nullptr, sizeof(Memory), PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
  if (address == MAP_FAILED) return nullptr;
  madvise(address, sizeof(Memory), MADV_DONTFORK);
  return SharedMemory(static_cast<Memory*>(address));
}

LeasedGpu::LeasedGpu(const abi::LeaseOffer& offer, SharedMemory shared, Services services,
                     std::shared_ptr<AqlprofileLibrary> aqlprofile)
    : offer_(offer),
      shared_(std::move(shared)),
      services_(services),
      aqlprofile_(std::move(aqlprofile)),
      gate_(offer, *shared_, services.code_objects) {}

void LeasedGpu::Run() {
  try {
    Collect();
    if (gate_.failure() != nullptr) abi::SetText(shared_->error, gate_.failure());
  } catch (const std::exception& error) {
    Log("a lease failed: ", error.what());
    abi::SetText(shared_->error, error.what());
    SwitchOffAfterError();
  }
  gate_.Close();
  bool freed = FreeIfQuiet();
  shared_->may_be_on = !freed;
  shared_->phase = Memory::Phase::kEnded;
  ended_ = true;

  // A GPU that was too slow for a command may yet run it.
  for (; !freed && !abandoned_; freed = FreeIfQuiet()) usleep(kLingerPollUs);
  if (!freed) static_cast<void>(collector_.release());  // NOLINT(bugprone-unused-return-value)
  returned_ = true;
}

void LeasedGpu::Decline(const char* why) {
  gate_.Close();
  abi::SetText(shared_->error, why);
  shared_->phase = Memory::Phase::kEnded;
  ended_ = returned_ = true;
}

void LeasedGpu::Collect() {
  if (!AwaitGrant()) return;
  SetUp();
  // Another tool may have left the hardware on, or the cleanup after a killed process failed.
  collector_->StopNow();
  offer_.mode == abi::LeaseOffer::Mode::kDispatches ? CollectDispatches() : CollectWindow();
}

bool LeasedGpu::AwaitGrant() {
  for (; !MustEnd(); usleep(kIdlePollUs)) {
    if (shared_->answer == Memory::Answer::kGranted) return true;
  }
  return false;
}

void LeasedGpu::SetUp() {
  if (const char* other_profiler = services_.other_profilers.WhoDrives()) {
    throw std::runtime_error(std::string(other_profiler) + "; run it without that profiler");
  }
  const Device* gpu = services_.devices.FindGpu(offer_.gpu_id);
  if (gpu == nullptr) throw std::runtime_error("the process lacks this GPU");
  const GpuAllocator allocator(services_.devices, *gpu, services_.queue_pool);
  collector_ = services_.make_collector(*aqlprofile_, allocator, offer_, *shared_);
  gate_.SetQueueEnabler(collector_->queue_enabler());
}

void LeasedGpu::CollectWindow() {
  const DispatchGate::Chosen window{.submit_ns = abi::BoottimeNs()};
  collector_->Prepare(TakeCodeObjects());
  if (MustEnd()) return;
  ++shared_->results_begun;
  collector_->StartNow(/*group=*/0);
  for (; !MustEnd(); usleep(kIdlePollUs)) {
    if (CodeHasChanged()) collector_->MarkChanges(TakeCodeObjects());
    gate_.Open(generation_);
  }
  gate_.Close();
  collector_->StopNow();
  Deliver(window, ROCPROFD_TRACE_WHOLE);
}

void LeasedGpu::CollectDispatches() {
  while (offer_.max_results == 0 || shared_->results < offer_.max_results) {
    const bool must_end = MustEnd();
    if (must_end) gate_.Close();
    const bool must_prepare = CodeHasChanged();
    if (const auto group = gate_.AwaitDispatch(/*reclaim=*/must_end || must_prepare)) {
      CollectDispatch(*group);
    } else if (must_end) {
      return;
    } else if (must_prepare) {
      collector_->Prepare(TakeCodeObjects());
    } else {
      continue;
    }
    gate_.Open(generation_);
  }
}

void LeasedGpu::CollectDispatch(uint32_t group) {
  collector_->StartNow(group);
  const bool is_under_way = gate_.OnStarted();
  bool has_ended = !is_under_way;
  for (uint64_t cut_ns = offer_.deadline_ns + kGraceNs; !has_ended && abi::BoottimeNs() < cut_ns;
       has_ended = gate_.ChosenHasEnded()) {
    usleep(kBusyPollUs);
    if (!MustEnd()) continue;
    gate_.Close();
    cut_ns = std::min(cut_ns, abi::BoottimeNs() + (daemon_is_gone_ ? 0 : kGraceNs));
  }
  if (!has_ended) gate_.Close();
  collector_->StopNow();
  const DispatchGate::Chosen chosen = gate_.OnStopped();
  if (!is_under_way) return;
  Deliver(chosen, !has_ended     ? ROCPROFD_TRACE_CUT_SHORT
                  : chosen.alone ? ROCPROFD_TRACE_WHOLE
                                 : ROCPROFD_TRACE_NOT_ALONE);
}

void LeasedGpu::Deliver(const DispatchGate::Chosen& chosen, rocprofd_trace_status_t status) {
  const bool is_trace = offer_.purpose == abi::LeaseOffer::Purpose::kThreadTrace;
  const rocprofd_shader_data_t trace{.record = {.size = sizeof trace,
                                                .kind = ROCPROFD_KIND_SHADER_DATA,
                                                .status = static_cast<uint16_t>(status),
                                                .start_ns = chosen.submit_ns,
                                                .end_ns = abi::BoottimeNs()},
                                     .trace_id = is_trace ? ++g_last_trace_id : 0,
                                     .dispatch_id = chosen.dispatch_id,
                                     .gpu_id = offer_.gpu_id,
                                     .kernel_id = chosen.kernel_id};
  ChunkWriter writer(*shared_, daemon_is_gone_, trace, chosen.turn);
  if (!daemon_is_gone_) collector_->Read(writer);
  if (daemon_is_gone_ || writer.abandoned()) {
    throw std::runtime_error("the daemon did not take the data in time");
  }
  ++shared_->results;
}

void LeasedGpu::SwitchOffAfterError() {
  gate_.Close();
  if (collector_ == nullptr || collector_->quiet()) return;
  Guarded([&] { collector_->StopNow(); });
}

bool LeasedGpu::FreeIfQuiet() {
  if (collector_ != nullptr && collector_->quiet()) collector_.reset();
  return collector_ == nullptr;
}

bool LeasedGpu::MustEnd() const {
  return end_requested_ || daemon_is_gone_ || shared_->must_end || gate_.closed() ||
         abi::BoottimeNs() >= offer_.deadline_ns;
}

bool LeasedGpu::CodeHasChanged() const {
  return generation_ != services_.code_objects.generation();
}

std::vector<rocprofd_code_object_t> LeasedGpu::TakeCodeObjects() {
  generation_ = services_.code_objects.generation();
  return services_.code_objects.LoadedOn(offer_.gpu_id);
}

}  // namespace rocprofd::agent
