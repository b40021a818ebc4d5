// hsa_hazard HAZARD: does what would hang a real GPU, fault, or give stale data. The variants whose
// names start with "safe-" take the proper care, and only they should print "forgiven".

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/programs/hsa_helper.h"
#include "tests/programs/raw_packets.h"

namespace rocprofd::test {
namespace {

using Commands = std::vector<uint32_t>;

constexpr size_t kBytes = 16 << 10;
constexpr uint32_t kReleaseShift = HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
constexpr uint32_t kAcquireShift = HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE;

alignas(4096) std::array<std::byte, kBytes> g_unpinned;

uint32_t Low(const void* address) { return reinterpret_cast<uint64_t>(address); }
uint32_t High(const void* address) { return reinterpret_cast<uint64_t>(address) >> 32; }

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
struct Fixture {
  uint64_t Write(const RawPacket& packet) const {
    const uint64_t index = hsa_queue_add_write_index_relaxed(queue.get(), 1);
    WritePacket(queue, index, packet);
    return index;
  }
  void RingAndWait(uint64_t index) const {
    RingDoorbell(queue, index);
    done.AwaitZero();
    done.Store(1);
  }

  void Run(const Commands& commands, std::byte* buffer, uint32_t fences = 0) const {
    memcpy(buffer, commands.data(), commands.size() * sizeof commands[0]);
    RawPacket packet = Barrier(done);
    const Commands jump = {1 << 16 | kBarrierBit | fences,
                           0xc0023f00,
                           Low(buffer),
                           High(buffer),
                           1 << 23 | static_cast<uint32_t>(commands.size()),
                           10};
    std::ranges::copy(jump, packet.begin());
    RingAndWait(Write(packet));
  }

  // Copies into coarse-grained VRAM, which the host reaches through the BAR.
  std::byte* CopyOnGpu(uint32_t fences) const {
    memset(host, 7, kBytes);
    Run(CopyCommand(vram, host), command_buffer, fences);
    return vram;
  }

  // Waits until the device has seen a packet that it cannot start yet, then calls `change` on it.
  void ChangeWaitingPacket(const std::function<void(RawPacket&)>& change) const {
    const Signal seen;
    const Signal gate;
    Write(Barrier(seen));
    Write(Barrier({}, gate));
    const uint64_t index = Write(Barrier({}));
    RingDoorbell(queue, index);
    seen.AwaitZero();
    change(SlotOf(queue, index));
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

void DispatchWithArgumentsAt(Fixture& fixture, size_t offset) {
  const Executable kernels(fixture.runtime, fixture.runtime.gpu());
  Launch relu = kernels.Kernel("relu");
  memset(fixture.host, 0, kBytes);
  relu.arguments = fixture.host + offset;
  fixture.queue.DispatchAndWait(relu);
}

void CopyAsync(Fixture& fixture, void* to, hsa_agent_t to_owner, void* from,
               hsa_agent_t from_owner) {
  Check(
      hsa_amd_memory_async_copy(to, to_owner, from, from_owner, kBytes, 0, nullptr, fixture.done));
  fixture.done.AwaitZero();
}

const std::map<std::string, void (*)(Fixture&)> kHazards = {
    {"dependency",
     [](Fixture& f) {
       f.RingAndWait(f.Write(Barrier(f.done, {reinterpret_cast<uint64_t>(g_unpinned.data())})));
     }},
    {"command-buffer", [](Fixture& f) { f.Run(CopyCommand(f.vram, f.host), g_unpinned.data()); }},
    {"trace-buffer",
     [](Fixture& f) { f.Run(StartTraceCommands(g_unpinned.data()), f.command_buffer); }},
    {"copy-source",
     [](Fixture& f) { CopyAsync(f, f.vram, f.runtime.gpu(), g_unpinned.data(), f.runtime.cpu()); }},
    {"copy-destination",
     [](Fixture& f) { CopyAsync(f, g_unpinned.data(), f.runtime.cpu(), f.vram, f.runtime.gpu()); }},

    {"odd-arguments", [](Fixture& f) { DispatchWithArgumentsAt(f, 2); }},
    // As LLVM's OpenMP runtime does, which packs the blocks side by side.
    {"safe-packed-arguments", [](Fixture& f) { DispatchWithArgumentsAt(f, 8); }},

    {"read-vram", [](Fixture& f) { printf("%d\n", static_cast<int>(f.vram[0])); }},
    {"write-vram", [](Fixture& f) { memset(f.vram, 7, kBytes); }},

    {"acquire-scope",
     [](Fixture& f) { f.RingAndWait(f.Write(Barrier(f.done, {}, 3 << kAcquireShift))); }},
    {"release-scope",
     [](Fixture& f) { f.RingAndWait(f.Write(Barrier(f.done, {}, 3 << kReleaseShift))); }},
    {"no-release", [](Fixture& f) { ExpectCopy(f.CopyOnGpu(0)); }},
    {"agent-release",
     [](Fixture& f) { ExpectCopy(f.CopyOnGpu(HSA_FENCE_SCOPE_AGENT << kReleaseShift)); }},
    {"safe-system-release",
     [](Fixture& f) { ExpectCopy(f.CopyOnGpu(HSA_FENCE_SCOPE_SYSTEM << kReleaseShift)); }},
    {"safe-later-release",
     [](Fixture& f) {
       const std::byte* copy = f.CopyOnGpu(0);
       f.RingAndWait(f.Write(Barrier(f.done, {}, HSA_FENCE_SCOPE_SYSTEM << kReleaseShift)));
       ExpectCopy(copy);
     }},
    {"safe-fine-grained",
     [](Fixture& f) {
       std::byte* copy = f.runtime.Allocate(f.runtime.cpu(), kBytes);
       memset(f.host, 7, kBytes);
       f.Run(CopyCommand(copy, f.host), f.command_buffer);
       ExpectCopy(copy);
     }},

    {"late-body",
     [](Fixture& f) { f.ChangeWaitingPacket([](RawPacket& packet) { ++packet[1]; }); }},
    {"late-header",
     [](Fixture& f) {
       f.ChangeWaitingPacket([](RawPacket& packet) { packet[0] = HSA_PACKET_TYPE_INVALID; });
     }},
    {"safe-waiting", [](Fixture& f) { f.ChangeWaitingPacket([](RawPacket&) {}); }},

    {"unrung",
     [](Fixture& f) {
       f.Write(Barrier(f.done));
       f.done.AwaitZero();
     }},
    {"doorbell-ahead", [](Fixture& f) { f.RingAndWait(f.Write(Barrier(f.done)) + 1); }},
    // As when two threads share a queue.
    {"safe-doorbells-out-of-order",
     [](Fixture& f) {
       const uint64_t first = f.Write(Barrier({}));
       RingDoorbell(f.queue, f.Write(Barrier(f.done)));
       f.RingAndWait(first);
     }},
};

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  Require(argc == 2 && kHazards.contains(argv[1]), "the hazard is known");
  Fixture fixture;
  kHazards.find(argv[1])->second(fixture);
  puts("forgiven");
}
