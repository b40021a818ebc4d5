#include "agent-lib/sources/thread_trace/tracer.h"

#include <unistd.h>
#include <xmmintrin.h>

#include <stdexcept>
#include <utility>

#include "agent-lib/core/log.h"
#include "agent-lib/hsa/dispatch_table.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::agent {
namespace {

constexpr uint32_t kStartDwords = 512 << 10;  // Room for 11,000 markers.
constexpr uint32_t kStopDwords = 16 << 10;
constexpr uint32_t kQueuePackets = 128;
constexpr uint64_t kMaxCommandNs = 5 * abi::kNsPerSecond;
constexpr useconds_t kPollUs = 100;

// Without a handler, the runtime answers a command that the GPU refuses by aborting the process.
// With one it only halts our queue, and Run() gives up.
void OnQueueError(hsa_status_t, hsa_queue_t*, void*) { Log("the GPU refused a trace command"); }

}  // namespace

void Tracer::DestroyQueue::operator()(hsa_queue_t* queue) const { NEXT(hsa_queue_destroy)(queue); }

Tracer::Tracer(const GpuAllocator& allocator, std::unique_ptr<TracePrograms> programs)
    : programs_(std::move(programs)),
      start_(allocator, kStartDwords, programs_->JumpFlags()),
      stop_(allocator, kStopDwords, programs_->JumpFlags()) {
  stop_.Assign({programs_->Stop()});
  hsa_queue_t* queue = nullptr;
  CheckHsa(NEXT(hsa_queue_create)(allocator.gpu(), kQueuePackets, HSA_QUEUE_TYPE_SINGLE,
                                  OnQueueError, nullptr, UINT32_MAX, UINT32_MAX, &queue),
           "create a queue");
  queue_.reset(queue);
}

void Tracer::Prepare(CodeObjectList loaded) {
  marked_.clear();
  std::vector<Commands> programs = MarkersFor(loaded, /*before_start=*/true);
  programs.insert(programs.begin(), programs_->Start());
  start_.Assign(programs);
}

void Tracer::StartNow() {
  on_ = true;
  Run(start_, "start");
}

void Tracer::MarkChanges(CodeObjectList loaded) {
  const std::vector<Commands> programs = MarkersFor(loaded, /*before_start=*/false);
  if (programs.empty()) return;
  start_.Assign(programs);
  Run(start_, "mark");
}

void Tracer::StopNow() {
  on_ = false;
  Run(stop_, "stop");
}

// Unloads come first, since a new code object may have the same address.
std::vector<Commands> Tracer::MarkersFor(CodeObjectList loaded, bool before_start) {
  std::map<uint32_t, CodeMarker> now;
  for (const rocprofd_code_object_t& code : loaded) {
    now[code.code_object_id] = {.id = code.code_object_id,
                                .address = code.load_delta,
                                .size = code.load_size,
                                .loaded_before_start = before_start};
  }
  std::vector<Commands> programs;
  for (const auto& [id, marker] : marked_) {
    if (!now.contains(id)) programs.push_back(programs_->Mark({.id = id, .unloaded = true}));
  }
  for (const auto& [id, marker] : now) {
    if (!marked_.contains(id)) programs.push_back(programs_->Mark(marker));
  }
  marked_ = std::move(now);
  return programs;
}

// The queue cannot be full: every packet is waited for, and the first failure is the last.
void Tracer::Run(CommandBuffer& commands, const char* what) {
  AqlPacket packet = commands.NewPacket();
  const uint16_t header = std::exchange(packet.header, HSA_PACKET_TYPE_INVALID);
  const uint64_t index = NEXT(hsa_queue_add_write_index_relaxed)(queue_.get(), 1);
  AqlPacket& slot = static_cast<AqlPacket*>(queue_->base_address)[index % queue_->size];
  slot = packet;
  // With HSA_ALLOCATE_QUEUE_DEV_MEM the ring is write-combined VRAM, where stores pass each other.
  _mm_sfence();
  __atomic_store_n(&slot.header, header, __ATOMIC_RELEASE);
  _mm_sfence();
  NEXT(hsa_signal_store_screlease)(queue_->doorbell_signal, index);

  for (const uint64_t start_ns = abi::BoottimeNs(); !commands.idle(); usleep(kPollUs)) {
    if (abi::BoottimeNs() - start_ns < kMaxCommandNs) continue;
    throw std::runtime_error(std::string("the GPU did not ") + what + " the trace within 5 s");
  }
}

}  // namespace rocprofd::agent
