// hsa_rocm10_queues SCENE...: uses queues that only ROCm 10, or a later one, can make. Then it
// prints "done", and keeps them until its standard input ends.

#include <atomic>
#include <cstring>
#include <iostream>
#include <map>
#include <thread>

#include "tests/programs/hsa_helper.h"
#include "tests/programs/stand_ins/rocm10_api.h"

namespace rocprofd::test {
namespace {

using stand_in::Engine;
using stand_in::QueueDescriptor;

constexpr uint32_t kRingBytes = 4096;

class Scenes {
 public:
  Scenes() = default;
  Scenes(const Scenes&) = delete;
  Scenes& operator=(const Scenes&) = delete;
  ~Scenes() {
    for (hsa_queue_t* queue : queues_) Check(hsa_queue_destroy(queue));
  }

  // The GPU is idle between these kernels.
  void Plain() {
    hsa_queue_t* queue = Create({.ring_bytes = kRingBytes});
    for (int i = 0; i < 3; ++i) {
      DispatchAndWait(queue, "relu");
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  void PartialFailure() {
    std::array<QueueDescriptor, 4> descriptors = {{
        {.ring_bytes = kRingBytes + 1},
        {.ring_bytes = kRingBytes},
        {.engine = Engine::kAie, .ring_bytes = kRingBytes},
        {.ring_bytes = 2 * kRingBytes},
    }};
    const hsa_status_t status =
        CreateQueues(runtime_.gpu(), descriptors.data(), descriptors.size());
    Require(status == HSA_STATUS_ERROR_INVALID_ARGUMENT, "the first failure is returned");
    for (const int failed : {0, 2}) Require(!descriptors[failed].queue, "there is no queue");
    for (const int made : {1, 3}) {
      DispatchAndWait(queues_.emplace_back(descriptors[made].queue), "vector_add");
    }
  }

  void UnusedSdma() { Create({.engine = Engine::kSdma, .ring_bytes = kRingBytes}); }

  // The packet's first byte would make it a dispatch in a compute queue.
  void Sdma() {
    constexpr uint32_t kWriteOperation = 2;
    const auto address = reinterpret_cast<uint64_t>(runtime_.Allocate(runtime_.gpu(), kRingBytes));
    const std::array<uint32_t, 16> packet = {kWriteOperation, static_cast<uint32_t>(address),
                                             static_cast<uint32_t>(address >> 32), 11};
    hsa_queue_t* queue = Create({.engine = Engine::kSdma, .ring_bytes = kRingBytes});
    memcpy(queue->base_address, packet.data(), sizeof packet);
    hsa_queue_store_write_index_screlease(queue, sizeof packet);
    hsa_signal_store_screlease(queue->doorbell_signal, sizeof packet);
    while (hsa_queue_load_read_index_scacquire(queue) != sizeof packet) std::this_thread::yield();
    Require(memcmp(queue->base_address, packet.data(), sizeof packet) == 0, "the packet is intact");
  }

  void FutureDescriptor() {
    DispatchAndWait(Create({.version = stand_in::kFutureVersion, .ring_bytes = kRingBytes}),
                    "all_reduce");
  }

  void FutureFunction() {
    Check(stand_in::CreateFutureQueue(runtime_.gpu(), &queues_.emplace_back()));
    DispatchAndWait(queues_.back(), "all_reduce");
  }

 private:
  hsa_queue_t* Create(QueueDescriptor descriptor) {
    Check(CreateQueues(runtime_.gpu(), &descriptor, 1));
    return queues_.emplace_back(descriptor.queue);
  }

  void DispatchAndWait(hsa_queue_t* queue, const std::string& kernel) const {
    const Launch launch = kernels_.Kernel(kernel);
    const Signal done;
    const uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    auto& slot = static_cast<hsa_kernel_dispatch_packet_t*>(queue->base_address)[index];
    slot = {.header = HSA_PACKET_TYPE_INVALID,
            .setup = 1,
            .workgroup_size_x = 64,
            .workgroup_size_y = 1,
            .workgroup_size_z = 1,
            .grid_size_x = 64,
            .grid_size_y = 1,
            .grid_size_z = 1,
            .kernel_object = launch.kernel_object,
            .kernarg_address = launch.arguments,
            .completion_signal = done};
    std::atomic_ref(slot.header).store(HSA_PACKET_TYPE_KERNEL_DISPATCH);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
    done.AwaitZero();
  }

  Runtime runtime_;
  const Executable kernels_{runtime_, runtime_.gpu()};
  std::vector<hsa_queue_t*> queues_;
};

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  using rocprofd::test::Scenes;
  const std::map<std::string, void (Scenes::*)()> by_name = {
      {"plain", &Scenes::Plain},
      {"partial-failure", &Scenes::PartialFailure},
      {"unused-sdma", &Scenes::UnusedSdma},
      {"sdma", &Scenes::Sdma},
      {"future-descriptor", &Scenes::FutureDescriptor},
      {"future-function", &Scenes::FutureFunction}};
  Scenes scenes;
  for (int i = 1; i < argc; ++i) {
    const auto scene = by_name.find(argv[i]);
    rocprofd::test::Require(scene != by_name.end(), "the scene is known");
    (scenes.*scene->second)();
  }
  std::cout << "done\n" << std::flush;
  std::cin.get();
}
