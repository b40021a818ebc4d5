#include "agent-lib/sources/thread_trace/tracer.h"

#include <stdexcept>
#include <utility>

#include "agent-lib/core/log.h"

namespace rocprofd::agent {
namespace {

constexpr uint32_t kStartDwords = 512 << 10;  // Room for 11,000 markers.
constexpr uint32_t kStopDwords = 16 << 10;

std::unique_ptr<TracePrograms> MakePrograms(AqlprofileLibrary& library,
                                            const GpuAllocator& allocator,
                                            const abi::LeaseOffer& offer) {
  if (offer.source != abi::PacketSource::kBuiltin) {
    try {
      return MakeAqlprofilePrograms(allocator, offer.settings, library);
    } catch (const std::runtime_error& error) {
      if (offer.source == abi::PacketSource::kAqlprofile) throw;
      Log("tracing with the builtin packets: ", error.what());
    }
  }
  return MakeBuiltinPrograms(allocator, offer.settings);
}

}  // namespace

Tracer::Tracer(AqlprofileLibrary& library, const GpuAllocator& allocator,
               const abi::LeaseOffer& offer)
    : programs_(MakePrograms(library, allocator, offer)),
      start_(allocator, kStartDwords, programs_->JumpFlags()),
      stop_(allocator, kStopDwords, programs_->JumpFlags()),
      queue_(allocator) {
  stop_.Assign({programs_->Stop()});
}

void Tracer::Prepare(CodeObjectList loaded) {
  marked_.clear();
  std::vector<Commands> programs = MarkersFor(loaded, /*before_start=*/true);
  programs.insert(programs.begin(), programs_->Start());
  start_.Assign(programs);
}

void Tracer::StartNow(uint32_t) {
  on_ = true;
  queue_.Run({start_.packet()}, "start the trace");
}

void Tracer::MarkChanges(CodeObjectList loaded) {
  const std::vector<Commands> programs = MarkersFor(loaded, /*before_start=*/false);
  if (programs.empty()) return;
  start_.Assign(programs);
  queue_.Run({start_.packet()}, "mark the trace");
}

void Tracer::StopNow() {
  on_ = false;
  queue_.Run({stop_.packet()}, "stop the trace");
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

}  // namespace rocprofd::agent
