#include "agent-lib/hsa/queues/plain_queue.h"

#include <smmintrin.h>
#include <unistd.h>

#include <algorithm>

#include "agent-lib/core/guarded.h"
#include "agent-lib/hsa/dispatch_table.h"

namespace rocprofd::agent {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

// How long the first doorbell waits for other producers to finish a reservation.
constexpr uint64_t kMaxWaitToHoldNs = abi::kNsPerSecond;
constexpr useconds_t kPollUs = 50;

// How long a valid packet may lie unrung before we believe that it was rung directly. A mistake
// costs a held queue its tracing for good, so there we wait longer. Looks are counted too, since
// the whole process may have been stopped.
constexpr uint64_t kMaxUnrungNs = abi::kNsPerSecond / 10;
constexpr uint64_t kMaxUnrungWhileHeldNs = abi::kNsPerSecond;
constexpr uint64_t kNsPerLook = 20'000'000;

bool IsInVram(const void* address) {
  hsa_amd_pointer_info_t info{.size = sizeof info};
  NEXT(hsa_amd_pointer_info)(address, &info, nullptr, nullptr, nullptr);
  return info.type == HSA_EXT_POINTER_TYPE_HSA && g_devices->Of(info.agentOwner).gpu_id != 0;
}

// Each ordinary load from VRAM is a trip across the bus. Streaming loads fetch the line once.
[[gnu::target("sse4.1")]] AqlPacket ReadFromVram(AqlPacket& slot) {
  __m128i parts[sizeof slot / sizeof(__m128i)];
  _mm_mfence();
  for (size_t i = 0; i < std::size(parts); ++i) {
    parts[i] = _mm_stream_load_si128(reinterpret_cast<__m128i*>(&slot) + i);
    // The slot may be half written, so the header must be loaded before the rest.
    std::atomic_signal_fence(std::memory_order_acquire);
  }
  return std::bit_cast<AqlPacket>(parts);
}

}  // namespace

void PlainQueue::Open(const hsa_queue_t* queue, bool traced) {
  queue_ = queue;
  ring_ = static_cast<AqlPacket*>(queue->base_address);
  size_ = queue->size;
  ring_is_in_vram_ = IsInVram(ring_);
  untraceable_ = has_stored_index_ = false;
  cause_ = abi::Unseen::kUntracedQueue;
  first_index_ = inspected_write_index_ = LoadDeviceIndex();
  inspected_read_index_ = known_read_index_ = LoadReadIndex();
  unrung_ = {};
  index_.Reset(first_index_);
  if (traced) index_.Set(WriteIndex::kTraced);
}

void PlainQueue::OpenUntraceable(const hsa_queue_t* queue, bool traced, abi::Unseen cause) {
  Open(queue, traced);
  cause_ = cause;
  untraceable_ = true;
}

uint64_t PlainQueue::OnAdded(WriteIndex::State before, const hsa_queue_t* handle, uint64_t count,
                             AddFunction next) {
  const uint64_t first = before.held() ? before.index() : next(handle, count);
  if (before.traced()) recorder_.origins().OnReserved(first, count);
  return first;
}

void PlainQueue::StoreIndex(const hsa_queue_t* handle, uint64_t index, StoreFunction next) {
  has_stored_index_.store(true, kRelaxed);
  for (WriteIndex::State before = index_.Load();; before = index_.Load()) {
    const uint64_t count = index - before.index();
    // A producer that moves its index back, or far ahead of its packets, cannot be followed.
    if (before.held() && count > size_) {
      const std::lock_guard lock(mutex_);
      GiveUp();
      continue;
    }
    if (!index_.TryMove(before, index)) continue;
    if (before.traced() && count != 0) recorder_.origins().OnReserved(before.index(), count);
    if (!before.held()) next(handle, index);
    return;
  }
}

uint64_t PlainQueue::SwapIndex(const hsa_queue_t* handle, uint64_t expected, uint64_t index,
                               SwapFunction next) {
  const uint64_t count = index - expected;
  WriteIndex::State before = index_.Load();
  for (;; before = index_.Load()) {
    if (before.held() && before.index() != expected) return before.index();
    if (index_.TryMove(before, before.index() + count)) break;
  }
  const uint64_t found = before.held() ? expected : next(handle, expected, index);
  if (found != expected) {
    index_.Add(-count);  // Until now the two indices differed, so nobody has taken ours.
  } else if (before.traced()) {
    recorder_.origins().OnReserved(expected, count);
  }
  return found;
}

void PlainQueue::RingDoorbell(hsa_signal_value_t value, DoorbellFunction next) {
  const std::lock_guard lock(mutex_);
  if (!index_.Load().rung()) [[unlikely]] {
    OnFirstDoorbell();
  }
  const uint64_t end = value + 1;
  WriteIndex::State state = index_.Load();
  if (state.held() && (!state.traced() || end > state.index())) [[unlikely]] {
    state.traced() ? GiveUp() : Release();
    state = index_.Load();
  }
  if (!state.held() || end <= published_.load(kRelaxed)) [[unlikely]] {
    if (state.traced() && !state.held()) ReportUnseen(cause_);
    PacketOrigins::OnRecordedByProducer();
    return next(queue_->doorbell_signal, value);
  }
  rung_end_ = std::max(rung_end_, end);
  Walk();
  if (published_.load(kRelaxed) >= end) [[likely]] {
    return PacketOrigins::OnRecordedByProducer();
  }
  // An earlier slot is still being filled, and its producer's doorbell will bring these along.
  recorder_.origins().OnDoorbell(end);
}

