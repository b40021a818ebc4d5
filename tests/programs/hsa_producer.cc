// Uses one queue in the way that its standard input says. Prints "ready" at first, and then a line
// for each line: "ok", unless the command says otherwise.
//
//   launch RESERVE RING KERNEL   RESERVE is add, swap, store or direct; RING is table or direct
//   launch-and-wait ...          the same with a signal, which it waits for
//   overlap KERNEL               launches it with a signal and no barrier bit, and does not wait
//   ext KERNEL                   launches it with an ext dispatch packet, and waits
//   pm4                          submits a command buffer that does nothing, and waits
//   indices                      prints the read index and the write index
//   touched                      launches relu, and prints whether the write index was held back,
//                                and whether the packet was changed

#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>

#include <atomic>
#include <bit>
#include <deque>
#include <iostream>
#include <string>

#include "tests/programs/hsa_helper.h"
#include "tests/programs/raw_packets.h"

namespace rocprofd::test {
namespace {

constexpr uint32_t kVendorHeader = HSA_PACKET_TYPE_VENDOR_SPECIFIC | kBarrierBit;

std::string NextWord() {
  std::string word;
  std::cin >> word;
  return word;
}

uint32_t Low(uint64_t value) { return static_cast<uint32_t>(value); }
uint32_t High(uint64_t value) { return value >> 32; }

class Producer {
 public:
  std::string Execute(const std::string& command) {
    if (command == "indices") {
      return std::to_string(hsa_queue_load_read_index_scacquire(queue_.get())) + ' ' +
             std::to_string(hsa_queue_load_write_index_scacquire(queue_.get()));
    }
    if (command == "touched") return Touched();
    if (command == "overlap") {
      Launch launch = kernels_.Kernel(NextWord());
      launch.overlaps = true;
      queue_.Dispatch(launch, signals_.emplace_back());
    } else if (command == "ext") {
      ExtDispatch(kernels_.Kernel(NextWord()));
    } else if (command == "pm4") {
      Pm4();
    } else {
      Require(command.starts_with("launch"), "the command is known");
      LaunchKernel(/*waits=*/command == "launch-and-wait");
    }
    return "ok";
  }

 private:
  std::atomic_ref<uint64_t> RealIndex() const {
    return std::atomic_ref(
        const_cast<uint64_t&>(reinterpret_cast<amd_queue_t*>(queue_.get())->write_dispatch_id));
  }

  void LaunchKernel(bool waits) {
    const std::string reserve = NextWord(), ring = NextWord();
    const uint64_t index = reserve == "add"    ? hsa_queue_add_write_index_relaxed(queue_.get(), 1)
                           : reserve == "swap" ? queue_.ReserveBySwap()
                           : reserve == "direct" ? RealIndex()++
                                                 : hsa_queue_load_write_index_relaxed(queue_.get());
    const Signal done;
    queue_.Fill(index, kernels_.Kernel(NextWord()), waits ? done : hsa_signal_t{});
    if (reserve == "store") hsa_queue_store_write_index_screlease(queue_.get(), index + 1);
    const hsa_signal_t doorbell = queue_.get()->doorbell_signal;
    if (ring == "table") {
      hsa_signal_store_screlease(doorbell, index);
    } else {
      *reinterpret_cast<amd_signal_t*>(doorbell.handle)->hardware_doorbell_ptr = index;
    }
    if (waits) done.AwaitZero();
  }

  std::string Touched() {
    const uint64_t index = hsa_queue_add_write_index_relaxed(queue_.get(), 1);
    const bool was_held = RealIndex() != index + 1;
    queue_.Fill(index, kernels_.Kernel("relu"), {});
    RingDoorbell(queue_, index);
    queue_.Drain();
    const auto* ring = static_cast<hsa_kernel_dispatch_packet_t*>(queue_.get()->base_address);
    const bool was_changed = ring[index % queue_.get()->size].completion_signal.handle != 0;
    return std::string(was_held ? "held" : "free") + (was_changed ? " changed" : " unchanged");
  }

  // 3 x 2 x 1 clusters, each of 4 x 1 x 2 workgroups, each of 64 x 2 x 1 work-items.
  void ExtDispatch(const Launch& launch) {
    const auto arguments = reinterpret_cast<uint64_t>(launch.arguments);
    SubmitAndWait({kVendorHeader | 3 << 16 | 3 << 24, 64 | 2 << 16, 1, 3, 2 | 1 << 16,
                   4 | 1 << 8 | 2 << 16, 0, 0, Low(launch.kernel_object),
                   High(launch.kernel_object), Low(arguments), High(arguments)});
  }

  void Pm4() {
    constexpr uint32_t kNop = 0xc0001000, kIndirectBuffer = 0xc0023f00, kValid = 1 << 23;
    auto* commands = reinterpret_cast<uint32_t*>(runtime_.Allocate(runtime_.cpu(), 4096));
    commands[0] = kNop;
    commands[1] = 0;
    const auto address = reinterpret_cast<uint64_t>(commands);
    SubmitAndWait(
        {kVendorHeader | 1 << 16, kIndirectBuffer, Low(address), High(address), kValid | 2, 10});
  }

  void SubmitAndWait(const RawPacket& words) {
    const Signal done;
    auto packet = std::bit_cast<hsa_kernel_dispatch_packet_t>(words);
    packet.completion_signal = done;
    const uint64_t index = hsa_queue_add_write_index_relaxed(queue_.get(), 1);
    queue_.Fill(index, words[0], &packet);
    RingDoorbell(queue_, index);
    done.AwaitZero();
  }

  Runtime runtime_;
  const Executable kernels_{runtime_, runtime_.gpu()};
  std::deque<Signal> signals_;
  const Queue queue_{runtime_.gpu()};
};

}  // namespace
}  // namespace rocprofd::test

int main() {
  rocprofd::test::Producer producer;
  std::cout << "ready\n" << std::flush;
  for (std::string command; std::cin >> command; std::cout.flush()) {
    std::cout << producer.Execute(command) << '\n';
  }
}
