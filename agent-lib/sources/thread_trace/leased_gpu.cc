#include "agent-lib/sources/thread_trace/leased_gpu.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "agent-lib/core/guarded.h"
#include "agent-lib/core/log.h"
#include "agent-lib/core/shared_region.h"
#include "agent-lib/runtime.h"
#include "agent-lib/sources/thread_trace/chunk_writer.h"

namespace rocprofd::agent {
namespace {

using Memory = abi::ThreadTraceMemory;

constexpr useconds_t kIdlePollUs = 2'000;
constexpr useconds_t kBusyPollUs = 100;
constexpr useconds_t kLingerPollUs = 20'000;
// How long a traced kernel gets to end by itself once the session has.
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

LeasedGpu::LeasedGpu(const abi::ThreadTraceOffer& offer, SharedMemory shared, Runtime& runtime,
                     std::shared_ptr<AqlprofileLibrary> aqlprofile)
    : offer_(offer),
      shared_(std::move(shared)),
      runtime_(runtime),
      aqlprofile_(std::move(aqlprofile)),
      gate_(offer, *shared_, runtime.code_objects) {}

void LeasedGpu::Run() {
  try {
    Trace();
    if (gate_.failure() != nullptr) abi::SetText(shared_->error, gate_.failure());
  } catch (const std::exception& error) {
    Log("thread trace failed: ", error.what());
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
  if (!freed) static_cast<void>(tracer_.release());  // NOLINT(bugprone-unused-return-value)
  returned_ = true;
}

void LeasedGpu::Decline(const char* why) {
  gate_.Close();
  abi::SetText(shared_->error, why);
  shared_->phase = Memory::Phase::kEnded;
  ended_ = returned_ = true;
}

void LeasedGpu::Trace() {
  if (!AwaitGrant()) return;
  MakeTracer();
  // Another tool may have left the hardware on, or the cleanup after a killed process failed.
  tracer_->StopNow();
  offer_.mode == abi::ThreadTraceOffer::Mode::kDispatches ? TraceDispatches() : TraceWindow();
}

bool LeasedGpu::AwaitGrant() {
  for (; !MustEnd(); usleep(kIdlePollUs)) {
    if (shared_->answer == Memory::Answer::kGranted) return true;
  }
  return false;
}

void LeasedGpu::MakeTracer() {
  if (const char* rival = runtime_.other_profilers.WhoDrives()) {
    throw std::runtime_error(std::string(rival) + "; run it without that profiler");
  }
  const auto gpu = std::ranges::find(runtime_.devices.all(), offer_.gpu_id, &Device::gpu_id);
  if (gpu == runtime_.devices.all().end()) throw std::runtime_error("the process lacks this GPU");
  const GpuAllocator allocator(runtime_.devices, *gpu);
  tracer_ = std::make_unique<Tracer>(allocator, MakePrograms(allocator));
}

std::unique_ptr<TracePrograms> LeasedGpu::MakePrograms(const GpuAllocator& allocator) const {
  if (offer_.source != abi::PacketSource::kBuiltin) {
    try {
      return MakeAqlprofilePrograms(allocator, offer_.settings, *aqlprofile_);
    } catch (const std::runtime_error& error) {
      if (offer_.source == abi::PacketSource::kAqlprofile) throw;
      Log("tracing with the builtin packets: ", error.what());
    }
  }
  return MakeBuiltinPrograms(allocator, offer_.settings);
}

void LeasedGpu::TraceWindow() {
  const DispatchGate::Traced window{.submit_ns = abi::BoottimeNs()};
  tracer_->Prepare(TakeCodeObjects());
  if (MustEnd()) return;
  ++shared_->traces_begun;
  tracer_->StartNow();
  for (; !MustEnd(); usleep(kIdlePollUs)) {
    if (CodeHasChanged()) tracer_->MarkChanges(TakeCodeObjects());
    gate_.Open(generation_);
  }
  gate_.Close();
  tracer_->StopNow();
  Deliver(window, ROCPROFD_TRACE_WHOLE);
}

void LeasedGpu::TraceDispatches() {
  while (offer_.max_traces == 0 || shared_->traces < offer_.max_traces) {
    const bool must_end = MustEnd();
    if (must_end) gate_.Close();
    const bool must_prepare = CodeHasChanged();
    if (gate_.AwaitDispatch(/*reclaim=*/must_end || must_prepare)) {
      TraceDispatch();
    } else if (must_end) {
      return;
    } else if (must_prepare) {
      tracer_->Prepare(TakeCodeObjects());
    } else {
      continue;
    }
    gate_.Open(generation_);
  }
}

void LeasedGpu::TraceDispatch() {
  tracer_->StartNow();
  const bool is_under_way = gate_.OnTraceStarted();
  bool has_ended = !is_under_way;
  for (uint64_t cut_ns = offer_.deadline_ns + kGraceNs; !has_ended && abi::BoottimeNs() < cut_ns;
       has_ended = gate_.TracedHasEnded()) {
    usleep(kBusyPollUs);
    if (!MustEnd()) continue;
    gate_.Close();
    cut_ns = std::min(cut_ns, abi::BoottimeNs() + (daemon_is_gone_ ? 0 : kGraceNs));
  }
  if (!has_ended) gate_.Close();
  tracer_->StopNow();
  const DispatchGate::Traced traced = gate_.OnTraceStopped();
  if (!is_under_way) return;
  Deliver(traced, !has_ended     ? ROCPROFD_TRACE_CUT_SHORT
                  : traced.alone ? ROCPROFD_TRACE_WHOLE
                                 : ROCPROFD_TRACE_NOT_ALONE);
}

void LeasedGpu::Deliver(const DispatchGate::Traced& traced, rocprofd_trace_status_t status) {
  const rocprofd_shader_data_t trace{.record = {.size = sizeof trace,
                                                .kind = ROCPROFD_KIND_SHADER_DATA,
                                                .status = static_cast<uint16_t>(status),
                                                .start_ns = traced.submit_ns,
                                                .end_ns = abi::BoottimeNs()},
                                     .trace_id = ++g_last_trace_id,
                                     .dispatch_id = traced.dispatch_id,
                                     .gpu_id = offer_.gpu_id,
                                     .kernel_id = traced.kernel_id};
  ChunkWriter writer(*shared_, daemon_is_gone_, trace);
  if (!daemon_is_gone_) tracer_->Read(writer);
  if (daemon_is_gone_ || writer.abandoned()) {
    throw std::runtime_error("the daemon did not take the data in time");
  }
  ++shared_->traces;
}

void LeasedGpu::SwitchOffAfterError() {
  gate_.Close();
  if (tracer_ == nullptr || tracer_->quiet()) return;
  Guarded([&] { tracer_->StopNow(); });
}

bool LeasedGpu::FreeIfQuiet() {
  if (tracer_ != nullptr && tracer_->quiet()) tracer_.reset();
  return tracer_ == nullptr;
}

bool LeasedGpu::MustEnd() const {
  return end_requested_ || daemon_is_gone_ || shared_->must_end || gate_.closed() ||
         abi::BoottimeNs() >= offer_.deadline_ns;
}

bool LeasedGpu::CodeHasChanged() const { return generation_ != runtime_.code_objects.generation(); }

std::vector<rocprofd_code_object_t> LeasedGpu::TakeCodeObjects() {
  generation_ = runtime_.code_objects.generation();
  return runtime_.code_objects.LoadedOn(offer_.gpu_id);
}

}  // namespace rocprofd::agent