// The device has not been rung for any packet, so it has not looked at the write index yet. That
// lets us take it back over the reservations that were made before we knew how the queue rings.
void PlainQueue::OnFirstDoorbell() {
  const NoCancellation no_cancellation;
  index_.Set(WriteIndex::kRung);
  if (LoadReadIndex() > first_index_) untraceable_ = true;
  const uint64_t deadline_ns = abi::BoottimeNs() + kMaxWaitToHoldNs;
  while (index_.Load().traced() && !untraceable_ && abi::BoottimeNs() < deadline_ns) {
    if (TryHold()) {
      NEXT(hsa_queue_store_write_index_screlease)(queue_, first_index_);
      published_ = rung_end_ = first_index_;
      break;
    }
    usleep(kPollUs);
  }
}

// Slots that are reserved by now stay in the real index, and belong to the time before the session.
bool PlainQueue::TryHold() {
  const WriteIndex::State seen = index_.Load();
  const uint64_t real = NEXT(hsa_queue_load_write_index_scacquire)(queue_);
  // Our index is raised first, so the real one can be ahead only if somebody moves it directly.
  if (real > seen.index() && index_.Load() == seen) untraceable_ = true;
  if (real != seen.index() || real > LoadReadIndex() + 2 * size_) return false;
  published_ = rung_end_ = real;
  return index_.TryHold(seen);
}

// Open reservations go to the real index with the rest, and their producers ring as they would
// have.
void PlainQueue::Release() {
  const bool owes_doorbell = rung_end_ > published_;
  for (WriteIndex::State seen = index_.Load(); seen.held(); seen = index_.Load()) {
    NEXT(hsa_queue_add_write_index_screlease)(queue_, seen.index() - published_);
    published_ = seen.index();
    index_.TryRelease(seen);
  }
  if (owes_doorbell) NEXT(hsa_signal_store_screlease)(queue_->doorbell_signal, rung_end_ - 1);
}

// Gives up tracing, because somebody goes round HSA's functions. They may have rung for packets
// that the index did not cover.
void PlainQueue::GiveUp() {
  if (!index_.Load().held()) return;
  untraceable_ = true;
  rung_end_ = std::min(index_.Load().index(), LoadReadIndex() + size_);
  Release();
  ReportUnseen(cause_);
}

void PlainQueue::Walk() {
  const uint64_t limit = WalkLimit();
  if (ring_is_in_vram_ || g_probes.WantsGates()) [[unlikely]] {
    return WalkOneByOne(limit);
  }
  const uint64_t begin = published_.load(kRelaxed);
  uint64_t end = begin, dispatches = 0;
  for (; end < limit && IsValid(Slot(end)); ++end) {
    dispatches += TypeOf(Slot(end)) == HSA_PACKET_TYPE_KERNEL_DISPATCH;
  }
  recorder_.BeginBatch(dispatches);
  recorder_.RecordInRing(ring_, size_, begin, end);
  Publish(end);
}

// Reads each packet once. A gate may wait for a packet's predecessors to end, so then each
// is published by itself.
void PlainQueue::WalkOneByOne(uint64_t end) {
  const bool is_gated = g_probes.WantsGates();
  recorder_.BeginBatch(0);
  walk_end_ = end;
  for (walk_index_ = published_.load(kRelaxed); walk_index_ < walk_end_; ++walk_index_) {
    if (is_gated) Publish(walk_index_);
    if (!index_.Load().held()) break;
    const AqlPacket packet = Load(walk_index_);
    if (KindOf(packet) == PacketKind::kInvalid) break;
    const hsa_signal_t signal = is_gated ? recorder_.RecordThroughGate(packet, *this)
                                         : recorder_.Record(packet, walk_index_);
    if (signal.handle != 0) Slot(walk_index_).completion_signal = signal;
    if (ring_is_in_vram_) _mm_sfence();  // Stores to VRAM may pass each other.
  }
  Publish(walk_index_);
}

AqlPacket PlainQueue::Load(uint64_t index) const {
  if (ring_is_in_vram_) return ReadFromVram(Slot(index));
  return IsValid(Slot(index)) ? Slot(index) : AqlPacket{.header = HSA_PACKET_TYPE_INVALID};
}

