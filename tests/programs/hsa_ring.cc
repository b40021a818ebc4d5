// hsa_ring EXPERIMENT: watches how the device treats an AQL ring, and prints what it saw.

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
#include "tests/programs/raw_packets.h"

namespace rocprofd::test {
namespace {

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

// The queues and signals of an experiment.
struct Fixture {
  void SetWriteIndex(uint64_t index) const {
    hsa_queue_store_write_index_screlease(queue.get(), index);
  }
  void Submit(uint64_t index, const RawPacket& packet) const {
    SetWriteIndex(index + 1);
    WritePacket(queue, index, packet);
    RingDoorbell(queue, index);
  }

  uint64_t ReadIndex() const { return hsa_queue_load_read_index_scacquire(queue.get()); }
  bool IsValid(uint64_t index) const {
    return (std::atomic_ref(SlotOf(queue, index)[0]) & 0xff) != HSA_PACKET_TYPE_INVALID;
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

void NameOwner(Fixture& f) {
  hsa_amd_pointer_info_t info = {.size = sizeof info};
  Check(hsa_amd_pointer_info(f.queue.get()->base_address, &info, nullptr, nullptr, nullptr));
  Require(info.type != HSA_EXT_POINTER_TYPE_UNKNOWN, "the runtime knows the ring");
  puts(info.agentOwner.handle == f.runtime.gpu().handle ? "gpu" : "host");
}

void LookDuringAPacket(Fixture& f) {
  f.Submit(0, Barrier(f.done, f.gate));
  f.LetTheDeviceLook();
  printf("index %" PRIu64 ", slot %s\n", f.ReadIndex(), f.IsValid(0) ? "valid" : "invalid");
  f.gate.Store(0);
  f.done.AwaitZero();
}

// On a busy host this thread may be too slow to see a lag, so it has many tries.
void LookAfterASignal(Fixture& f) {
  constexpr uint64_t kTries = 500;
  bool lags = false;
  for (uint64_t index = 0; index < kTries && !lags; ++index) {
    f.done.Store(1);
    f.Submit(index, Barrier(f.done));
    while (f.done.Load() != 0) std::this_thread::yield();
    lags = f.ReadIndex() == index;
    f.AwaitReadIndex(index + 1);
    Require(!f.IsValid(index), "a slot behind the read index is invalid");
  }
  puts(lags ? "lags" : "has moved");
}

void RingAhead(Fixture& f) {
  const Signal both(2);
  WritePacket(f.queue, 0, Barrier(both));
  WritePacket(f.queue, 1, Barrier(both));
  f.SetWriteIndex(1);
  RingDoorbell(f.queue, 1);
  f.LetTheDeviceLook();
  printf("%" PRId64 " left after the doorbell\n", both.Load());
  RingDoorbell(f.queue, 0);
  f.LetTheDeviceLook();
  f.SetWriteIndex(2);
  f.LetTheDeviceLook();
  printf("%" PRId64 " left after the write index\n", both.Load());
  RingDoorbell(f.queue, 1);
  both.AwaitZero();
  f.Submit(2, Barrier(f.done));
  f.done.AwaitZero();
}

// The device complains of unrung work after 3 s, and only time can show that it does not.
void LeaveUncoveredWork(Fixture& f) {
  WritePacket(f.queue, 0, Barrier(f.done));
  RingDoorbell(f.queue, 0);
  std::this_thread::sleep_for(std::chrono::seconds(4));
  printf("%" PRId64 " left\n", f.done.Load());
}

void DispatchExt(Fixture& f) {
  const Executable kernels(f.runtime, f.runtime.gpu());
  const Launch relu = kernels.Kernel("relu");
  Check(hsa_amd_profiling_set_profiler_enabled(f.queue.get(), 1));
  ExtDispatch packet = {.kernel_object = relu.kernel_object, .arguments = relu.arguments};
  f.Submit(0, std::bit_cast<RawPacket>(packet));
  packet.dependency = f.gate;
  packet.completion = f.done;
  f.Submit(1, std::bit_cast<RawPacket>(packet));
  f.AwaitReadIndex(1);
  f.LetTheDeviceLook();
  Require(f.done.Load() == 1, "it waits for its dependency");
  const uint64_t opened_ns = SystemTime();
  f.gate.Store(0);
  f.done.AwaitZero();
  hsa_amd_profiling_dispatch_time_t time = {};
  Check(hsa_amd_profiling_get_dispatch_time(f.runtime.gpu(), f.done, &time));
  Require(time.start >= opened_ns, "it starts after its dependency");
  printf("%" PRIu64 " %" PRIu64 "\n", time.start, time.end);
}

const std::map<std::string, void (*)(Fixture&)> kExperiments = {
    {"owner", NameOwner}, {"during", LookDuringAPacket},     {"after", LookAfterASignal},
    {"ahead", RingAhead}, {"uncovered", LeaveUncoveredWork}, {"ext-dispatch", DispatchExt},
};

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  Require(argc == 2 && kExperiments.contains(argv[1]), "the experiment is known");
  Fixture fixture;
  kExperiments.find(argv[1])->second(fixture);
}
