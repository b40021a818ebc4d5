// hsa_ring EXPERIMENT: watches how the device treats an AQL ring, and prints what it saw.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <map>
#include <string>
#include <thread>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

using Packet = std::array<uint32_t, 16>;

constexpr uint16_t kBarrierBit = 1 << HSA_PACKET_HEADER_BARRIER;

// hsa_amd_ext_kernel_dispatch_packet_t, which is newer than the system's headers.
struct ExtDispatch {
  uint16_t header = HSA_PACKET_TYPE_VENDOR_SPECIFIC | kBarrierBit;
  uint8_t format = 3;
  uint8_t dimensions = 3;
  std::array<uint16_t, 4> workgroup_size = {16, 4, 2, 0};
  uint32_t cluster_count_x = 70'000;
  std::array<uint16_t, 2> cluster_count_y_z = {5, 7};
  std::array<uint8_t, 4> cluster_size = {2, 3, 4, 0};
  std::array<uint32_t, 2> segment_sizes = {};
  uint64_t kernel_object;
  void* arguments;
  hsa_signal_t dependency;
  hsa_signal_t completion;
};

Packet Barrier(hsa_signal_t completion, hsa_signal_t dependency = {}) {
  return std::bit_cast<Packet>(
      hsa_barrier_and_packet_t{.header = HSA_PACKET_TYPE_BARRIER_AND | kBarrierBit,
                               .dep_signal = {dependency},
                               .completion_signal = completion});
}

// Fills slots, moves the write index and rings, each by itself.
struct Bench {
  Packet& Slot(uint64_t index) const {
    return static_cast<Packet*>(queue.get()->base_address)[index % queue.get()->size];
  }
  void Write(uint64_t index, const Packet& packet) const {
    std::copy(packet.begin() + 1, packet.end(), Slot(index).begin() + 1);
    std::atomic_ref(Slot(index)[0]) = packet[0];
  }
  void SetWriteIndex(uint64_t index) const {
    hsa_queue_store_write_index_screlease(queue.get(), index);
  }
  void Ring(uint64_t index) const {
    hsa_signal_store_screlease(queue.get()->doorbell_signal, index);
  }
  void Submit(uint64_t index, const Packet& packet) const {
    SetWriteIndex(index + 1);
    Write(index, packet);
    Ring(index);
  }

  uint64_t ReadIndex() const { return hsa_queue_load_read_index_scacquire(queue.get()); }
  bool IsValid(uint64_t index) const {
    return (std::atomic_ref(Slot(index)[0]) & 0xff) != HSA_PACKET_TYPE_INVALID;
  }
  void AwaitReadIndex(uint64_t index) const {
    while (ReadIndex() < index) std::this_thread::yield();
  }

  // The device serves its queues in turn, so afterwards it has done what it can for the first.
  void LetTheDeviceLook() const {
    for (int turn = 0; turn < 3; ++turn) other_queue.Drain();
  }

  Runtime runtime;
  const Queue queue{runtime.gpu(), Queue::kSmallestSize};
  const Queue other_queue{runtime.gpu()};
  const Signal done;
  const Signal gate;
};

void NameOwner(Bench& b) {
  hsa_amd_pointer_info_t info = {.size = sizeof info};
  Check(hsa_amd_pointer_info(b.queue.get()->base_address, &info, nullptr, nullptr, nullptr));
  Require(info.type != HSA_EXT_POINTER_TYPE_UNKNOWN, "the runtime knows the ring");
  puts(info.agentOwner.handle == b.runtime.gpu().handle ? "gpu" : "host");
}

void LookDuringAPacket(Bench& b) {
  b.Submit(0, Barrier(b.done, b.gate));
  b.LetTheDeviceLook();
  printf("index %" PRIu64 ", slot %s\n", b.ReadIndex(), b.IsValid(0) ? "valid" : "invalid");
  b.gate.Store(0);
  b.done.AwaitZero();
}

// On a busy host this thread may be too slow to see a lag, so it has many tries.
void LookAfterASignal(Bench& b) {
  constexpr uint64_t kTries = 500;
  bool lags = false;
  for (uint64_t index = 0; index < kTries && !lags; ++index) {
    b.done.Store(1);
    b.Submit(index, Barrier(b.done));
    while (b.done.Load() != 0) std::this_thread::yield();
    lags = b.ReadIndex() == index;
    b.AwaitReadIndex(index + 1);
    Require(!b.IsValid(index), "a slot behind the read index is invalid");
  }
  puts(lags ? "lags" : "has moved");
}

void RingAhead(Bench& b) {
  const Signal both(2);
  b.Write(0, Barrier(both));
  b.Write(1, Barrier(both));
  b.SetWriteIndex(1);
  b.Ring(1);
  b.LetTheDeviceLook();
  printf("%" PRId64 " left after the doorbell\n", both.Load());
  b.Ring(0);
  b.LetTheDeviceLook();
  b.SetWriteIndex(2);
  b.LetTheDeviceLook();
  printf("%" PRId64 " left after the write index\n", both.Load());
  b.Ring(1);
  both.AwaitZero();
  b.Submit(2, Barrier(b.done));
  b.done.AwaitZero();
}

// The device complains of unrung work after 3 s, and only time can show that it does not.
void LeaveUncoveredWork(Bench& b) {
  b.Write(0, Barrier(b.done));
  b.Ring(0);
  std::this_thread::sleep_for(std::chrono::seconds(4));
  printf("%" PRId64 " left\n", b.done.Load());
}

void DispatchExt(Bench& b) {
  const Executable kernels(b.runtime, b.runtime.gpu());
  const Launch relu = kernels.Kernel("relu");
  Check(hsa_amd_profiling_set_profiler_enabled(b.queue.get(), 1));
  ExtDispatch packet = {.kernel_object = relu.kernel_object, .arguments = relu.arguments};
  b.Submit(0, std::bit_cast<Packet>(packet));
  packet.dependency = b.gate;
  packet.completion = b.done;
  b.Submit(1, std::bit_cast<Packet>(packet));
  b.AwaitReadIndex(1);
  b.LetTheDeviceLook();
  Require(b.done.Load() == 1, "it waits for its dependency");
  const uint64_t opened_ns = SystemTime();
  b.gate.Store(0);
  b.done.AwaitZero();
  hsa_amd_profiling_dispatch_time_t time = {};
  Check(hsa_amd_profiling_get_dispatch_time(b.runtime.gpu(), b.done, &time));
  Require(time.start >= opened_ns, "it starts after its dependency");
  printf("%" PRIu64 " %" PRIu64 "\n", time.start, time.end);
}

const std::map<std::string, void (*)(Bench&)> kExperiments = {
    {"owner", NameOwner}, {"during", LookDuringAPacket},     {"after", LookAfterASignal},
    {"ahead", RingAhead}, {"uncovered", LeaveUncoveredWork}, {"ext-dispatch", DispatchExt},
};

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  Require(argc == 2 && kExperiments.contains(argv[1]), "the experiment is known");
  Bench bench;
  kExperiments.find(argv[1])->second(bench);
}