// Reserves a slot as one more producer would, and moves the packets that the device has not been
// shown up by one. That needs all of them to be finished. A producer that stores its index may also
// keep its own copy of it, and would write over the last of them.
GatedQueue::Insertion PlainQueue::Insert(QueueEnabler& enabler) {
  if (has_stored_index_.load(kRelaxed)) return Insertion::kNever;
  const WriteIndex::State seen = index_.Load();
  const uint64_t end = seen.index();
  if (!seen.held() || end >= LoadReadIndex() + size_) return Insertion::kNotNow;
  for (uint64_t index = walk_index_; index < end; ++index) {
    if (KindOf(Load(index)) == PacketKind::kInvalid) return Insertion::kNotNow;
  }
  if (!index_.TryMove(seen, end + 1)) return Insertion::kNotNow;
  for (uint64_t index = end; index > walk_index_; --index) Slot(index) = Load(index - 1);
  Slot(walk_index_) = enabler.NewPacket();
  _mm_sfence();
  recorder_.origins().OnInserted(walk_index_++, end);
  // Their producers ring, or have rung, for the old places.
  rung_end_ = walk_end_ = end + 1;
  return Insertion::kDone;
}

// A slot that is reserved a lap ahead still holds the last lap's valid packet. The device writes
// the read index, so that is loaded only when the last known one does not suffice.
uint64_t PlainQueue::WalkLimit() {
  if (rung_end_ > known_read_index_ + size_) known_read_index_ = LoadReadIndex();
  return std::min(rung_end_, known_read_index_ + size_);
}

void PlainQueue::Publish(uint64_t end) {
  const uint64_t begin = published_.load(kRelaxed);
  if (end <= begin) return;
  const uint64_t real = NEXT(hsa_queue_add_write_index_screlease)(queue_, end - begin);
  published_.store(end, std::memory_order_release);
  NEXT(hsa_signal_store_screlease)(queue_->doorbell_signal, end - 1);
  if (real != begin) [[unlikely]] {
    GiveUp();
  }
}

uint64_t PlainQueue::CountUnfinished() {
  WorkTracker& tracker = recorder_.tracker();
  // Packets from before the session have no tickets.
  const uint64_t unread = published_ - std::min<uint64_t>(published_, LoadReadIndex());
  return unread + tracker.submitted() - tracker.CountEnded();
}

bool PlainQueue::TryBeginTracing() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  const WriteIndex::State state = index_.Load();
  if (!state.traced()) {
    inspected_read_index_ = LoadReadIndex();
    inspected_write_index_ = LoadDeviceIndex();
  }
  if (state.rung() && !state.held() && !untraceable_ && !TryHold() && !untraceable_) return false;
  index_.Set(WriteIndex::kTraced);
  return true;
}

void PlainQueue::BeginTracingUnheld() { index_.Set(WriteIndex::kTraced); }

bool PlainQueue::TryEndTracing() {
  index_.Clear(WriteIndex::kTraced);
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && index_.Load().held()) Release();
  return lock.owns_lock();
}

void PlainQueue::Inspect(bool last) {
  const WriteIndex::State state = index_.Load();
  if (state.held()) return InspectHeld();
  if (!state.traced()) return;
  InspectUnheld(last);
  if (state.rung() && !untraceable_) TryBeginTracing();
}

// A producer that has rung through the table may yet ring directly. Whether the device then goes by
// the doorbell's value or by the write index, the program must go on.
void PlainQueue::InspectHeld() {
  const auto has_been_bypassed = [&] {
    const uint64_t read = LoadReadIndex(), real = LoadDeviceIndex();
    return read > published_ || real > index_.Load().index();
  };
  const uint64_t published = published_;
  const bool is_stuck = published < std::min(index_.Load().index(), LoadReadIndex() + size_) &&
                        HasLainUnrung(published, kMaxUnrungWhileHeldNs);
  if (!is_stuck && !has_been_bypassed()) return;
  // A producer may be in the middle of publishing, so only a look under the lock is sure.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && ((is_stuck && published_ == published) || has_been_bypassed())) GiveUp();
}

void PlainQueue::InspectUnheld(bool last) {
  const uint64_t read = LoadReadIndex(), written = LoadDeviceIndex();
  bool has_work = read != inspected_read_index_;
  if (untraceable_) {
    has_work |= written != inspected_write_index_ || read < written;
  } else if (read < written) {
    has_work |= last ? IsValid(Slot(read)) : HasLainUnrung(read, kMaxUnrungNs);
  }
  // This is checked only now, since the first doorbell may have come meanwhile. From then on,
  // RingDoorbell() tells.
  if (!untraceable_ && index_.Load().rung()) return;
  if (read > first_index_) untraceable_ = true;
  if (has_work || (untraceable_ && read < written)) ReportUnseen(cause_);
  inspected_read_index_ = read;
  inspected_write_index_ = written;
}

bool PlainQueue::HasLainUnrung(uint64_t index, uint64_t ns) {
  const uint64_t now_ns = abi::BoottimeNs();
  const bool is_valid = IsValid(Slot(index));
  if (!is_valid || unrung_.index != index || unrung_.looks == 0) unrung_ = {index, now_ns, 0};
  unrung_.looks += is_valid;
  return now_ns - unrung_.since_ns >= ns && unrung_.looks >= ns / kNsPerLook;
}

uint64_t PlainQueue::LoadReadIndex() const {
  return NEXT(hsa_queue_load_read_index_scacquire)(queue_);
}

uint64_t PlainQueue::LoadDeviceIndex() const { return g_load_device_write_index(queue_); }

}  // namespace rocprofd::agent
