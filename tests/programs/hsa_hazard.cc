// hsa_hazard HAZARD: does what would hang a real GPU, fault, or give stale data. The variants whose
// names start with "safe-" take the proper care, and only they should print "forgiven".

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

using Packet = std::array<uint32_t, 16>;
using Commands = std::vector<uint32_t>;

constexpr size_t kBytes = 16 << 10;
constexpr uint32_t kBarrierBit = 1 << HSA_PACKET_HEADER_BARRIER;
constexpr uint32_t kReleaseShift = HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
constexpr uint32_t kAcquireShift = HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE;

alignas(4096) std::array<std::byte, kBytes> g_unpinned;

uint32_t Low(const void* address) { return reinterpret_cast<uint64_t>(address); }
uint32_t High(const void* address) { return reinterpret_cast<uint64_t>(address) >> 32; }

Packet Barrier(hsa_signal_t completion, hsa_signal_t dependency = {}, uint32_t fences = 0) {
  return std::bit_cast<Packet>(hsa_barrier_and_packet_t{
      .header = static_cast<uint16_t>(HSA_PACKET_TYPE_BARRIER_AND | kBarrierBit | fences),
      .dep_signal = {dependency},
      .completion_signal = completion});
}

// DMA_DATA, through the L2 cache on both sides.
Commands CopyCommand(void* to, const void* from) {
  return {0xc0055000, 3 << 29 | 3 << 20, Low(from), High(from), Low(to), High(to), kBytes};
}

// SET_UCONFIG_REG for the SQ_THREAD_TRACE buffer's address, its size, and then the switch.
Commands StartTraceCommands(const void* buffer) {
  const uint64_t page = reinterpret_cast<uint64_t>(buffer) >> 12;
  return {0xc0017900, 0x330, static_cast<uint32_t>(page),
          0xc0017900, 0x337, static_cast<uint32_t>(page >> 32),
          0xc0017900, 0x331, kBytes >> 12,
          0xc0017900, 0x336, 0x02240000};
}

// Takes each step of a submission by itself.
struct Bench {
  uint64_t Write(const Packet& packet) const {
    const uint64_t index = hsa_queue_add_write_index_relaxed(queue.get(), 1);
    std::copy(packet.begin() + 1, packet.end(), Slot(index).begin() + 1);
    std::atomic_ref(Slot(index)[0]) = packet[0];
    return index;
  }
  Packet& Slot(uint64_t index) const {
    return static_cast<Packet*>(queue.get()->base_address)[index];
  }
  void Ring(uint64_t index) const {
    hsa_signal_store_screlease(queue.get()->doorbell_signal, index);
  }
  void RingAndWait(uint64_t index) const {
    Ring(index);
    done.AwaitZero();
    done.Store(1);
  }

  void Run(const Commands& commands, std::byte* buffer, uint32_t fences = 0) const {
    memcpy(buffer, commands.data(), commands.size() * sizeof commands[0]);
    Packet packet = Barrier(done);
    const Commands jump = {1 << 16 | kBarrierBit | fences,
                           0xc0023f00,
                           Low(buffer),
                           High(buffer),
                           1 << 23 | static_cast<uint32_t>(commands.size()),
                           10};
    std::ranges::copy(jump, packet.begin());
    RingAndWait(Write(packet));
  }

  // Into coarse-grained VRAM, which the host reaches through the BAR.
  std::byte* CopyOnGpu(uint32_t fences) const {
    memset(host, 7, kBytes);
    Run(CopyCommand(vram, host), command_buffer, fences);
    return vram;
  }

  // Waits until the device has seen a packet that it cannot start yet, then calls `change` on it.
  void ChangeWaitingPacket(const std::function<void(Packet&)>& change) const {
    const Signal seen;
    const Signal gate;
    Write(Barrier(seen));
    Write(Barrier({}, gate));
    const uint64_t index = Write(Barrier({}));
    Ring(index);
    seen.AwaitZero();
    change(Slot(index));
    gate.Store(0);
    queue.Drain();
  }

  Runtime runtime;
  const Queue queue{runtime.gpu()};
  const Signal done;
  std::byte* host = runtime.Allocate(runtime.cpu(), kBytes);
  std::byte* command_buffer = runtime.Allocate(runtime.cpu(), kBytes);
  std::byte* vram = runtime.Allocate(runtime.gpu(), kBytes);
};

void ExpectCopy(const std::byte* copy) { Require(copy[kBytes / 2] == std::byte{7}, "it arrived"); }

void DispatchWithArgumentsAt(Bench& bench, size_t offset) {
  const Executable kernels(bench.runtime, bench.runtime.gpu());
  Launch relu = kernels.Kernel("relu");
  memset(bench.host, 0, kBytes);
  relu.arguments = bench.host + offset;
  bench.queue.DispatchAndWait(relu);
}

void CopyAsync(Bench& bench, void* to, hsa_agent_t to_owner, void* from, hsa_agent_t from_owner) {
  Check(hsa_amd_memory_async_copy(to, to_owner, from, from_owner, kBytes, 0, nullptr, bench.done));
  bench.done.AwaitZero();
}

const std::map<std::string, void (*)(Bench&)> kHazards = {
    {"dependency",
     [](Bench& b) {
       b.RingAndWait(b.Write(Barrier(b.done, {reinterpret_cast<uint64_t>(g_unpinned.data())})));
     }},
    {"command-buffer", [](Bench& b) { b.Run(CopyCommand(b.vram, b.host), g_unpinned.data()); }},
    {"trace-buffer",
     [](Bench& b) { b.Run(StartTraceCommands(g_unpinned.data()), b.command_buffer); }},
    {"copy-source",
     [](Bench& b) { CopyAsync(b, b.vram, b.runtime.gpu(), g_unpinned.data(), b.runtime.cpu()); }},
    {"copy-destination",
     [](Bench& b) { CopyAsync(b, g_unpinned.data(), b.runtime.cpu(), b.vram, b.runtime.gpu()); }},

    {"odd-arguments", [](Bench& b) { DispatchWithArgumentsAt(b, 2); }},
    // As LLVM's OpenMP runtime does, which packs the blocks side by side.
    {"safe-packed-arguments", [](Bench& b) { DispatchWithArgumentsAt(b, 8); }},

    {"read-vram", [](Bench& b) { printf("%d\n", static_cast<int>(b.vram[0])); }},
    {"write-vram", [](Bench& b) { memset(b.vram, 7, kBytes); }},

    {"acquire-scope",
     [](Bench& b) { b.RingAndWait(b.Write(Barrier(b.done, {}, 3 << kAcquireShift))); }},
    {"release-scope",
     [](Bench& b) { b.RingAndWait(b.Write(Barrier(b.done, {}, 3 << kReleaseShift))); }},
    {"no-release", [](Bench& b) { ExpectCopy(b.CopyOnGpu(0)); }},
    {"agent-release",
     [](Bench& b) { ExpectCopy(b.CopyOnGpu(HSA_FENCE_SCOPE_AGENT << kReleaseShift)); }},
    {"safe-system-release",
     [](Bench& b) { ExpectCopy(b.CopyOnGpu(HSA_FENCE_SCOPE_SYSTEM << kReleaseShift)); }},
    {"safe-later-release",
     [](Bench& b) {
       const std::byte* copy = b.CopyOnGpu(0);
       b.RingAndWait(b.Write(Barrier(b.done, {}, HSA_FENCE_SCOPE_SYSTEM << kReleaseShift)));
       ExpectCopy(copy);
     }},
    {"safe-fine-grained",
     [](Bench& b) {
       std::byte* copy = b.runtime.Allocate(b.runtime.cpu(), kBytes);
       memset(b.host, 7, kBytes);
       b.Run(CopyCommand(copy, b.host), b.command_buffer);
       ExpectCopy(copy);
     }},

    {"late-body", [](Bench& b) { b.ChangeWaitingPacket([](Packet& packet) { ++packet[1]; }); }},
    {"late-header",
     [](Bench& b) {
       b.ChangeWaitingPacket([](Packet& packet) { packet[0] = HSA_PACKET_TYPE_INVALID; });
     }},
    {"safe-waiting", [](Bench& b) { b.ChangeWaitingPacket([](Packet&) {}); }},

    {"unrung",
     [](Bench& b) {
       b.Write(Barrier(b.done));
       b.done.AwaitZero();
     }},
    {"doorbell-ahead", [](Bench& b) { b.RingAndWait(b.Write(Barrier(b.done)) + 1); }},
    // As when two threads share a queue.
    {"safe-doorbells-out-of-order",
     [](Bench& b) {
       const uint64_t first = b.Write(Barrier({}));
       b.Ring(b.Write(Barrier(b.done)));
       b.RingAndWait(first);
     }},
};

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  Require(argc == 2 && kHazards.contains(argv[1]), "the hazard is known");
  Bench bench;
  kHazards.find(argv[1])->second(bench);
  puts("forgiven");
}
